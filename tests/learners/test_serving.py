"""A profile's heads behind the routes."""

import asyncio
import json
import random
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import pytest

from gateway import Gateway
from gateway.core.errors import ConfigurationError
from gateway.learners import DEFAULT_ENCODER
from gateway.learners.encoders.files import find_encoder, find_pinned
from gateway.policy.passages import passages_of
from tests.support import ROOT
from tests.support.labelled import run, write_rows
from tests.support.profiles import edited_copy, report_in
from tests.support.requests import answers, choice, decide, noul, post, refusal
from tests.support.serving import free_port, served
from tests.support.topics import TEAM, TEAMS, WORDS, knowing_backend, topic_rows

ROWS = topic_rows(160)
NEW = topic_rows(40, seed=1)
STATE = NEW[0]["state"]
USE = {"team": {"use": "team"}}


def fitted(folder, *flags):
    rows = write_rows(folder / "rows.jsonl", ROWS)
    assert (
        run("fit", rows, "--backend", "none", "--max-error", "0.15", "--out", folder / "profile", *flags) == 0
    )
    return str(folder / "profile")


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("fit"))


@pytest.fixture(scope="module")
def heads(profile):
    with served(backend="none", profile=(profile,)) as client:
        yield client


def test_use_and_any_listing_of_the_question_get_one_answer(heads):
    used = answers(heads, {"mine": {"use": "team"}}, STATE)["mine"]
    assert (used["choice"], used["x_review"], used["x_source"]) == (NEW[0]["labels"]["team"], False, "head")
    assert answers(heads, {"q": choice(*TEAMS[::-1], instructions="Which team?")}, STATE)["q"] == used
    assert "team" in heads.get("/v1/models").json()["models"][0]["x_profile"]["questions"]


@pytest.mark.parametrize(
    ("questions", "fields", "told"),
    [
        ({"q": {"use": "teams"}}, {}, "The profiles have: team"),
        ({"q": {"use": ["team"]}}, {}, "questions.q.use"),
        ({"q": {"use": "team", "instructions": "Who?"}}, {}, "questions.q.instructions"),
        (USE | {"q": noul()}, {}, "no profile has a head"),
        ({"team": TEAM | {"instructions": "Which team? "}}, {}, "not quite the profile's question"),
        (USE, {"instructions": "Refunds go to sales."}, "Leave out instructions"),
        (USE, {"think": 8}, "Leave out think"),
    ],
)
def test_what_no_head_answers_is_refused(heads, questions, fields, told):
    assert told in refusal(post(heads, questions, STATE, **fields))


def test_a_foreign_state_is_never_automated(heads, profile):
    threshold = report_in(profile).questions[0].threshold
    foreign = ["The central bank raised the price of money", "Lorem ipsum", "A tax on salt caused the revolt"]
    given = [answers(heads, USE, state)["team"] for state in foreign]
    assert all(answer["x_review"] for answer in given)
    assert any(max(answer["probabilities"].values()) >= threshold for answer in given)


def test_a_long_state_is_covered_to_its_end_or_refused(heads):
    start = "hello again, about yesterday morning. " * 60
    for team, words in WORDS.items():
        assert answers(heads, USE, start + f"{words} " * 40)["team"]["choice"] == team
    assert "131072 tokens" in refusal(post(heads, USE, "a " * 140_000), 400)


def test_callers_at_once_get_what_each_gets_alone(heads):
    states = [row["state"] * (1 + 30 * (number % 7 == 0)) for number, row in enumerate(NEW)]

    def ask(state):
        return answers(heads, USE, state)["team"]["probabilities"]

    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(ask, states))
    assert together == [pytest.approx(ask(state), abs=1e-4) for state in states]


def test_only_questions_without_a_head_reach_the_backend(backend, profile, heads):
    expected = answers(heads, USE, STATE)["team"]
    with served(upstream=backend.url, profile=(profile,)) as client:
        backend.calls.clear()
        assert answers(client, USE, STATE)["team"] == expected
        assert not backend.reads
        mixed = answers(client, USE | {"other": noul()}, STATE)
        assert mixed["team"] == expected and "x_review" not in mixed["other"]
        assert 'fitted_answers_total{source="head"} 2' in client.get("/metrics").text
        # The head can't see these instructions, so the model answers, and with no guarantee.
        instructed = answers(client, USE, STATE, instructions="Refunds go to sales.")["team"]
        assert instructed["x_review"] and instructed.get("x_source") != "head"


def test_heads_answer_while_the_backend_is_down(profile):
    with served(upstream=f"http://127.0.0.1:{free_port()}", profile=(profile,), ready=False) as client:
        assert answers(client, USE, STATE)["team"]["x_source"] == "head"
        assert post(client, USE | {"other": noul()}, STATE).status_code == 503
        assert client.get("/ready").json()["backend"] == "none"
        assert "team" in client.get("/v1/models").json()["models"][0]["x_profile"]["questions"]
        assert "systemone_ready 1.0" in client.get("/metrics").text


def test_a_burst_past_the_heads_capacity_gets_answers_and_refusals(profile):
    async def burst(url):
        body = {"state": f"{STATE} " * 150, "questions": USE}
        async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as session:
            replies = await asyncio.gather(*(session.post("/v1/systemone", json=body) for _ in range(400)))
            return Counter(reply.status for reply in replies)

    with served(backend="none", profile=(profile,), timeout=10) as client:
        statuses = asyncio.run(burst(client.url))
    assert statuses[200] and statuses[429] > statuses[504], statuses


def test_a_huge_state_is_refused_before_it_is_all_tokenized(heads):
    assert "1000000 characters, and the state has 2090000" in refusal(post(heads, USE, "!" * 2_090_000), 400)
    counted = re.search(r"needs at least (\d+)", refusal(post(heads, USE, "!" * 1_000_000), 400))
    assert 131_072 < int(counted[1]) < 150_000


def test_a_ticket_above_a_quoted_notice_about_something_else_needs_review(tmp_path):
    fit = ["--state", "text", "--label", "label", "--max-error", "0.1", "--backend", "none"]
    assert run("fit", ROOT / "examples/tickets.csv", *fit, "--out", tmp_path / "profile") == 0
    notice = ["I was charged twice for my order.", "Please send me the invoice for this payment."]
    with served(backend="none", profile=tmp_path / "profile") as client:
        for mark in ("\n\n> ", "\n"):
            other, alike = (
                answers(client, {"q": {"use": "label"}}, mark.join([ticket, *notice]))["q"]
                for ticket in ("Where is my parcel?", "Why was my card charged again?")
            )
            assert (other["choice"], other["x_review"], other["x_review_code"]) == ("billing", True, "mixed")
            assert (alike["choice"], alike["x_review"]) == ("billing", False)


@pytest.mark.parametrize(
    ("state", "passages"),
    [
        ("One line.\n", []),
        ("New.\n> Old\n> text.", ["New.", "Old\ntext."]),
        ("A\nb.\r\n\r\n-----\r\n\r\nC.", ["A\nb.", "C."]),
        ("\n".join("abcdefghijkl"), ["a\nb", "c\nd", "e\nf", "g\nh", "i\nj", "k\nl"]),
        (
            '{"by": "Al", "text": "New.\\n> Old."}',
            ['{"by": "Al", "text": "New."}', '{"by": "Al", "text": "Old."}'],
        ),
    ],
)
def test_passages(state, passages):
    assert passages_of(state) == passages


def test_passages_are_not_checked_where_the_rows_mix_topics(tmp_path):
    rows = [
        row | {"state": f"{row['state']} {row['state']}\n> {NEW[at % 40]['state']}"}
        for at, row in enumerate(ROWS)
    ]
    write_rows(tmp_path / "rows.jsonl", rows)
    assert run("fit", tmp_path / "rows.jsonl", "--backend", "none", "--out", tmp_path / "profile") == 0
    assert json.loads((tmp_path / "profile").read_text())["questions"][0]["head"]["checks_passages"] is False


@pytest.mark.parametrize("letters", ["กขคงจฉชซญดตถทนบปผพฟมยรลวสหอ", "😀😂😍🙏🔥🎉💔🚚💳📦"])
def test_a_fit_says_when_the_encoder_cannot_read_the_rows(tmp_path, capsys, letters):
    chance = random.Random(0)
    for rows, is_told in (
        (ROWS, False),
        ([row | {"state": "".join(chance.choices(letters, k=40))} for row in ROWS], True),
    ):
        write_rows(tmp_path / "rows.jsonl", rows[:40])
        flags = ["--backend", "none", "--encoder", DEFAULT_ENCODER, "--out", tmp_path / "profile"]
        assert run("fit", tmp_path / "rows.jsonl", *flags) == 0
        said = capsys.readouterr().out
        assert (
            "can't read" in said and "--encoder sentence-transformers/paraphrase-multi" in said
        ) == is_told


def test_nearest_examples_are_listed_only_if_their_text_was_kept(heads, tmp_path):
    assert "nearest" not in json.dumps(decide(heads, USE, STATE, diagnostics=True))
    with served(backend="none", profile=(fitted(tmp_path, "--keep-text"),)) as client:
        assert "nearest" not in json.dumps(decide(client, USE, STATE))
        nearest = decide(client, USE, STATE, diagnostics=True)["x_diagnostics"]["questions"]["team"][
            "nearest"
        ]
    labels = {row["state"]: row["labels"]["team"] for row in ROWS}
    assert nearest and all(labels[one["text"]] == one["answer"] for one in nearest)
    assert nearest == sorted(nearest, key=lambda one: -one["similarity"])


def test_the_encoder_is_pinned_by_its_content(profile, tmp_path):
    files = find_encoder(DEFAULT_ENCODER)
    (tmp_path / "model.safetensors").symlink_to(files.network)
    config = json.loads(files.network.with_name("config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config))
    shutil.copyfile(files.tokenizer, tmp_path / "tokenizer.json")
    gone = str(tmp_path / "gone")
    moved = edited_copy(profile, tmp_path / "moved", lambda one: one["head"]["encoder"].update(source=gone))

    def start(**settings):
        with served(backend="none", profile=(moved,), **settings) as client:
            return answers(client, USE, STATE)["team"]["choice"]

    with pytest.raises(ConfigurationError, match="could not be loaded"):
        start()
    with (tmp_path / "tokenizer.json").open("a") as file:
        file.write(" ")
    with pytest.raises(ConfigurationError, match="not the one that the profile was fitted with"):
        start(encoder=str(tmp_path))
    shutil.copyfile(files.tokenizer, tmp_path / "tokenizer.json")
    assert start(encoder=str(tmp_path)) == NEW[0]["labels"]["team"]
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_attention_heads": 6}))
    with pytest.raises(ConfigurationError, match="not the one that the profile was fitted with"):
        find_pinned(files.pin, str(tmp_path))


@pytest.mark.parametrize("field", ["weights", "examples", "labels"])
def test_a_damaged_head_is_refused(profile, tmp_path, field):
    whole = Path(profile).read_text()
    data = json.loads(whole)["questions"][0]["head"]["arrays"][field]["data"]
    (tmp_path / "overwritten").write_text(whole.replace(data, data[:20] + data[60:20:-1] + data[60:]))
    cut = edited_copy(
        profile, tmp_path / "cut", lambda one: one["head"]["arrays"][field].update(data=data[8:])
    )
    for damaged in (tmp_path / "overwritten", cut):
        with pytest.raises(ConfigurationError, match="damaged"):
            Gateway(backend="none", profile=damaged)


def test_a_version_2_profile_still_gives_its_answers():
    sample = Path(__file__).parents[1] / "policy" / "profile-v2.json"
    with served(backend="none", profile=(str(sample),)) as client:
        answer = answers(client, USE, "ticket 7: refund invoice please, the server is broken")["team"]
    assert answer["probabilities"] == pytest.approx(
        {"billing": 0.7982, "sales": 0.0388, "support": 0.1631}, abs=1e-3
    )


def test_a_head_is_explained_and_read_in_windows(heads):
    deciding = "The invoice has a wrong fee and I want a refund of the payment."
    state = f"Hello on this Monday morning. {deciding} Thanks, and see you on Friday."
    answer = answers(heads, USE, state, explain=True)["team"]
    first = answer["x_evidence"]["parts"][0]
    assert (answer["choice"], first["excerpt"], first["effect"] > 0) == ("billing", deciding, True)
    windowed = answers(heads, {"team": {"use": "team", "combine": "max"}}, state, window_tokens=17)["team"]
    window = windowed["x_evidence"]["window"]
    assert (state[window["start"] : window["end"]].strip(), windowed["x_review"]) == (deciding, True)


def test_heads_answer_a_batch_but_cannot_rerank(heads):
    def send(path, **body):
        return heads.post(path, json=body)

    states = [row["state"] for row in NEW]
    results = send("/v1/systemone/batch", states=states, questions=USE).json()["results"]
    for state, result in zip(states, results, strict=True):
        alone = answers(heads, USE, state)["team"]["probabilities"]
        assert result["answers"]["team"]["probabilities"] == pytest.approx(alone, abs=1e-4)
    assert "no profile has a head" in refusal(
        send("/v1/systemone/batch", states=states, questions={"q": noul()})
    )
    assert "needs a language model" in refusal(send("/v1/rerank", query="q", documents=["a"]), 400)


def test_rows_are_put_in_prompts_only_on_request_and_never_shown(tmp_path):
    rows, out = write_rows(tmp_path / "rows.jsonl", topic_rows(60, worded=0)), tmp_path / "profile"
    with knowing_backend() as backend:
        flags = ["--upstream", backend.url, "--no-cache", "--out", out]
        assert run("fit", rows, *flags) == 0
        assert "examples" not in json.loads(out.read_text())["questions"][0]["evidence"]["methods"]
        assert run("fit", rows, *flags, "--method", "examples") == 0
        with served(upstream=backend.url, profile=out) as client:
            backend.calls.clear()
            for fields in ({}, {"explain": True}):
                shown = json.dumps(decide(client, USE, "Mine. Now this case:", show_prompts=True, **fields))
                assert "are not shown" in shown and "ticket " not in shown
        assert "ticket " in backend.decode(list(backend.reads[0].prompts[0]))
