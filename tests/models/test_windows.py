"""States that are read in windows."""

import json
import re

import pytest

from tests.support.configs import URGENT, model_on, write_config, write_profile
from tests.support.needles import FOUND, NEEDLE, haystack, needle_backend, needle_belief, shown_at
from tests.support.requests import THREE, answers, choice, decide, noul, post, refusal, score, texts
from tests.support.serving import served
from tests.support.system_one import hosted

CONTEXT = 1024


@pytest.fixture(scope="module")
def _needles():
    with needle_backend(context=CONTEXT) as backend, served(upstream=backend.url, max_reads=200) as client:
        yield backend, client


@pytest.fixture
def needles(_needles):
    _needles[0].calls.clear()
    return _needles


def stated(state, question, outcomes):
    """The stand-in believes what the last sentence of the state says."""
    top, share = re.findall(r"(\d) at (0\.\d+)", state)[-1]
    return outcomes[min(int(top), len(outcomes) - 1)], float(share)


def sentences(*beliefs):
    """Each fills a window of 16 tokens."""
    return "".join(f"It is {top} at {share}".ljust(59, "_") + ". " for top, share in beliefs)


@pytest.fixture(scope="module")
def _remote():
    with hosted(stated) as server, served(**server.as_model()) as client:
        yield server, client


@pytest.fixture
def remote(_remote):
    _remote[0].reset()
    return _remote


def test_the_default_is_a_refusal_that_names_the_field(needles):
    for fields in ({}, {"overflow": "error"}):
        assert '"overflow": "windows"' in refusal(post(needles[1], FOUND, haystack(400), **fields), 400)


@pytest.mark.parametrize("at", [0, 77, 200, 399])
def test_a_sentence_is_found_anywhere(needles, at):
    backend, client = needles
    reply = decide(client, FOUND, state := haystack(400, at), overflow="windows", diagnostics=True)
    answer = reply["answers"]["found"]
    window = answer["x_evidence"]["window"]
    assert answer["noul"] > 0.9 and NEEDLE in shown_at(state, window) and "x_review" not in answer
    assert window["count"] == len(texts(backend)) == reply["x_diagnostics"]["reads"] > 3
    assert reply["usage"]["input_tokens"] == sum(len(one) for call in backend.reads for one in call.prompts)


@pytest.mark.parametrize("mode", ["ar", "nemotron", "gemma"])
def test_an_answer_is_what_its_window_gets_alone_and_a_short_state_is_untouched(shared, mode):
    _, client = shared(mode)
    state, joint = haystack(60), {"joint": mode != "ar"}
    questions = THREE | {"mood": THREE["mood"] | {"combine": "min"}}
    found = answers(client, questions, state, window_tokens=128, **joint)
    for key in ("urgent", "mood"):
        window = found[key].pop("x_evidence")["window"]
        assert found[key] == answers(client, THREE, shown_at(state, window), **joint)[key]
    assert decide(client, overflow="windows") == decide(client, window_tokens=128) == decide(client)


def test_json_stays_json(needles):
    backend, client = needles
    messages = [{"role": "user", "content": haystack(3, 1 if index == 41 else None)} for index in range(60)]
    state = {"task": "Tidy up", "messages": messages}
    window = answers(client, FOUND, state, overflow="windows")["found"]["x_evidence"]["window"]
    assert window["path"] == ["messages"] and window["start"] <= 41 < window["end"]
    for text in texts(backend):
        shown = json.loads(text[text.index("{") : text.rindex("}") + 1])
        assert shown["task"] == "Tidy up" and all(one in messages for one in shown["messages"])


@pytest.mark.parametrize(
    ("question", "field", "value", "index"),
    [
        (noul(), "noul", 0.9, 1),
        (noul(combine="min"), "noul", 0.2, 2),
        (score("a", "b", "c"), "score", (1.0 + 0.15 + 1.7) / 3, 1),
        (score("a", "b", "c", combine="max"), "score", 1.7, 2),
        (score("a", "b", "c", combine="min"), "score", 0.15, 1),
        (choice("a", "b", "c"), "probabilities", {"a": 0.4, "b": 0.25, "c": 0.35}, 1),
        (choice("a", "b", "c", combine="max"), "probabilities", {"a": 9 / 23, "b": 6 / 23, "c": 8 / 23}, 1),
        (choice("a", "b", "c", combine="min"), "probabilities", {"a": 0.5, "b": 0.25, "c": 0.25}, 2),
    ],
)
def test_combining(remote, question, field, value, index):
    state = sentences((1, 0.6), (0, 0.9), (2, 0.8))
    answer = answers(remote[1], {"q": question}, state, window_tokens=16)["q"]
    assert answer[field] == pytest.approx(value)
    assert answer["x_evidence"] == {
        "window": {"index": index, "count": 3, "path": [], "start": 61 * index, "end": 61 * index + 61}
    }


def test_a_mean_weighs_windows_by_their_text(remote):
    state = sentences((0, 0.9)) + "1 at 0.9."
    noul_of = answers(remote[1], {"q": noul(combine="mean")}, state, window_tokens=16)["q"]["noul"]
    assert noul_of == pytest.approx((61 * 0.9 + 9 * 0.1) / 70)


def test_later_questions_see_the_combined_answer(needles):
    backend, client = needles
    questions = FOUND | {
        "then": noul("Why?", ask_if={"found": ["yes"]}),
        "otherwise": noul("Why not?", ask_if={"found": ["no"]}),
    }
    reply = decide(client, questions, haystack(200, 150), overflow="windows")
    later = [text for text in texts(backend) if "Why" in text]
    assert reply["x_skipped"] == ["otherwise"]
    assert len(later) == len(texts(backend)) / 2 and all("Answer: yes" in text for text in later)


def test_the_shown_prompt_is_the_deciding_windows(needles):
    reply = decide(needles[1], FOUND, haystack(200, 150), overflow="windows", show_prompts=True)
    assert NEEDLE in reply["x_diagnostics"]["questions"]["found"]["prompt"]


@pytest.mark.parametrize(
    ("fields", "status", "told"),
    [
        ({"window_tokens": 3}, 422, "window_tokens"),
        ({"window_tokens": CONTEXT}, 422, f"the model takes {CONTEXT} tokens"),
        ({"window_tokens": CONTEXT - 2}, 400, "Lower window_tokens"),
        ({"window_tokens": 64, "overflow": "error"}, 422, "Change one of the two"),
        ({"overflow": "truncate"}, 422, "'windows'"),
        ({"window_tokens": 16}, 422, "the cap is 200"),
        ({"overflow": "windows", "state": "Hay. " * 500_000}, 422, "the cap is 200"),
        (
            {"overflow": "windows", "state": "Hay.", "instructions": haystack(300)},
            400,
            "no room for a window",
        ),
        ({"overflow": "windows", "questions": {"q": noul(combine="sum")}}, 422, "combine"),
    ],
)
def test_refusals_name_the_fix_and_read_nothing(needles, fields, status, told):
    backend, client = needles
    assert told in refusal(post(client, **{"questions": FOUND, "state": haystack(400)} | fields), status)
    assert status == 400 or not backend.reads


def test_a_server_that_states_no_limit_gets_smaller_windows_until_it_takes_them(remote):
    server, client = remote
    server.longest_state = 300
    state = sentences(*[(1, 0.9)] * 15, (0, 0.8))
    answer = answers(client, FOUND, state, overflow="windows")["found"]
    sizes = {len(body["state"]) for body in server.requests}
    assert answer["noul"] == pytest.approx(0.8) and sorted(sizes)[-3:] == [len(state) / n for n in (4, 2, 1)]
    server.longest_state = 10
    assert "no room for a window" in refusal(post(client, FOUND, state, overflow="windows"), 400)


def test_one_failed_window_fails_the_request(remote):
    server, client = remote
    server.spoil = lambda reply: len(server.requests) == 2 and reply["answers"].clear()
    assert post(client, FOUND, sentences(*[(1, 0.9)] * 3), window_tokens=16).status_code == 502
    assert client.served.admission.reads.used == 0


def test_a_threshold_for_whole_states_certifies_no_windowed_answer(tmp_path):
    profile = str(write_profile(tmp_path / "profile", 0.5))
    with needle_backend(root="standin") as backend, served(**model_on(backend), profile=profile) as client:
        whole = answers(client, {"q": URGENT}, haystack(30, 3), overflow="windows")["q"]
        windowed = answers(client, {"q": URGENT}, haystack(30, 3), window_tokens=64)["q"]
    assert (whole["x_review"], windowed["x_review"]) == (False, True)
    assert "not fitted that way" in windowed["x_review_reason"]


def test_a_cascade_takes_windows_that_suit_its_smallest_stage(needles, tmp_path):
    backend, _ = needles
    with hosted(needle_belief) as strong:
        models = {
            "auto": {"cascade": ["fast", "strong"], "escalate_below": 1},
            "fast": model_on(backend),
            "strong": strong.as_model(),
        }
        with served(config=write_config(tmp_path / "gateway.yaml", models)) as client:
            backend.calls.clear()
            answer = answers(client, FOUND, haystack(400, 300), overflow="windows")["found"]
            windows = len(strong.requests), len(backend.reads)
            strong.reset()
            answers(
                client,
                FOUND | {"then": noul("Why?", depends_on=["found"])},
                haystack(400, 300),
                overflow="windows",
            )
    assert (answer["noul"], answer["x_answered_by"], answer.get("x_review")) == (0.9, "strong", None)
    assert answer["x_evidence"]["window"]["count"] == windows[0] == windows[1]
    # Each window is asked each question once, and the second sees the combined answer to the first.
    later = [asked for asked in strong.asked if "Why?" in asked]
    assert len(later) == len(strong.asked) / 2 and all("Answer: yes" in asked for asked in later)


def test_the_other_routes_take_the_same_fields(needles):
    _, client = needles
    state, fields = haystack(400, 300), {"overflow": "windows", "explain": True}
    messages = [{"role": "user", "content": haystack(10, 1 if at == 30 else None)} for at in range(40)]
    one = client.post("/v1/systemone/noul", json={"state": state, "instructions": "Is it?", **fields}).json()
    predicate = {"type": "predicate", "instructions": "Is it?"}
    decisions = client.post(
        "/v1/decisions",
        json={"input": messages, "questions": [predicate, predicate | {"combine": "min"}], **fields},
    ).json()
    schema = {"type": "object", "properties": {"found": {"type": "boolean"}}, "required": ["found"]}
    chat = client.post(
        "/v1/chat/completions", json={"messages": messages, "structured_outputs": {"json": schema}, **fields}
    ).json()
    assert shown_at(state, one["x_evidence"]["parts"][0]) == NEEDLE
    assert [answer["probability"] > 0.5 for answer in decisions["answers"]] == [True, False]
    for evidence in (decisions["answers"][0]["x_evidence"], chat["x_evidence"]["found"]):
        assert shown_at(messages, evidence["parts"][0]) == NEEDLE
    assert not any("x_ignored" in reply for reply in (one, decisions, chat))
