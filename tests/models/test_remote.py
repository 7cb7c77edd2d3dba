"""Another System One server as a model: a second gateway, and a stand-in for the hosted service's ways."""

import json
from functools import partial

import pytest
from starlette.responses import PlainTextResponse

from gateway import ConfigurationError
from gateway.policy.profile_file import read_profile
from tests.support.configs import URGENT, write_profile
from tests.support.labelled import run, write_rows
from tests.support.requests import PNG_URL, THREE, answers, choice, decide, noul, post, refusal, score
from tests.support.serving import served, stack, wait_until
from tests.support.standin import tokenizer_folder
from tests.support.system_one import failure, hosted
from tests.support.topics import TEAM, label_of, topic_rows


@pytest.fixture(scope="module")
def _pair():
    with hosted() as server, served(**server.as_model(model="jev-9", upstream_api_key="theirs")) as client:
        yield server, client


@pytest.fixture
def pair(_pair):
    server, client = _pair
    believe = server.believe
    yield server, client
    server.reset()
    server.believe = believe
    wait_until(lambda: post(client).status_code == 200)
    server.reset()


def test_a_second_gateway_gives_the_same_answers_and_flags(tmp_path):
    profile = write_profile(tmp_path / "profile", 0.999)
    questions = THREE | {"fitted": URGENT, "levels": score({"n": 2**70}, "b"), "one": choice("only")}
    with stack(options={"root": "standin"}, tokenizer=tokenizer_folder(), profile=profile) as (_, inner):
        direct = decide(inner, questions, {"a": [1, "é"]})
        with served(backend="systemone", upstream=inner.url) as outer:
            relayed = decide(outer, questions, {"a": [1, "é"]})
            assert outer.get("/v1/models").json()["x_identity"]["upstream"]
    assert (relayed["model"], relayed["usage"]) == (direct["model"], direct["usage"])
    assert relayed["answers"]["fitted"]["x_review"] is True
    for key, answer in direct["answers"].items():
        for field in answer.keys() & {"probabilities", "noul", "score"}:
            assert relayed["answers"][key][field] == pytest.approx(answer[field])


def test_a_second_gateway_that_changes_its_answers_changes_our_identity(tmp_path):
    profile = write_profile(tmp_path / "profile", 0.9)
    with (
        stack(options={"root": "standin"}, tokenizer=tokenizer_folder(), profile=profile) as (_, inner),
        served(backend="systemone", upstream=inner.url) as outer,
    ):

        def identity():
            return outer.get("/v1/models").json().get("x_identity")

        before = identity()
        write_profile(profile, 0.5)
        inner.gateway.loop.call_soon_threadsafe(inner.gateway.loop.create_task, inner.gateway.reload())
        wait_until(lambda: identity() not in (None, before))


def test_it_is_sent_our_key_its_name_and_no_ids(pair):
    server, client = pair
    reply = decide(client, {"secret id": choice("b", "a")}, headers={"authorization": "Bearer ours"})
    assert (reply["model"], reply["answers"]["secret id"]["probabilities"]) == (
        "jev-9.0.0",
        pytest.approx({"a": 0.9, "b": 0.1}),
    )
    assert server.requests[0]["model"] == "jev-9"
    assert server.headers[0]["authorization"] == "Bearer theirs"
    assert "secret" not in json.dumps(server.requests)


def test_every_dialect_is_answered(pair):
    _, client = pair
    asked = {"model": "m", "input": "Hi", "questions": [{"type": "predicate", "instructions": "Is it?"}]}
    assert client.post("/v1/decisions", json=asked).json()["answers"][0]["probability"] == pytest.approx(0.9)
    schema = {"type": "object", "properties": {"team": {"enum": ["b", "a"]}}, "required": ["team"]}
    chat = {
        "messages": [{"role": "user", "content": "Hi"}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "t", "schema": schema}},
    }
    content = client.post("/v1/chat/completions", json=chat).json()["choices"][0]["message"]["content"]
    assert json.loads(content) == {"team": "a"}
    assert "raw chat" in client.post("/v1/raw/chat/completions", json=chat).text


def test_rounded_probabilities_add_up_and_its_own_choice_settles_a_tie(pair):
    server, client = pair
    server.believe = lambda state, question, outcomes: (outcomes[1], 1 / len(outcomes) + 0.001)
    for count in (3, 7, 77):
        names = [f"o{index:02}" for index in range(count)]
        answer = answers(client, {"q": choice(*names)})["q"]
        assert answer["choice"] == "o01"
        assert sum(answer["probabilities"].values()) == pytest.approx(1)


def test_context_and_earlier_answers_reach_a_server_that_has_no_fields_for_them(pair):
    server, client = pair
    questions = {
        "team": choice("billing", "sales"),
        "refund": noul("Refund?", ask_if={"team": ["billing"]}),
        "demo": noul("Demo?", ask_if={"team": ["sales"]}),
    }
    reply = decide(client, questions, instructions="We sell shoes.")
    assert reply["x_skipped"] == ["demo"]
    first, second = server.asked
    assert "We sell shoes." in first and "billing" not in first
    assert all(part in second for part in ("We sell shoes.", "Answer: billing", "Refund?"))


@pytest.mark.parametrize(
    "field",
    [
        {"read": "name"},
        {"joint": True},
        {"orders": 2},
        {"layout": "options_first"},
        {"variants": False},
        {"prior": 0.5},
        {"think": 10},
        {"samples": 2},
        {"steps": 2},
        {"show_prompts": True},
        {"images": [PNG_URL]},
    ],
    ids=lambda field: next(iter(field)),
)
def test_what_it_cannot_do_is_refused_by_name(pair, field):
    server, client = pair
    assert refusal(post(client, **field)).startswith(f"{next(iter(field))}: the systemone backend does not")
    assert not server.requests


def test_images_go_to_a_server_that_is_said_to_take_them():
    with hosted() as server, served(**server.as_model(media="image")) as client:
        decide(client, images=[PNG_URL])
    assert server.requests[0]["images"] == [PNG_URL]


SPOILED = {
    "missing answer": lambda answers: answers.pop("q1"),
    "null answer": lambda answers: answers.update(q1=None),
    "extra answer": lambda answers: answers.update(q9=answers["q1"]),
    "crossed answers": lambda answers: answers.update(q0=answers["q2"], q2=answers["q0"]),
    "missing option": lambda answers: answers["q0"]["probabilities"].pop("sales"),
    "unknown option": lambda answers: answers["q0"]["probabilities"].update(other=0),
    "sum too low": lambda answers: answers["q0"]["probabilities"].update(billing=0.8),
    "sum too high": lambda answers: answers["q0"]["probabilities"].update(sales=0.2),
    "negative": lambda answers: answers["q0"]["probabilities"].update(sales=-0.05, support=0.15),
    "another choice": lambda answers: answers["q0"].update(choice="sales"),
    "percent": lambda answers: answers["q1"].update(noul=90),
    "text": lambda answers: answers["q1"].update(noul="0.9"),
    "boolean": lambda answers: answers["q1"].update(noul=True),
    "levels from one": lambda answers: answers["q2"].update(probabilities={"1": 0.9, "2": 0.05, "3": 0.05}),
}


@pytest.mark.parametrize("spoil", SPOILED.values(), ids=SPOILED)
def test_a_reply_that_does_not_fit_is_the_backends_fault(pair, spoil):
    server, client = pair
    server.spoil = lambda reply: spoil(reply["answers"])
    assert "The backend" in refusal(post(client), 502)


@pytest.mark.parametrize(
    ("response", "status", "words"),
    [
        (
            failure(400, {"detail": "Too many levels in q2"}),
            422,
            "questions.mood: the backend refused it: Too many",
        ),
        (
            failure(422, {"detail": [{"loc": ["body", "questions", "q1"], "msg": "No"}]}),
            422,
            "questions.urgent",
        ),
        (failure(413, {"error": {"message": "Too big"}}), 422, "Too big"),
        (failure(400, {"detail": {"error_type": "max_tokens_exceeded"}}), 400, "max_tokens_exceeded"),
        (failure(500, {"error": "Traceback"}), 502, "status 500"),
        (failure(403), 502, "answers others"),
        (failure(503), 502, "answers others"),
        (failure(400, {"detail": {"error_type": "api_usage_error"}}), 502, "answers others"),
        (failure(504), 504, "gave up"),
        (failure(529), 429, "overloaded"),
        (PlainTextResponse("<html>"), 502, "not JSON"),
    ],
)
def test_one_failure_reaches_its_caller_and_nobody_else(pair, response, status, words):
    server, client = pair
    server.script = [response]
    assert words in refusal(post(client), status)
    assert post(client).status_code == 200


def test_retry_after_holds_back_every_request():
    with hosted() as server, served(**server.as_model()) as client:
        server.script = [failure(429, retry_after="900")]
        replies = [post(client), post(client, state="Another")]
    assert [reply.status_code for reply in replies] == [429, 429]
    assert all(800 < float(reply.headers["retry-after"]) <= 900 for reply in replies)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (failure(401), "upstream_api_key"),
        (
            failure(400, {"detail": {"error_type": "api_usage_error", "message": "No such model"}}),
            "No such model",
        ),
        (failure(404), "Check --upstream"),
        (failure(307, location="http://127.0.0.1:1/v1/systemone"), "status 307"),
    ],
)
def test_a_wrong_key_model_or_address_is_the_operators_to_fix(response, words):
    with hosted() as server:
        server.always = response
        with pytest.raises(ConfigurationError, match=words), served(**server.as_model()):
            pass


def test_a_key_that_stops_working_is_an_outage_with_its_cause():
    with hosted() as server, served(**server.as_model()) as client:
        server.always = failure(401)
        refusal(post(client), 503)
        wait_until(lambda: "upstream_api_key" in str(client.served.problem))


def test_it_needs_an_address():
    with pytest.raises(ConfigurationError, match="--upstream"), served(backend="systemone"):
        pass


def certain(state, question, outcomes):
    """Says exactly 1 or 0, and is wrong about one ticket in twenty."""
    number = int(state.split()[1].rstrip(":")) if state.startswith("ticket") else 1
    return label_of(number + (number % 20 == 0)), 1.0


@pytest.mark.parametrize(
    "command", [["calibrate"], ["fit", "--method", "model"]], ids=lambda command: command[0]
)
def test_a_fit_survives_rounded_certainty_and_holds_for_one_version(command, tmp_path, capsys):
    rows, out = write_rows(tmp_path / "rows.jsonl", topic_rows(200)), tmp_path / "profile"
    with hosted(certain) as server:
        server.script = [failure(429, retry_after="0.05")]
        flags = ["--backend", "systemone", "--upstream", server.url, "--cache-dir", tmp_path]
        for _ in range(2):
            assert run(command[0], rows, *command[1:], "--out", out, "--max-error", "0.15", *flags) == 0
        # One was turned away, and the second run paid for one, to see that the model is the same.
        assert len(server.requests) == 202
        with served(**server.as_model(profile=out)) as client:
            answer = answers(client, {"team": TEAM}, "ticket 1:")["team"]
            assert (answer["choice"], answer["x_review"]) == (label_of(1), False)
            assert 0.85 < answer["probabilities"][label_of(1)] < 0.999
            server.model = "jev-9.1.0"
            assert post(client, {"team": TEAM}, "ticket 1:").status_code == 503
            wait_until(lambda: "jev-9.1.0" in str(client.served.problem))


def beside_the_answers(reply, mass):
    reply["diagnostics"] = {key: {"label_mass": mass} for key in reply["answers"]}


def in_the_answers(reply, mass):
    for answer in reply["answers"].values():
        answer["x_label_mass"] = mass


@pytest.mark.parametrize("report", [beside_the_answers, in_the_answers], ids=["vLLM", "SGLang"])
def test_an_answer_with_almost_no_label_mass_is_flagged_and_never_automated(report, tmp_path):
    rows, out = write_rows(tmp_path / "rows.jsonl", topic_rows(200)), tmp_path / "profile"
    with hosted(certain) as server:
        flags = [
            "--backend",
            "systemone",
            "--upstream",
            server.url,
            "--method",
            "model",
            "--max-error",
            "0.15",
        ]
        for mass in (0.0097, 0.9):
            server.spoil = partial(report, mass=mass)
            # The second run of each takes its answers from the cache.
            for _ in range(2):
                run("fit", rows, "--out", out, "--cache-dir", tmp_path / str(mass), *flags)
                assert read_profile(out).questions[0].policy.is_certified == (mass == 0.9)
        with served(**server.as_model(profile=out)) as client:
            assert answers(client, {"team": TEAM}, "ticket 1:")["team"]["x_review"] is False
            server.spoil = partial(report, mass=0.0097)
            for answer in answers(client, {"team": TEAM, "unfitted": noul()}, "ticket 1:").values():
                assert (answer["x_low_mass"], answer["x_review"], answer["x_review_code"]) == (
                    True,
                    True,
                    "low_mass",
                )


def test_new_weights_under_an_old_name_are_not_answered_from_the_cache(tmp_path, capsys):
    rows = write_rows(tmp_path / "rows.jsonl", topic_rows(19, seed=1)[1:])
    with hosted(certain) as server:
        for is_right in (True, False):
            assert (
                run(
                    "eval",
                    rows,
                    "--backend",
                    "systemone",
                    "--upstream",
                    server.url,
                    "--cache-dir",
                    tmp_path,
                    "--json",
                )
                == 0
            )
            assert (json.loads(capsys.readouterr().out)["questions"][0]["accuracy"] == 1) == is_right
            server.believe = lambda state, question, outcomes: (outcomes[0], 0.6)


def test_batch_eval_and_doctor_run_on_it(tmp_path, capsys):
    rows = write_rows(tmp_path / "rows.jsonl", topic_rows(19, seed=1)[1:])
    (tmp_path / "q.json").write_text(json.dumps({"team": TEAM}))
    with hosted(certain) as server:
        flags = ["--backend", "systemone", "--upstream", server.url]
        assert run("eval", rows, "--no-cache", *flags) == 0
        assert "1.000" in capsys.readouterr().out
        out = tmp_path / "out.jsonl"
        assert (
            run("batch", rows, "--questions", tmp_path / "q.json", "--state", "state", "--out", out, *flags)
            == 0
        )
        assert len(out.read_text().splitlines()) == 18
        server.believe = lambda state, question, outcomes: (outcomes[0], 0.9)
        assert run("doctor", *flags) in (0, 1)
        assert "jev-9.0.0" in capsys.readouterr().out


def test_keys_share_no_cache_behind_a_second_gateway(backend):
    with (
        served(upstream=backend.url) as inner,
        served(backend="systemone", upstream=inner.url, api_keys="ann:one,bob:two") as outer,
    ):
        backend.calls.clear()
        for key in ("one", "two", "one"):
            answers(outer, {"q": noul()}, "The same.", headers={"authorization": f"Bearer {key}"})
    ann, bob, again = (read.body["cache_salt"] for read in backend.reads)
    assert ann == again != bob
