"""HTTP to a System One server, for a model that is served and for a command's --url. Faults are raised by kind."""

import asyncio
from collections.abc import Mapping
from http.client import responses
from typing import Any

import httpx

from gateway.config.settings import MEBIBYTE, Settings
from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    ConfigurationError,
    DeadlineExceededError,
    GatewayError,
    OverloadedError,
    shorten,
)
from gateway.engines.base import Call
from gateway.engines.errors import CallFailedError
from gateway.engines.http.client import Client, Reply
from gateway.system_one import retry_after

_REPLY_BYTES = 64 * MEBIBYTE
_LONGEST_SECONDS = 600.0
_DETAIL_CHARACTERS = 500


class KeyRefusedError(ConfigurationError):
    pass


class NoSuchRouteError(ConfigurationError):
    pass


class RefusedError(GatewayError):
    """The server blames the request. Its message is the server's own."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(_message(reply))
        self.status = reply.status
        self.body = reply.json()


class SystemOneClient:
    def __init__(
        self,
        settings: Settings,
        headers: Mapping[str, str] | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self.address = settings.upstream or ""
        self._http = Client(settings, transport, headers)

    async def decide(self, body: bytes | dict[str, Any], call: Call) -> dict[str, Any]:
        """Empty if the reply is no JSON object."""
        return _document(await self._http.post("/v1/systemone", body, call, _REPLY_BYTES))

    async def decide_json(self, body: bytes, low_priority: bool = False) -> dict[str, Any]:
        """For a caller with no deadline of its own."""
        try:
            async with asyncio.timeout(_LONGEST_SECONDS):
                return await self.decide(body, Call(low_priority=low_priority))
        except TimeoutError:
            raise DeadlineExceededError(f"no reply within {_LONGEST_SECONDS:g} s") from None

    async def list_models(self) -> dict[str, Any]:
        """Empty where the server has no listing."""
        try:
            return _document(await self._http.get("/v1/models", Call()))
        except (NoSuchRouteError, RefusedError):
            return {}

    async def close(self) -> None:
        await self._http.close()


def _document(reply: Reply) -> dict[str, Any]:
    if reply.status == 200:
        return reply.json()
    if reply.status in (400, 413, 422):
        raise RefusedError(reply)
    error = _fault(reply.status, retry_after(reply.headers))
    error.detail = f"HTTP {reply.status}, {_message(reply)}"
    raise error


def _fault(status: int, wait: float) -> GatewayError:
    if status in (401, 402, 403):
        return KeyRefusedError(
            f"The backend refuses the gateway's key, with status {status}. Check upstream_api_key."
        )
    # A redirect is never followed: states go only where the operator said.
    if status in (404, 405, 501) or 300 <= status < 400:
        return NoSuchRouteError(f"The backend answers /v1/systemone with status {status}.")
    if status in (429, 529):
        return busy(wait or 1.0, asked_wait=wait)
    if status in (408, 504):
        return DeadlineExceededError("The backend gave up on this request.")
    if status != 503:
        return BackendError(f"The backend answered with status {status}.")
    error = (BackendUnavailableError if wait else CallFailedError)("The backend answered with status 503.")
    error.asked_wait = wait
    return error


def busy(seconds: float, asked_wait: float = 0.0) -> OverloadedError:
    error = OverloadedError(
        "The backend is overloaded, or its rate limit is reached. Try again later.", seconds
    )
    error.asked_wait = asked_wait
    return error


def _message(reply: Reply) -> str:
    match reply.json():
        case {"error": {"message": str(message)}} | {"detail": {"message": str(message)}}:
            pass
        case {"detail": [{"loc": list(location), "msg": str(reason)}, *_]}:
            message = f"{'.'.join(map(str, location))}: {reason}"
        case {"detail": {"error_type": str(message)}} | {"detail": str(message)} | {"error": str(message)}:
            pass
        case {"message": str(message)}:
            pass
        case _:
            message = responses.get(reply.status, "no message")
    return shorten(message, _DETAIL_CHARACTERS)
