"""The stand-in's HTTP server, on a thread of its own so that any test can use it."""

import asyncio
import dataclasses
import json
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson
from aiohttp import web

from tests.support.standin.api import Api, chunks
from tests.support.standin.decisions import decide
from tests.support.standin.faults import FAULTS, STATUSES
from tests.support.standin.options import Options
from tests.support.standin.rules import Refusal

_INFERENCE = ("/v1/completions", "/v1/chat/completions")


class Recorded(NamedTuple):
    path: str
    # Names are in lower case.
    headers: dict[str, str]
    body: Any

    @property
    def prompts(self) -> list[list[int]]:
        """Of a completions call, whether it sent one or a list."""
        prompt = self.body["prompt"]
        return [prompt] if isinstance(prompt[0], int) else prompt

    @property
    def canvas(self) -> list[int] | None:
        return self.body.get("vllm_xargs", {}).get("diffusion_seed_canvas")


class StandIn:
    def __init__(self, mode: str = "ar", *, port: int = 0, delay: float = 0.0, **options: Any) -> None:
        self.port = port
        self.calls: list[Recorded] = []
        # These four act on inference calls.
        self.delay = delay
        self.fault: str | None = None
        self.faults: list[str | None] = []
        # A text, and the fault of every call with a prompt that holds it.
        self.prompt_faults: dict[str, str] = {}
        # Inference calls: now, the most at once, in all, and those whose caller left.
        self.in_flight = self.peak = self.served = self.cancelled = 0
        # A call that would be one more than this in flight gets 429.
        self.limit: int | None = None
        self.turned_away = self._queued = 0
        self._api = Api(Options(mode, **options))
        self._thread: threading.Thread | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def options(self) -> Options:
        return self._api.options

    @property
    def model(self) -> str:
        return self.options.name

    @property
    def tokenizer_dir(self) -> Path:
        return self._api.template.folder

    @property
    def reads(self) -> list[Recorded]:
        """The inference calls. Start-up probes are among them: `calls.clear()` once the gateway is ready."""
        return [call for call in self.calls if call.path in _INFERENCE]

    def encode(self, text: str) -> list[int]:
        return self._api.template.encode(text)

    def decode(self, tokens: list[int]) -> str:
        return self._api.template.decode(list(tokens))

    def chat_prompt(self, body: dict[str, Any]) -> list[int]:
        """The prompt that a chat call's scores depend on."""
        return self._api.template.chat(body)

    def configure(self, **options: Any) -> None:
        """Changes options with no gap in service."""
        self._api = Api(dataclasses.replace(self.options, **options))

    def start(self, mode: str | None = None, **options: Any) -> Self:
        """Options that aren't given stay as they were."""
        assert self._thread is None, "already started"
        self.configure(mode=mode or self.options.mode, **options)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="standin", daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        return self

    def stop(self) -> None:
        """As if killed: open connections are dropped."""
        if self._thread is None:
            return
        asyncio.run_coroutine_threadsafe(self._shut(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._thread = None

    def wait_for(self, condition: Callable[[], object], timeout: float = 20.0) -> None:
        """Blocks. From a coroutine, use `asyncio.to_thread`."""
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, "the stand-in waited in vain"
            time.sleep(0.005)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def _listen(self) -> None:
        self._server = web.Server(
            self._handle,
            request_factory=self._request,
            handler_cancellation=True,
            access_log=None,
            keepalive_timeout=5,
        )
        self._listener = await self._loop.create_server(self._server, "127.0.0.1", self.port, backlog=2048)
        self.port = self._listener.sockets[0].getsockname()[1]

    def _request(self, *parts: Any) -> web.BaseRequest:
        return web.BaseRequest(*parts, self._loop, client_max_size=1 << 28)

    async def _shut(self) -> None:
        self._listener.close()
        # A connection that was just accepted takes a few turns of the loop to be listed.
        await asyncio.sleep(0.005)
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.sleep(0)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        path, raw = request.path, await request.read()
        try:
            body = orjson.loads(raw) if raw else None
        except orjson.JSONDecodeError:
            return _json(Refusal("JSON decode error").body, 400)
        if path == "/standin":
            return self._control(body or {})
        options = self.options
        if options.record:
            self.calls.append(
                Recorded(path, {name.lower(): value for name, value in request.headers.items()}, body)
            )
        if (
            options.key
            and path.startswith("/v1")
            and request.headers.get("Authorization") != f"Bearer {options.key}"
        ):
            return _json({"error": "Unauthorized"}, 401)
        try:
            if self.fault == "loading":
                raise Refusal("Loading", status=503)
            if path in _INFERENCE and request.method == "POST":
                return await self._infer(request, body)
            return self._describe(f"{request.method} {path}", body)
        except Refusal as refusal:
            return _json(refusal.body, refusal.status)

    def _control(self, changes: dict[str, Any]) -> web.Response:
        """For a stand-in in another process: POST /standin {"fault": "nan", "delay": 0.1}."""
        for name in changes.keys() & {"fault", "faults", "prompt_faults", "delay"}:
            setattr(self, name, changes[name])
        return _json({name: getattr(self, name) for name in ("in_flight", "peak", "served", "cancelled")})

    def _describe(self, route: str, body: Any) -> web.Response:
        match route:
            case "GET /health":
                return web.Response(status=503 if self.fault == "dead" else 200)
            case "GET /v1/models":
                return _json(self._api.models())
            case "GET /version" if self.options.release:
                return _json({"version": self.options.release})
            case "GET /metrics" if self.options.metrics:
                return web.Response(text=self._api.metrics())
            case "POST /tokenize":
                return _json(self._api.tokenize(body))
            case "POST /v1/systemone":
                return _json(decide(body, self.options))
            case "POST /detokenize":
                return _json(self._api.detokenize(body))
        return _json({"detail": "Not Found"}, 404)

    async def _infer(self, request: web.BaseRequest, body: Any) -> web.StreamResponse:
        fault = self.faults.pop(0) if self.faults else self.fault or self._prompt_fault(body)
        assert fault is None or fault in FAULTS, f"no such fault: {fault}"
        prompts = len(Recorded("", {}, body).prompts) if body.get("prompt") else 1
        if fault == "busy" or (
            self.options.queue is not None and self._queued + prompts > self.options.queue
        ):
            raise Refusal("The engine is currently busy and cannot accept new requests.", status=503)
        if self.limit is not None and self.in_flight >= self.limit:
            self.turned_away += 1
            raise Refusal("Too many requests.", status=429)
        self._queued += prompts
        self.served += 1
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            if self.delay:
                await asyncio.sleep(self.delay)
            if fault == "stall":
                standing = self.fault == "stall"
                while not standing or self.fault == "stall":  # noqa: ASYNC110 (another thread sets it)
                    await asyncio.sleep(0.02)
            return await self._answer(request, body, fault)
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        finally:
            self.in_flight -= 1
            self._queued -= prompts

    def _prompt_fault(self, body: Any) -> str | None:
        if not self.prompt_faults:
            return None
        prompts = Recorded("", {}, body).prompts if body.get("prompt") else []
        text = "".join(map(self.decode, prompts)) or str(body.get("messages"))
        return next((fault for mark, fault in self.prompt_faults.items() if mark in text), None)

    async def _answer(self, request: web.BaseRequest, body: Any, fault: str | None) -> web.StreamResponse:
        if (status := {"dead": "500", "loading": "503"}.get(fault, fault)) in STATUSES:
            raise Refusal("EngineCore encountered an issue.", status=int(status))
        if fault == "400":
            raise Refusal(f"1 validation error: {body}")
        if fault == "garbage":
            return web.Response(body=b"<html>\xff\x00 not JSON")
        if fault in ("drop", "truncate"):
            if fault == "truncate":
                request.transport.write(b'HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{"choices": [')
            request.transport.close()
            return web.Response()
        chat = request.path == "/v1/chat/completions"
        reply = self._api.chat(body, fault) if chat else self._api.completions(body, fault)
        if chat and body.get("stream"):
            stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
            await stream.prepare(request)
            for chunk in chunks(reply):
                await stream.write(b"data: " + orjson.dumps(chunk) + b"\n\n")
                await asyncio.sleep(self.delay)
            await stream.write_eof(b"data: [DONE]\n\n")
            return stream
        if fault == "nan":
            # orjson would write null.
            return web.Response(text=json.dumps(reply), content_type="application/json")
        return _json(reply)


def _json(body: Any, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(body), status=status, content_type="application/json")
