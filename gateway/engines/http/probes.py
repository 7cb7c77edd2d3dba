"""The calls that probes make. They hold nothing of a caller's, so the backend's errors may be shown."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    ConfigurationError,
    GatewayError,
    shorten,
)
from gateway.engines.base import Call
from gateway.engines.http.client import Client, Reply

_GET_SECONDS = 10.0
# A server's first request may compile kernels, and any may wait in a queue.
_POST_SECONDS = 90.0


class Probes:
    def __init__(self, client: Client, session: str = "") -> None:
        self._client = client
        # One session, so that a router shows every probe the same replica.
        self.call = Call(session=session or "probe")

    async def get(self, path: str) -> Reply:
        async with asyncio.timeout(_GET_SECONDS):
            return await self._client.get(path, self.call)

    async def post(self, path: str, body: dict[str, Any]) -> Reply:
        async with asyncio.timeout(_POST_SECONDS):
            return await self._client.post(path, body, self.call)


@contextmanager
def failures_as_outages() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise BackendUnavailableError("The backend did not answer a probe in time.") from None
    except BackendError as fault:
        raise BackendUnavailableError(f"A probe failed. {fault}") from None


def accepted(reply: Reply, what: str) -> dict[str, Any]:
    if reply.status != 200:
        raise failure(reply, what)
    return reply.json()


def failure(reply: Reply, what: str) -> GatewayError:
    message = f"The backend answered {reply.status} to {what}. {shorten(reply.error(), 300)}".strip()
    return BackendUnavailableError(message) if is_passing(reply) else ConfigurationError(message)


def is_passing(reply: Reply) -> bool:
    """Whether it is a failure that another try may not meet."""
    return reply.status in (408, 429) or (reply.status >= 500 and reply.status != 501)


def require_key_accepted(reply: Reply) -> None:
    if reply.status in (401, 403):
        raise ConfigurationError(
            "The backend refused the gateway's key. Set SYSTEMONE_UPSTREAM_API_KEY, or the model's "
            "upstream_api_key in a config file, to the server's --api-key."
        )


def require_up(reply: Reply) -> None:
    if reply.status >= 500 or reply.status == 429:
        raise BackendUnavailableError(
            f"The backend answered {reply.status}. It may be down, or still loading."
        )
