"""One request to a System One server: what is retried, and whose fault a failure is."""

import json
import socket
import time
from email.utils import formatdate

import httpx
import pytest

from gateway.cli.connection import http_server
from gateway.jobs import retrying as module
from gateway.jobs.retrying import (
    AccessDeniedError,
    OutageError,
    RejectedError,
    RetryingClient,
    RetryPolicy,
    ServerFailedError,
)
from tests.support.system_one import client_to

QUESTIONS = {
    "n": {"type": "noul", "instructions": "?"},
    "c": {"type": "choice", "criteria": {"a": None, "b": None}},
    "s": {"type": "score", "criteria": ["low", "high"]},
}
ANSWERS = {
    "n": {"type": "noul", "noul": 0.9, "x_review": False},
    "c": {"type": "choice", "choice": "a", "confidence": 0.4, "probabilities": {"a": 0.7, "b": 0.3}},
    "s": {"type": "score", "score": 0.2, "confidence": 0.6, "probabilities": {"0": 0.8, "1": 0.2}},
}
REQUEST = {"state": "row", "questions": QUESTIONS}


def good(**changes):
    return httpx.Response(200, json={"model": "m", "answers": ANSWERS | {"up": ANSWERS["n"]}} | changes)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """A clock that only sleeping moves."""
    pauses = []

    class Clock:
        time = staticmethod(time.time)
        monotonic = staticmethod(lambda: sum(pauses))

        @staticmethod
        async def sleep(seconds):
            pauses.append(seconds)

    monkeypatch.setattr(module, "time", Clock)
    monkeypatch.setattr(module, "asyncio", Clock)
    return pauses


def caller(respond, **retry_policy):
    return RetryingClient(client_to(respond), retry_policy=RetryPolicy(**retry_policy))


def script(*steps):
    """The last step repeats."""
    left = list(steps)

    def respond(request):
        step = left.pop(0) if len(left) > 1 else left[0]
        if isinstance(step, Exception):
            raise step
        return step

    return respond


async def test_a_request_has_low_priority_and_keeps_long_integers():
    seen = []
    reply = await caller(lambda request: seen.append(request) or good()).ask(REQUEST | {"state": [10**30]})
    assert (reply.model, reply.answers) == ("m", ANSWERS)
    assert seen[0].headers["x-priority"] == "low"
    assert json.loads(seen[0].content) == {"model": "jev-latest", "state": [10**30], "questions": QUESTIONS}


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_is_honoured(pauses, as_date):
    value = formatdate(time.time() + 300, usegmt=True) if as_date else "300"
    await caller(script(httpx.Response(429, headers={"Retry-After": value}), good())).ask(REQUEST)
    assert pauses == [pytest.approx(300, abs=30)]


async def test_a_busy_server_is_waited_for_beyond_patience_with_growing_pauses(pauses):
    await caller(script(*[httpx.Response(429)] * 30, good()), outage=20).ask(REQUEST)
    assert pauses[0] <= 0.25
    assert all(5 <= pause <= 10 for pause in pauses[10:])


@pytest.mark.parametrize("failures", range(1, 12))
@pytest.mark.parametrize("down", [httpx.ConnectError("refused"), httpx.Response(502), httpx.Response(503)])
async def test_a_restart_is_outlasted_whenever_it_ends(down, failures):
    dataset = caller(script(good(), *[down] * failures, good()))
    await dataset.ask(REQUEST)
    assert (await dataset.ask(REQUEST)).answers == ANSWERS


async def test_patience_is_short_until_the_server_has_answered(pauses):
    with pytest.raises(OutageError, match=r"127\.0\.0\.1 after 5 s: no reply \(refused\)"):
        await caller(script(httpx.ConnectError("refused"))).ask(REQUEST)
    pauses.clear()
    dataset = caller(script(good(), httpx.Response(500)))
    await dataset.ask(REQUEST)
    with pytest.raises(OutageError, match="HTTP 500"):
        await dataset.ask(REQUEST)
    assert sum(pauses) == pytest.approx(600)


@pytest.mark.parametrize(
    ("response", "error", "message"),
    [
        (
            httpx.Response(422, json={"detail": [{"loc": ["body", "state"], "msg": "no"}]}),
            RejectedError,
            "state: no",
        ),
        (
            httpx.Response(400, json={"detail": {"error_type": "max_tokens_exceeded"}}),
            RejectedError,
            "max_tokens",
        ),
        (httpx.Response(413, text="<html>"), RejectedError, "Too Large"),
        (httpx.Response(401, json={"error": {"message": "who?"}}), AccessDeniedError, r"API_KEY.*who\?"),
        (httpx.Response(404), AccessDeniedError, "HTTP 404"),
    ],
)
async def test_what_a_retry_cannot_cure_is_raised_at_once(pauses, response, error, message):
    with pytest.raises(error, match=message):
        await caller(script(response)).ask(REQUEST)
    assert not pauses


@pytest.mark.parametrize(
    "bad",
    [
        httpx.Response(500),
        httpx.Response(200, text="<html>"),
        good(model=None),
        good(answers={"n": ANSWERS["n"]}),
        good(answers=ANSWERS | {"n": {"type": "noul", "noul": 1.5}}),
        good(answers=ANSWERS | {"n": {"type": "noul", "noul": True}}),
        good(answers=ANSWERS | {"c": ANSWERS["c"] | {"choice": "z"}}),
        good(answers=ANSWERS | {"c": ANSWERS["c"] | {"probabilities": {"a": 1.0}}}),
        good(answers=ANSWERS | {"c": ANSWERS["c"] | {"probabilities": {"a": 0.2, "b": 0.2}}}),
        good(answers=ANSWERS | {"s": ANSWERS["s"] | {"score": 2}}),
    ],
)
async def test_failing_on_one_request_only_is_a_fault(bad):
    with pytest.raises(ServerFailedError):
        await caller(lambda request: bad if b'"row"' in request.content else good()).ask(REQUEST)


async def test_a_skipped_question_needs_no_answer():
    reply = await caller(script(good(answers={"n": ANSWERS["n"], "c": None}, x_skipped=["s"]))).ask(REQUEST)
    assert (list(reply.answers), reply.skipped) == (["n"], ("c", "s"))


async def test_identity_is_none_where_a_server_has_none():
    ours = httpx.Response(200, json={"x_identity": {"model": "m"}})
    assert await caller(script(httpx.Response(503), ours)).identity() == {"model": "m"}
    assert await caller(script(httpx.Response(404))).identity() is None
    assert await caller(script(httpx.Response(200, json={"models": []}))).identity() is None


async def test_a_refused_connection_is_named_in_plain_words():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        async with http_server(url, None) as client:
            with pytest.raises(OutageError, match=r"no reply \(Connection refused\)"):
                await RetryingClient(client, retry_policy=RetryPolicy(outage=0)).ask(REQUEST)
