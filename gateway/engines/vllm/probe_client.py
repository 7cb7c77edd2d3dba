"""The calls that probes make. They hold nothing of a caller's, so the backend's errors may be shown."""

import asyncio
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    ConfigurationError,
    GatewayError,
    shorten,
)
from gateway.engines.base import Call
from gateway.engines.http.client import Client, Reply
from gateway.engines.vllm import replies
from gateway.engines.vllm.wire import COMPLETIONS, Body

_GET_SECONDS = 10.0
# A server's first request may compile kernels, and any may wait in a queue.
_POST_SECONDS = 90.0


class ProbeClient:
    def __init__(self, client: Client, session: str) -> None:
        self._client = client
        # One session, so that a router shows every probe the same replica.
        self.call = Call(session=session or "probe")
        self.marks: set[Hashable] = set()

    async def get(self, path: str) -> Reply:
        async with asyncio.timeout(_GET_SECONDS):
            return await self._client.get(path, self.call)

    async def post(self, path: str, body: Body) -> Reply:
        async with asyncio.timeout(_POST_SECONDS):
            return await self._client.post(path, body, self.call)

    async def complete(self, body: Body) -> Reply:
        reply = await self.post(COMPLETIONS, body)
        if reply.status == 200 and (mark := replies.mark(reply.json())):
            self.marks.add(mark)
        return reply


@contextmanager
def failures_as_outages() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise BackendUnavailableError("The backend did not answer a probe in time.") from None
    except BackendError as fault:
        raise BackendUnavailableError(f"A probe failed. {fault}") from None


def accepted(reply: Reply, what: str) -> Body:
    if reply.status != 200:
        raise failure(reply, what)
    return reply.json()


def failure(reply: Reply, what: str) -> GatewayError:
    message = f"The backend answered {reply.status} to {what}. {shorten(reply.error(), 300)}".strip()
    passing = reply.status in (408, 429) or (reply.status >= 500 and reply.status != 501)
    return BackendUnavailableError(message) if passing else ConfigurationError(message)
