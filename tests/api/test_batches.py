"""Many states in a call."""

import asyncio
import json
import logging
import socket
import sqlite3
from contextlib import closing

import pytest

from gateway import (
    AsyncGateway,
    DeadlineExceededError,
    Gateway,
    InvalidRequestError,
    Noul,
    PromptTooLongError,
)
from gateway.core.decision import Outcome
from gateway.dialects.systemone import batch, dialect
from gateway.dialects.systemone.models import SystemOneRequest
from tests.engines.llamacpp.standin import llama_standin
from tests.support.configs import model_on, write_config
from tests.support.labelled import TEAM, hinted_backend
from tests.support.recording import KEYS, SHOP, metric, ok, recording, team_profile
from tests.support.requests import PNG_URL, THREE, choice, noul, post, refusal, texts
from tests.support.serving import served, stack, wait_until
from tests.support.system_one import failure, hosted

PATH = "/v1/systemone/batch"
ONE = {"q": noul()}
LONG = "A cat sat here. " * 1200
STATES = ["A refund.", {"note": "It broke. Send help.", "n": 10**30}, ["a", "b"], 7, "", "A refund."]


def send(client, states=STATES, questions=THREE, *, headers=None, **fields):
    return client.post(PATH, json={"states": states, "questions": questions, **fields}, headers=headers)


def results(client, *args, **fields):
    return ok(send(client, *args, **fields))["results"]


def assert_as_alone(client, states=STATES, questions=THREE, **fields):
    replies = [post(client, questions, state, **fields).json() for state in states]
    alone = [{"error": reply["error"]} if "error" in reply else reply for reply in replies]
    assert results(client, states, questions, **fields) == alone
    return ["error" in reply for reply in replies]


def numbered(count):
    return [f"ticket {number}." for number in range(count)]


@pytest.mark.parametrize(
    ("mode", "fields"),
    [
        ("ar", {}),
        ("ar", {"instructions": "Be fair.", "orders": 2, "prior": 0.5, "ask": ["team"], "colour": "red"}),
        ("ar", {"sequential": True, "think": 3}),
        ("ar", {"explain": True}),
        ("nemotron", {"joint": True}),
        ("gemma", {"samples": 2, "seed": 5}),
    ],
)
def test_each_state_gets_what_it_gets_alone(shared, mode, fields):
    assert not any(assert_as_alone(shared(mode)[1], **fields))


def test_it_takes_every_field_of_a_single_request():
    assert batch.BatchRequest.model_fields.keys() ^ SystemOneRequest.model_fields.keys() == {
        "state",
        "states",
    }


def test_a_state_at_fault_fails_alone(shared):
    states = [LONG, None, "Fine.", f"See <image:{'a' * 32}>", LONG]
    assert assert_as_alone(shared()[1], states) == [True, True, False, True, True]
    assert assert_as_alone(shared()[1], [LONG, None]) == [True, True]
    assert results(shared()[1], []) == []


@pytest.mark.parametrize(
    "states", [["a", "b", "c"], [LONG], [None], []], ids=["sound", "long", "null", "none"]
)
@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"questions": {"q": {"type": "nope"}}}, 422, "questions.q"),
        ({"questions": {"a": noul(depends_on=["b"]), "b": noul(depends_on=["a"])}}, 422, "each other"),
        ({"questions": {"q": noul(LONG)}}, 400, "max_tokens_exceeded"),
        ({"instructions": LONG}, 400, "max_tokens_exceeded"),
        ({"samples": 2}, 422, "samples"),
        ({"model": "other"}, 400, "model"),
        ({"state": "x"}, 422, "`states`"),
    ],
    ids=["type", "cycle", "question", "instructions", "feature", "model", "state"],
)
def test_a_fault_in_what_they_share_fails_the_call(shared, states, fields, status, words):
    assert words in refusal(send(shared()[1], states, **fields), status)


@pytest.mark.parametrize("states", ["text", {"a": 1}, None])
def test_states_are_a_list(shared, states):
    assert refusal(send(shared()[1], states)).startswith("states: ")


def test_images_are_shared_and_never_one_states_own(shared):
    _, client = shared(media=("image",))
    assets = {"<a>": {"data_base64": PNG_URL.partition(",")[2]}}
    assert not any(assert_as_alone(client, ["a", "b"], assets=assets, instructions="Compare with <a>."))
    assert "can't belong to one state" in refusal(send(client, ["See <a>.", "b"], assets=assets))


@pytest.mark.parametrize("fault", ["nan", "400"])
def test_a_backends_fault_on_one_state_fails_the_call(backend, gateway, fault):
    backend.prompt_faults["ticket 5."] = fault
    refusal(send(gateway, numbered(8), ONE), 502)
    wait_until(lambda: gateway.served.admission.requests.used == 0)


@pytest.mark.parametrize(
    ("states", "questions", "fields", "words"),
    [
        (numbered(21), ONE, {}, "at most 20 a call"),
        (
            numbered(20),
            {"q": choice(*"abcdefgh")},
            {"orders": 8, "read": "label"},
            "8 reads, and the cap is 120",
        ),
        (numbered(3), ONE, {"explain": True}, "at most 2 a call"),
        (numbered(20), {"q" * 4000: noul()}, {}, "bytes of questions"),
        (numbered(20), ONE, {"instructions": "a" * 4000}, "at most 14 a call"),
        (numbered(20), {"q": choice(*map(str, range(26)))}, {"read": "label"}, "26 options"),
        (numbered(20), dict.fromkeys("abcd", noul()), {"show_prompts": True}, "show_prompts: "),
    ],
    ids=["states", "reads", "explain", "reply", "instructions", "options", "prompts"],
)
def test_states_times_questions_stay_within_one_requests_limits(shared, states, questions, fields, words):
    backend, client = shared(max_states=20, max_reads=120, max_body_bytes=60_000, max_json_values=400)
    assert words in refusal(send(client, states, questions, **fields))
    assert not backend.reads


def test_windows_share_the_calls_cap_on_reads(shared):
    backend, client = shared(max_states=20, max_reads=120, max_body_bytes=60_000, max_json_values=400)
    turns = [f"Turn {number} is about a refund." for number in range(40)]
    # It needs more than its share of six reads, and the others leave it enough.
    assert not any(assert_as_alone(client, [*numbered(19), turns], ONE, window_tokens=32))
    assert (
        results(client, [turns], ONE, window_tokens=32)[0]["answers"]["q"]["x_evidence"]["window"]["count"]
        > 6
    )
    backend.calls.clear()
    assert "past the cap of 120 reads" in refusal(send(client, [turns] * 8, ONE, window_tokens=32))
    assert len(texts(backend)) <= 120


def test_the_questions_are_parsed_once_and_no_prompt_is_kept(shared, monkeypatch):
    _, client = shared()
    calls, parse, render = [], dialect.parse, dialect.flags_of
    monkeypatch.setattr(dialect, "parse", lambda raw: calls.append("parse") or parse(raw))
    monkeypatch.setattr(dialect, "flags_of", lambda answer: calls.append(answer.read) or render(answer))
    assert len(results(client, numbered(30), ONE)) == 30
    assert calls == ["parse", *[None] * 30]


def test_a_single_request_finds_room_beside_a_batch_whose_caller_then_leaves():
    with stack(max_pending_requests=4) as (backend, client):
        backend.prompt_faults["slow"] = "stall"
        states = [*numbered(10), *(f"slow {number}" for number in range(50))]
        body = json.dumps({"states": states, "questions": ONE}).encode()
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as caller:
            caller.sendall(
                b"POST %b HTTP/1.1\r\nhost: a\r\ncontent-length: %d\r\n\r\n" % (PATH.encode(), len(body))
            )
            caller.sendall(body)
            wait_until(lambda: sum("slow" in text for text in texts(backend)) >= 3)
            assert post(client).status_code == 200
        wait_until(lambda: metric(client, f'requests_total{{route="{PATH}",status="499"}}'))
        wait_until(lambda: backend.in_flight == 0)
        assert sum("slow" in text for text in texts(backend)) == 3
        assert metric(client, "pending_requests") == metric(client, "pending_reads") == 0


async def test_one_deadline_covers_the_call(shared, monkeypatch):
    async def decide(decision, call, **_):
        return Outcome("m", "ar", ()) if decision.state == "quick" else await asyncio.Future()

    async with AsyncGateway(upstream=shared()[0].url, timeout=2) as gateway:
        monkeypatch.setattr(gateway.registry.default, "answer", decide)
        with pytest.raises(DeadlineExceededError, match="answered 2 of the 3 states"):
            await gateway.decide_many(["quick", "quick", "stuck"], ONE)


def test_each_state_counts_against_the_keys_rate():
    with stack(api_keys="shop:shop-key:8") as (backend, client):
        assert "may send 8 at once" in refusal(send(client, numbered(9), ONE, headers=SHOP), 413)
        assert len(results(client, numbered(6), ONE, headers=SHOP)) == 6
        limited = send(client, numbered(8), ONE, headers=SHOP)
        assert "rate limit" in refusal(limited, 429) and int(limited.headers["retry-after"]) > 8
        assert len(texts(backend)) == 6
        refusal(send(client), 401)


def test_metrics_and_the_log_count_every_state(gateway, caplog):
    with caplog.at_level(logging.INFO, "gateway"):
        found = results(gateway, ["PRIVATE", None, "b"], ONE)
        (line,) = wait_until(lambda: [one.fields for one in caplog.records if one.msg == "request"])
    tokens = found[0]["usage"]["input_tokens"] + found[2]["usage"]["input_tokens"]
    counts = {"states": 3, "refused_states": 1, "questions": 1, "reads": 2, "input_tokens": tokens}
    assert line.items() >= counts.items() and "PRIVATE" not in str(line)
    assert metric(gateway, "reads_total") == metric(gateway, 'answers_total{review="none"}') == 2
    assert metric(gateway, f'batch_states_total{{result="refused",route="{PATH}"}}') == 1


def test_each_state_has_its_own_record_unless_the_call_fails(tmp_path):
    with (
        hinted_backend() as backend,
        recording(backend, team_profile(backend), tmp_path, api_keys=KEYS, audit_rate=1) as client,
    ):
        states, questions = [{"text": "hint=billing/9"}, None, "hint=support/1"], {"team": TEAM}
        sure, failed, unsure = results(client, states, questions, headers=SHOP)
        assert failed.keys() == {"error"} and sure["answers"]["team"]["x_audit"]
        for state, result in ((states[0], sure), (states[2], unsure)):
            record = ok(client.get(f"/v1/records/{result['x_decision_id']}", headers=SHOP))
            assert record["state"] == state
            assert record["answers"]["team"]["answer"] == result["answers"]["team"]["choice"]

        assert "x_decision_id" not in results(client, ["a"], questions, headers=SHOP | {"x-record": "off"})[0]
        ok(client.post("/v1/rerank", json={"query": "q", "documents": ["a"]}, headers=SHOP))
        backend.prompt_faults["ticket 7."] = "nan"
        refusal(send(client, numbered(8), questions, headers=SHOP), 502)
    with closing(sqlite3.connect(tmp_path / "records.db")) as database:
        assert database.execute("select count(*) from decisions").fetchone() == (2,)


def test_on_llamacpp():
    with llama_standin() as server, served(upstream=server.url) as client:
        assert assert_as_alone(client, ["a", LONG, {"b": 1}]) == [False, True, False]


def test_on_another_server_and_a_cascade(backend, tmp_path):
    with hosted(lambda state, question, outcomes: (outcomes[0], 0.9 if "refund" in state else 0.6)) as fast:
        models = {
            "auto": {"cascade": ["fast", "strong"]},
            "fast": fast.as_model(),
            "strong": model_on(backend),
        }
        with served(config=write_config(tmp_path / "gateway.yaml", models)) as client:
            assert not any(assert_as_alone(client, model="fast") + assert_as_alone(client))
            stages = [one["answers"]["q"]["x_answered_by"] for one in results(client, ["refund", "b"], ONE)]
            assert stages == ["fast", "strong"]

            fast.script = [failure(400, {"detail": {"error_type": "max_tokens_exceeded"}})]
            assert results(client, ["a"], model="fast")[0]["error"]["code"] == "max_tokens_exceeded"
            fast.always = failure(422, {"detail": "No such thing."})
            assert "No such thing" in refusal(send(client, model="fast"))
            fast.always = failure(429, retry_after="30")
            assert int(send(client, model="fast").headers["retry-after"]) > 20


def test_in_python(shared):
    questions = {"q": Noul("Is it so?")}
    with Gateway(upstream=shared()[0].url) as gateway:
        first, long, last = gateway.decide_many(iter(["a", LONG, {"b": 1}]), questions, think=2)
        assert [first, last] == [gateway.decide(state, questions, think=2) for state in ("a", {"b": 1})]
        assert isinstance(long, PromptTooLongError)
        for states, fields, field in (("text", {}, "states"), (["a"], {"thinc": 2}, "thinc")):
            with pytest.raises(InvalidRequestError, match=f"^{field}: "):
                gateway.decide_many(states, questions, **fields)
