"""One HTTP request while it is being served."""

import asyncio
import math
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from time import perf_counter
from types import TracebackType
from typing import Any

from starlette.types import Receive, Scope, Send

from gateway.core.decision import Outcome
from gateway.core.errors import GatewayError
from gateway.dialects.shared.errors import render_error
from gateway.server.keys import ANONYMOUS
from gateway.strict_json import encode

Headers = Iterable[tuple[bytes, bytes]]

# What a caller sends goes on into headers and logs only if it is this tame.
_REQUEST_ID = re.compile(rb"[A-Za-z0-9][\w.:-]{0,127}")
_TRACEPARENT = re.compile(rb"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
# Repeating one of these must not hide a layer or a key.
_JOINED = (b"content-encoding", b"authorization")
# Watching for a disconnect takes a task, which a quick decision is spared.
_UNWATCHED_SECONDS = 0.05


class DisconnectedError(Exception):
    pass


class RequestContext:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.started = perf_counter()
        self.scope = scope
        self.receive = receive
        self._send = send
        self.headers: dict[bytes, bytes] = {}
        for name, value in scope["headers"]:
            repeated = name in _JOINED and name in self.headers
            self.headers[name] = self.headers[name] + b"," + value if repeated else value
        self.request_id = self._header(b"x-request-id", _REQUEST_ID) or f"req_{os.urandom(12).hex()}"
        self.traceparent = self._header(b"traceparent", _TRACEPARENT)
        self.api_key = ANONYMOUS
        self.status = 0
        self.held_bytes = 0
        self.outcome: Outcome | None = None
        self.error: GatewayError | None = None

    async def begin(self, status: int, content_type: bytes, headers: Headers = ()) -> None:
        self.status = status
        timing = f"total;dur={(perf_counter() - self.started) * 1000:.1f}"
        if self.outcome:
            usage = self.outcome.usage
            timing += f", queue;dur={usage.queue_seconds * 1000:.1f}, backend;dur={usage.backend_seconds * 1000:.1f}"
        request_id = self.request_id.encode()
        own = [
            (b"content-type", content_type),
            (b"x-request-id", request_id),
            (b"x-typesafe-request-id", request_id),
            (b"server-timing", timing.encode()),
            (b"x-content-type-options", b"nosniff"),
        ]
        await self._send({"type": "http.response.start", "status": status, "headers": [*own, *headers]})

    async def write(self, body: bytes, *, more: bool = False) -> None:
        await self._send({"type": "http.response.body", "body": body, "more_body": more})

    async def reply(self, body: bytes, content_type: bytes, status: int = 200, headers: Headers = ()) -> None:
        await self.begin(status, content_type, [(b"content-length", b"%d" % len(body)), *headers])
        await self.write(body)

    async def reply_json(self, document: Any, status: int = 200, headers: Headers = ()) -> None:
        await self.reply(encode(document), b"application/json", status, headers)

    async def reply_error(
        self, error: GatewayError, *, openai: bool, compat: bool, headers: Headers = ()
    ) -> None:
        status, body = render_error(error, openai=openai, compat=compat)
        extra = list(headers)
        if error.retry_after is not None:
            extra.append((b"retry-after", b"%d" % math.ceil(error.retry_after)))
        if status == 401:
            extra.append((b"www-authenticate", b"Bearer"))
        if status == 408:
            extra.append((b"connection", b"close"))
        await self.reply_json(body, status, extra)

    def _header(self, name: bytes, pattern: re.Pattern[bytes]) -> str | None:
        value = self.headers.get(name)
        return value.decode() if value and pattern.fullmatch(value) else None


class WhileConnected:
    """Cancels its block if the caller leaves, and raises DisconnectedError. Enter it once the body is read."""

    def __init__(self, context: RequestContext) -> None:
        self._context = context
        self._left = False

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        self._watcher: asyncio.Task[None] | asyncio.TimerHandle = task.get_loop().call_later(
            _UNWATCHED_SECONDS, self._start_watching
        )

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._watcher.cancel()
        # A cancelled task keeps its frame, and that cycle would hold the request until the next collection.
        del self._watcher
        if self._left and self._task.uncancel() == 0 and kind is asyncio.CancelledError:
            raise DisconnectedError from None

    def _start_watching(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        with suppress(Exception):
            while (await self._context.receive())["type"] != "http.disconnect":
                pass
            self._left = True
            self._task.cancel()
