"""Noticing that the server has died or changed, without crying wolf."""

import asyncio

import httpx
import pytest

from gateway.config.settings import Settings
from gateway.core.errors import BackendUnavailableError
from gateway.core.reads import Read
from gateway.engines.base import Call
from gateway.engines.vllm import health_check as watch
from gateway.engines.vllm.engine import VllmEngine
from tests.support.standin import StandIn
from tests.support.standin.connect import connected

READS = [Read(((300, 301),), (400, 401))]


class Router(httpx.AsyncHTTPTransport):
    """Sends the session `second` to the second replica. It can also answer or hold up a path itself."""

    def __init__(self, *replicas):
        super().__init__()
        self.replicas = replicas
        self.answers = {}
        self.silent = False

    async def handle_async_request(self, request):
        if self.silent:
            await asyncio.Event().wait()
        if request.url.path in self.answers:
            return httpx.Response(self.answers[request.url.path])
        replica = self.replicas[request.headers.get("X-Session-ID") == "second"]
        request.url = request.url.copy_with(port=replica.port)
        return await super().handle_async_request(request)


@pytest.fixture
async def fleet():
    with StandIn(fingerprint="one") as first, StandIn(fingerprint="two") as second:
        router = Router(first, second)
        engine = VllmEngine(Settings(upstream=first.url), router)
        await engine.open()
        yield router, engine
        await engine.close()


@pytest.mark.parametrize("metrics", [True, False])
async def test_a_check_costs_the_model_nothing_even_when_it_is_stalled(metrics):
    async with connected(metrics=metrics) as (backend, engine, _):
        # Its connection may have expired during the probes, and a new one is looked into.
        await engine.check()
        backend.calls.clear()
        backend.fault = "stall"
        for _ in range(3):
            await engine.check()
        assert {call.path for call in backend.calls} == {"/health", "/v1/models"}


@pytest.mark.parametrize("fault", ["dead", "loading", "down"])
async def test_a_dead_server_is_noticed(fault):
    async with connected() as (backend, engine, _):
        if fault == "down":
            backend.stop()
        else:
            backend.fault = fault
        with pytest.raises(BackendUnavailableError):
            await engine.check()


@pytest.mark.parametrize("metrics", [True, False])
@pytest.mark.parametrize(
    "change",
    [{"model": "other"}, {"mode": "nemotron"}, {"mode": "speculative"}, {"logits": True}, {"key": "k"}],
)
async def test_a_restart_between_two_checks_is_noticed(change, metrics):
    async with connected(model="m", metrics=metrics) as (backend, engine, _):
        backend.stop()
        backend.start(**change)
        with pytest.raises(BackendUnavailableError):
            await engine.check()


async def test_a_restart_that_changes_nothing_visible_is_still_probed():
    async with connected() as (backend, engine, _):
        backend.stop()
        backend.start(thought_block=False)
        with pytest.raises(BackendUnavailableError):
            await engine.check()
        assert (await engine.open()).chat_template.thinking is None
        await engine.check()


@pytest.mark.parametrize("change", [{"model": "other"}, {"mode": "nemotron"}, {"mode": "gemma"}])
async def test_another_model_or_mode_answers_no_read_before_it_is_probed(change):
    async with connected(model="m") as (backend, engine, _):
        backend.configure(**change)
        with pytest.raises(BackendUnavailableError):
            await engine.run(READS, Call())


async def test_an_earlier_server_is_a_stranger_once_the_mode_has_changed():
    async with connected(model="m") as (backend, engine, _):
        backend.configure(logits=True)
        await engine.open()
        backend.configure(logits=False)
        with pytest.raises(BackendUnavailableError):
            await engine.run(READS, Call())


async def test_each_replica_of_a_fleet_is_probed_once(fleet):
    router, engine = fleet
    with pytest.raises(BackendUnavailableError):
        await engine.run(READS, Call(session="second"))
    await engine.open()
    assert any(call.path == "/tokenize" for call in router.replicas[1].calls)
    for session in ("first", "second") * 2:
        await engine.run(READS, Call(session=session))
        await engine.check()


@pytest.mark.parametrize("path", ["/health", "/v1/models"])
async def test_a_routers_complaint_counts_only_if_reads_fail_too(fleet, path):
    router, engine = fleet
    router.answers[path] = 503
    await engine.check()
    router.answers["/v1/completions"] = 503
    with pytest.raises(BackendUnavailableError):
        await engine.check()


async def test_only_a_long_silence_counts(fleet, monkeypatch):
    router, engine = fleet
    monkeypatch.setattr(watch, "PATIENCE_SECONDS", 0.01)
    router.silent = True
    for _ in range(3):
        await engine.check()
    monkeypatch.setattr(watch, "SILENCE_SECONDS", 0.02)
    with pytest.raises(BackendUnavailableError):
        await engine.check()


async def test_a_long_queue_is_no_silence(monkeypatch):
    monkeypatch.setattr(watch, "PATIENCE_SECONDS", 0.5)
    monkeypatch.setattr(watch, "SILENCE_SECONDS", 0.0)
    with StandIn() as backend:
        router = Router(backend)
        engine = VllmEngine(Settings(upstream=backend.url), router)
        await engine.open()
        router.answers = {"/health": 200, "/v1/models": 503}
        backend.fault = "stall"
        await engine.check()
        await engine.close()
