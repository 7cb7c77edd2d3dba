"""Requests to a System One server, with the retries that a long run needs.

CallError
    Refusal     the server read this request and won't answer it; the same again would get the same
    Fault       the server fails on this request while it answers others; not the request's fault
    Outage      the server answers nothing, and patience has run out
    Denied      no request will work: a wrong key or address
"""

import asyncio
import os
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import httpx
import orjson

from gateway.core.errors import GatewayError, shorten
from gateway.strict_json import encode

DEFAULT_MODEL = "jev-latest"

_PROBE = {"up": {"type": "noul", "instructions": "Is this a test?"}}
_REFUSED = (400, 413, 422)
_BUSY = (429, 529)
_TRIES_BEFORE_PROBE = 3
_LONGEST_RETRY_AFTER = 3600.0
# Hosted servers round each probability to two decimals.
_ROUNDING = 0.005


class ClientError(GatewayError):
    pass


class RejectedError(ClientError):
    def __init__(self, status: int, message: str) -> None:
        self.status = status
        super().__init__(message)


class ServerFailedError(ClientError):
    pass


class OutageError(ClientError):
    pass


class AccessDeniedError(ClientError):
    pass


@dataclass(frozen=True)
class Reply:
    model: str
    answers: dict[str, dict[str, Any]]  # checked; a skipped question has none
    skipped: tuple[str, ...]
    body: dict[str, Any]  # as it came, with `usage` and any extensions
    seconds: float  # of the attempt that succeeded


@dataclass(frozen=True)
class RetryPolicy:
    """In seconds. A server that says it is busy is waited for without limit."""

    outage: float = 600.0
    first_contact: float = 5.0  # before any answer, a failure more likely means a wrong address
    reply: float = 600.0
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
        http: httpx.AsyncClient,
        *,
        low_priority: bool = True,
        retry_policy: RetryPolicy | None = None,
        on_wait: Callable[[str], None] = lambda reason: None,
    ) -> None:
        self._http = http
        # Joining a path to the base for each request took a sixth of a batch's CPU.
        self._decide_url = http.build_request("POST", "/v1/systemone").url
        self._headers = {"Content-Type": "application/json"} | ({"X-Priority": "low"} if low_priority else {})
        self._retry_policy = retry_policy or RetryPolicy()
        self._timeout = httpx.Timeout(self._retry_policy.reply, connect=10.0)
        self._on_wait = on_wait
        self._reached = False

    async def ask(self, body: Mapping[str, Any]) -> Reply:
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

    async def identity(self) -> dict[str, Any] | None:
        """The gateway's `x_identity`, or None from a server that has none."""
        backoff = _Backoff(self._retry_policy)
        while True:
            try:
                response = await self._send("GET", "/v1/models", None)
            except _AttemptError as setback:
                await self._pause(backoff, setback)
                continue
            listing = _json(response) if response.is_success else None
            identity = listing.get("x_identity") if isinstance(listing, dict) else None
            return identity if isinstance(identity, dict) else None

    async def _attempt(self, body: Mapping[str, Any]) -> Reply:
        started = time.monotonic()
        response = await self._send("POST", self._decide_url, encode(body))
        if response.status_code in _REFUSED:
            raise RejectedError(response.status_code, _message(response))
        if not response.is_success:
            raise AccessDeniedError(
                f"{self._address} is no System One server for this request: {_status(response)}"
            )
        try:
            reply = _reply(_json(response), body, time.monotonic() - started)
        except ValueError as error:
            raise _AttemptError("failed", f"the server's reply is not valid: {error}") from None
        self._reached = True
        return reply

    async def _send(self, method: str, url: httpx.URL | str, content: bytes | None) -> httpx.Response:
        try:
            response = await self._http.request(
                method, url, content=content, headers=self._headers, timeout=self._timeout
            )
        except (httpx.UnsupportedProtocol, httpx.InvalidURL, httpx.LocalProtocolError):
            raise AccessDeniedError(f"can't send to {self._address}: check the URL and the key.") from None
        # The aiohttp transport lets some of its own errors through.
        except (httpx.RequestError, aiohttp.ClientError, OSError) as error:
            raise _AttemptError("failed", f"no reply ({_cause(error)})") from None
        status = response.status_code
        if status in (401, 403):
            raise AccessDeniedError(f"{self._address} wants another key in API_KEY: {_status(response)}")
        if status in _BUSY or status == 503:
            raise _AttemptError(
                "loading" if status == 503 else "busy", _status(response), _retry_after(response)
            )
        if status == 408 or (status >= 500 and status != 501):
            raise _AttemptError("failed", _status(response), _retry_after(response))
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
        limit = self._retry_policy.outage
        if not self._reached:
            limit = min(limit, self._retry_policy.first_contact)
        seconds = backoff.next_pause(setback, limit)
        if seconds is None:
            raise OutageError(f"gave up on {self._address} after {limit:g} s: {setback}")
        self._on_wait(str(setback))
        await asyncio.sleep(seconds)

    @property
    def _address(self) -> str:
        return str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")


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


def _cause(error: Exception) -> str:
    # aiohttp's own text for a refused connection is mostly the address of an SSL context.
    cause = getattr(error.__cause__, "os_error", error)
    if isinstance(cause, ConnectionError) and cause.errno:
        return os.strerror(cause.errno)
    return str(cause) or type(cause).__name__


def _json(response: httpx.Response) -> Any:
    try:
        return orjson.loads(response.content)
    except ValueError:
        return None


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("retry-after", "0")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0.0
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else 0.0


def _status(response: httpx.Response) -> str:
    return f"HTTP {response.status_code}, {_message(response)}"


def _message(response: httpx.Response) -> str:
    match _json(response):
        case {"error": {"message": str(message)}} | {"detail": {"message": str(message)}}:
            pass
        case {"detail": [{"loc": list(location), "msg": str(reason)}, *_]}:
            message = f"{'.'.join(map(str, location))}: {reason}"
        case {"detail": {"error_type": str(message)}} | {"detail": str(message)} | {"error": str(message)}:
            pass
        case _:
            message = response.reason_phrase or "no message"
    return shorten(message, 500)


def _reply(body: Any, request: Mapping[str, Any], seconds: float) -> Reply:
    """A 200 proves nothing: raises ValueError unless every question has a sound answer or was skipped."""
    if not isinstance(body, dict) or not isinstance(body.get("answers"), dict):
        raise ValueError("it is not JSON with `answers`")
    if not isinstance(body.get("model"), str):
        raise ValueError("it names no model")
    declared = body.get("x_skipped")
    answers, skipped = {}, []
    for key, question in request["questions"].items():
        answer = body["answers"].get(key)
        # vLLM's example gateway marks a skipped question with null.
        if answer is None and (
            key in body["answers"] or (isinstance(declared, list | dict) and key in declared)
        ):
            skipped.append(key)
        elif isinstance(answer, dict) and _is_sound(answer, question):
            answers[key] = answer
        else:
            raise ValueError(f"the answer to {shorten(key)!r} is missing or doesn't fit its question")
    return Reply(body["model"], answers, tuple(skipped), body, seconds)


def _is_sound(answer: dict[str, Any], question: Mapping[str, Any]) -> bool:
    kind = question.get("type")
    if answer.get("type", kind) != kind:
        return False
    if kind == "noul":
        return _within(answer.get("noul"), 1)
    if kind not in ("choice", "score"):
        return True
    criteria, given = question.get("criteria"), answer.get("probabilities")
    if not isinstance(criteria, dict | list) or not isinstance(given, dict):
        return False
    outcomes = {str(name) for name in (criteria if kind == "choice" else range(len(criteria)))}
    if given.keys() != outcomes or not all(_within(p, 1) for p in given.values()):
        return False
    if abs(sum(given.values()) - 1) > min(0.5, 0.01 + _ROUNDING * len(given)):
        return False
    if not _within(answer.get("confidence", 0), 1):
        return False
    if kind == "choice":
        return isinstance(answer.get("choice"), str) and answer["choice"] in outcomes
    return _within(answer.get("score"), len(criteria) - 1)


def _within(value: Any, most: float) -> bool:
    return type(value) in (int, float) and -1e-6 <= value <= most + 1e-6
