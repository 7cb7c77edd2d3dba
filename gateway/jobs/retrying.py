"""Requests to a System One server, with the retries that a long run needs."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, runtime_checkable

from pydantic import ValidationError

from gateway.config.aliases import DEFAULT_MODEL
from gateway.core.errors import BackendUnavailableError, GatewayError, OverloadedError, shorten
from gateway.dialects.shared.bounds import Bound
from gateway.engines.systemone.client import KeyRefusedError, NoSuchRouteError
from gateway.jobs.replies import CheckedReply, check_reply
from gateway.strict_json import encode

T = TypeVar("T")

_PROBE = {"up": {"type": "noul", "instructions": "Is this a test?"}}
_REFUSED = (400, 413, 422)
_TRIES_BEFORE_PROBE = 3


class Server(Protocol):
    """A gateway in this process, or a client of another server. Both raise GatewayError."""

    address: str

    async def decide_json(self, body: bytes, low_priority: bool = False) -> dict[str, Any]: ...

    async def list_models(self) -> dict[str, Any]: ...


@runtime_checkable
class BulkServer(Protocol):
    """A gateway in this process."""

    async def decide_in_bulk(
        self, request: bytes, states: Sequence[Any]
    ) -> list[dict[str, Any] | None] | None: ...


class AccessDeniedError(GatewayError):
    """No request will work: a wrong key or address."""


class RunStoppedError(GatewayError):
    """Going on would give no answers, or answers from more than one model."""


class RejectedError(GatewayError):
    """The server read this request and won't answer it. The same again would get the same."""


class ServerFailedError(GatewayError):
    """The server fails on this request while it answers others. It is not the request's fault."""


class OutageError(GatewayError):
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
    """Safe to share between tasks. `on_wait` is told the reason for each pause, after `on_busy` for a 429."""

    def __init__(
        self,
        server: Server,
        *,
        low_priority: bool = True,
        retry_policy: RetryPolicy | None = None,
        on_wait: Callable[[str], None] = lambda reason: None,
        on_busy: Callable[[], None] = lambda: None,
    ) -> None:
        self._server = server
        self._low_priority = low_priority
        self._retry_policy = retry_policy or RetryPolicy()
        self._on_wait = on_wait
        self._on_busy = on_busy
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
        return await self._listed(model, "x_identity", dict)

    async def profile(self, model: str) -> dict[str, Any] | None:
        return await self._listed(model, "x_profile", dict)

    async def bounds(self, model: str) -> list[Bound]:
        bounds = []
        for bound in await self._listed(model, "x_bounds", list) or ():
            # Any server may have sent it.
            with suppress(ValidationError):
                bounds.append(Bound.model_validate(bound))
        return bounds

    async def _listed(self, model: str, field: str, kind: type[T]) -> T | None:
        backoff = _Backoff(self._retry_policy)
        while True:
            try:
                found = _card_in(await self._send(self._server.list_models()), model).get(field)
                return found if isinstance(found, kind) else None
            except _AttemptError as setback:
                await self._pause(backoff, setback)

    async def _attempt(self, body: Mapping[str, Any]) -> CheckedReply:
        started = time.monotonic()
        document = await self._send(self._server.decide_json(encode(body), self._low_priority))
        try:
            reply = check_reply(document, body, time.monotonic() - started)
        except ValueError as error:
            raise _AttemptError("failed", f"the server's reply is not valid: {error}") from None
        self._reached = True
        return reply

    async def _send(self, call: Awaitable[dict[str, Any]]) -> dict[str, Any]:
        address = self._server.address
        try:
            return await call
        except KeyRefusedError as error:
            raise AccessDeniedError(f"{address} wants another key in API_KEY: {error.detail}") from None
        except NoSuchRouteError as error:
            raise AccessDeniedError(
                f"{address} is no System One server for this request: {error.detail}"
            ) from None
        except GatewayError as error:
            if error.status in _REFUSED:
                raise RejectedError(error.message) from None
            is_silent = isinstance(error, BackendUnavailableError) and error.is_silent
            kind = "loading" if error.status == 503 and not is_silent else "failed"
            # Only another server's error has a detail, and that server may have asked for no wait.
            wait = error.asked_wait if error.detail else error.retry_after or 0.0
            raise _AttemptError(
                "busy" if isinstance(error, OverloadedError) else kind, error.detail or error.message, wait
            ) from None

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
        if setback.kind == "busy":
            self._on_busy()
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


def _card_in(listing: dict[str, Any], model: str) -> dict[str, Any]:
    """The whole listing, from a server that has one model and says nothing on its card."""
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
