"""Requests to a System One server, with the retries that a long run needs."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gateway.client.replies import CheckedReply, check_reply
from gateway.client.server import AccessDeniedError, ClientError, Response, Server
from gateway.config.aliases import DEFAULT_MODEL
from gateway.core.errors import shorten
from gateway.strict_json import encode

_PROBE = {"up": {"type": "noul", "instructions": "Is this a test?"}}
_REFUSED = (400, 413, 422)
_BUSY = (429, 529)
_TRIES_BEFORE_PROBE = 3


class RejectedError(ClientError):
    """The server read this request and won't answer it. The same again would get the same."""

    def __init__(self, status: int, message: str) -> None:
        self.status = status
        super().__init__(message)


class ServerFailedError(ClientError):
    """The server fails on this request while it answers others. It is not the request's fault."""


class OutageError(ClientError):
    """The server answers nothing, and has been waited for long enough."""


@dataclass(frozen=True)
class RetryPolicy:
    """In seconds. A server that says it is busy is waited for without limit."""

    outage: float = 600.0
    first_contact: float = 5.0  # before any answer, a failure more likely means a wrong address
    first_pause: float = 0.25
    longest_pause: float = 10.0


class _AttemptError(Exception):
    """One attempt that failed. `kind` is busy, loading or failed."""

    def __init__(self, kind: str, reason: str, retry_after: float = 0.0) -> None:
        self.kind = kind
        self.retry_after = retry_after
        super().__init__(reason)


class RetryingClient:
    """Safe to share between tasks. `on_wait` is told the reason for each pause."""

    def __init__(
        self,
        server: Server,
        *,
        low_priority: bool = True,
        retry_policy: RetryPolicy | None = None,
        on_wait: Callable[[str], None] = lambda reason: None,
    ) -> None:
        self._server = server
        self._low_priority = low_priority
        self._retry_policy = retry_policy or RetryPolicy()
        self._on_wait = on_wait
        self._reached = False
        # Not counting those that the server was too busy for.
        self.failed_calls = 0

    async def ask(self, body: Mapping[str, Any]) -> CheckedReply:
        """`body` is a System One request; `model` may be left out."""
        body = {"model": DEFAULT_MODEL, **body}
        backoff = _Backoff(self._retry_policy)
        failures = 0
        others_work = False
        while True:
            try:
                return await self._attempt(body)
            except _AttemptError as setback:
                failures += setback.kind == "failed"
                if setback.kind == "failed" and failures >= _TRIES_BEFORE_PROBE:
                    # Only a failure between two good probes counts: one may meet a server that is just back.
                    others_worked, others_work = others_work, await self._answers_others(body["model"])
                    if others_worked and others_work:
                        raise ServerFailedError(str(setback)) from None
                    if others_work:
                        backoff.server_is_up()
                await self._pause(backoff, setback)

    async def identity(self, model: str = DEFAULT_MODEL) -> dict[str, Any] | None:
        """The model's `x_identity`, or None from a server that has none."""
        return await self._listed(model, "x_identity")

    async def profile(self, model: str) -> dict[str, Any] | None:
        return await self._listed(model, "x_profile")

    async def _listed(self, model: str, field: str) -> dict[str, Any] | None:
        backoff = _Backoff(self._retry_policy)
        while True:
            try:
                response = await self._send(self._server.list_models())
                found = _card_in(response.document, model).get(field) if response.status == 200 else None
                return found if isinstance(found, dict) else None
            except _AttemptError as setback:
                await self._pause(backoff, setback)

    async def _attempt(self, body: Mapping[str, Any]) -> CheckedReply:
        started = time.monotonic()
        response = await self._send(self._server.decide(encode(body), self._low_priority))
        if response.status in _REFUSED:
            raise RejectedError(response.status, _message(response))
        if not 200 <= response.status < 300:
            address = self._server.address
            raise AccessDeniedError(
                f"{address} is no System One server for this request: {_status(response)}"
            )
        try:
            reply = check_reply(response.document, body, time.monotonic() - started)
        except ValueError as error:
            raise _AttemptError("failed", f"the server's reply is not valid: {error}") from None
        self._reached = True
        return reply

    async def _send(self, call: Awaitable[Response]) -> Response:
        try:
            response = await call
        except ConnectionError as error:
            raise _AttemptError("failed", f"no reply ({error})") from None
        status = response.status
        if status in (401, 403):
            raise AccessDeniedError(
                f"{self._server.address} wants another key in API_KEY: {_status(response)}"
            )
        if status in _BUSY or status == 503:
            raise _AttemptError(
                "loading" if status == 503 else "busy", _status(response), response.retry_after
            )
        if status == 408 or (status >= 500 and status != 501):
            raise _AttemptError("failed", _status(response), response.retry_after)
        return response

    async def _answers_others(self, model: str) -> bool:
        # A new state each time, or a cache could answer for a dead backend.
        state = f"Test {random.randrange(10**9)}"
        try:
            await self._attempt({"model": model, "state": state, "questions": _PROBE})
        except (_AttemptError, RejectedError):
            return False
        return True

    async def _pause(self, backoff: "_Backoff", setback: _AttemptError) -> None:
        if setback.kind in ("busy", "loading"):
            self._reached = True
        self.failed_calls += setback.kind != "busy"
        limit = self._retry_policy.outage
        if not self._reached:
            limit = min(limit, self._retry_policy.first_contact)
        seconds = backoff.next_pause(setback, limit)
        if seconds is None:
            raise OutageError(f"gave up on {self._server.address} after {limit:g} s: {setback}")
        self._on_wait(str(setback))
        await asyncio.sleep(seconds)


class _Backoff:
    def __init__(self, retry_policy: RetryPolicy) -> None:
        self._pause = retry_policy.first_pause
        self._longest = retry_policy.longest_pause
        self._down_since: float | None = None

    def server_is_up(self) -> None:
        self._down_since = None

    def next_pause(self, setback: _AttemptError, limit: float) -> float | None:
        now = time.monotonic()
        if setback.kind == "busy":
            self._down_since = None
        elif self._down_since is None:
            self._down_since = now
        left = float("inf") if self._down_since is None else self._down_since + limit - now
        if left <= 0:
            return None
        # Jitter keeps callers that failed together from coming back together.
        pause = setback.retry_after + self._pause * random.uniform(0.5, 1.0)
        self._pause = min(self._pause * 2, self._longest)
        return min(pause, left)


def _card_in(listing: Any, model: str) -> dict[str, Any]:
    """The whole listing, from a server that has one model and says nothing on its card."""
    if not isinstance(listing, dict):
        return {}
    cards = listing.get("models")
    named = (
        {str(card.get("name")): card for card in cards if isinstance(card, dict)}
        if isinstance(cards, list)
        else {}
    )
    card = named.get(model) or named.get(DEFAULT_MODEL) or {}
    if card.get("x_ready") is False:
        raise _AttemptError("loading", f"the model {shorten(model)} is down or still loading")
    return card if "x_ready" in card else listing


def _status(response: Response) -> str:
    return f"HTTP {response.status}, {_message(response)}"


def _message(response: Response) -> str:
    match response.document:
        case {"error": {"message": str(message)}} | {"detail": {"message": str(message)}}:
            pass
        case {"detail": [{"loc": list(location), "msg": str(reason)}, *_]}:
            message = f"{'.'.join(map(str, location))}: {reason}"
        case {"detail": {"error_type": str(message)}} | {"detail": str(message)} | {"error": str(message)}:
            pass
        case _:
            message = response.reason or "no message"
    return shorten(message, 500)
