"""The deadline covers parsing, dead work is dropped, and small work waits behind no large work."""

import asyncio
import gzip
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import monotonic

import pytest

from gateway import AsyncGateway, DeadlineExceededError, concurrency
from gateway.api.requests import Submission
from gateway.concurrency import SMALL_SIZE, compute, stop_if_cancelled
from gateway.dialects.systemone.dialect import parse
from tests.models.test_load import open_request
from tests.support.requests import THREE, choice, post, refusal
from tests.support.serving import stack, wait_until
from tests.support.standin import server

LARGE = {"state": "x" * 2 * SMALL_SIZE, "questions": THREE}
SCHEMA = {
    "type": "object",
    "properties": {"team": {"$ref": "#/$defs/Team"}},
    "required": ["team"],
    "$defs": {"Team": {"enum": ["billing", "sales"]}},
}
CHAT = {
    "messages": [{"role": "user", "content": "Hello"}],
    "response_format": {"type": "json_schema", "json_schema": {"name": "route", "schema": SCHEMA}},
}


@pytest.fixture(scope="module")
def hasty():
    with stack(timeout=0.1) as running:
        yield running


@contextmanager
def busy(pool_name):
    """Puts one occupied thread in the pool's place. Yields the futures of all that is then given to it."""
    done, queued = threading.Event(), []
    with ThreadPoolExecutor(1) as pool, pytest.MonkeyPatch.context() as patch:
        submit = pool.submit
        submit(done.wait)
        patch.setattr(pool, "submit", lambda *work: queued.append(submit(*work)) or queued[-1])
        patch.setattr(concurrency, pool_name, pool)
        try:
            yield queued
        finally:
            done.set()


@pytest.mark.parametrize("route", ["/v1/systemone", "/v1/decisions", "/v1/raw/chat/completions"])
@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_the_deadline_covers_decoding(hasty, route, encoding):
    body = json.dumps(LARGE).encode()
    content = gzip.compress(body) if encoding == "gzip" else body
    with busy("_LARGE_POOL") as queued:
        response = hasty[1].post(route, content=content, headers={"content-encoding": encoding})
        assert "still reading" in refusal(response, 504)
        assert all(work.cancelled() for work in queued)


async def test_the_deadline_covers_decoding_in_python(hasty):
    async with AsyncGateway(upstream=hasty[0].url, timeout=0.1) as gateway:
        with busy("_LARGE_POOL"), pytest.raises(DeadlineExceededError, match="still reading"):
            await gateway.decide(**LARGE)


async def test_time_spent_parsing_is_not_given_again(shared):
    backend, client = shared()
    for heavy in (False, True):
        late = Submission({"state": "s", "questions": THREE}, 100, heavy, received=monotonic() - 120)
        with pytest.raises(DeadlineExceededError):
            await client.gateway.answer(late, parse)
    assert backend.reads == []


def test_a_body_whose_caller_has_left_is_not_decoded(shared):
    with busy("_LARGE_POOL") as queued:
        with open_request(shared()[1], LARGE):
            wait_until(lambda: queued)
        wait_until(queued[0].cancelled)


def test_small_requests_wait_behind_no_large_one(shared):
    _, client = shared()
    with busy("_LARGE_POOL") as queued:
        assert client.post("/v1/chat/completions", json=CHAT).status_code == 200
        many_options = choice(*(f"option {index}" for index in range(200)))
        assert post(client, {"q": many_options}).status_code == 200
        assert queued == []


async def test_work_that_has_begun_stops_when_it_is_cancelled():
    began, left, outcome = threading.Event(), threading.Event(), []

    def work():
        stop_if_cancelled()
        began.set()
        left.wait()
        try:
            stop_if_cancelled()
            outcome.append("went on")
        except asyncio.CancelledError:
            outcome.append("stopped")
            raise

    task = asyncio.create_task(compute(work, heavy=True))
    await asyncio.to_thread(began.wait)
    task.cancel()
    await asyncio.wait([task])
    left.set()
    assert await asyncio.to_thread(wait_until, lambda: outcome) == ["stopped"]


def test_a_raw_stream_that_nobody_reads_gives_up_its_place(monkeypatch):
    monkeypatch.setattr(server, "chunks", lambda _: itertools.repeat({"text": "x" * 100_000}))
    chat = {"messages": CHAT["messages"], "stream": True}
    with (
        stack(upload_timeout=0.5) as (backend, client),
        client.stream("POST", "/v1/raw/chat/completions", json=chat) as unread,
    ):
        assert unread.status_code == 200
        wait_until(lambda: not backend.in_flight and not client.served.admission.requests.used)
        assert "backend_errors_total{" not in client.get("/metrics").text
