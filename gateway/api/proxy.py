"""Passes plain chat to a backend, and its reply back as it comes."""

import asyncio
from typing import Protocol

import httpx

from gateway.core.errors import BackendError, BackendUnavailableError, DeadlineExceededError
from gateway.engines.base import Call, Relay

# The backend's verdicts on the caller's own body. Any other failure is the backend's.
_PASSED_ON = (200, 400, 413, 422)


class Sink(Protocol):
    async def begin(self, status: int, streamed: bool) -> None: ...

    async def write(self, chunk: bytes) -> None: ...


async def stream(engine: Relay, body: bytes, call: Call, sink: Sink, idle_seconds: float) -> None:
    try:
        async with asyncio.timeout(idle_seconds) as deadline:
            response = await engine.relay(body, call)
            try:
                if response.status_code in (429, 503):
                    raise BackendUnavailableError("The backend is busy or still loading. Try again shortly.")
                if response.status_code not in _PASSED_ON:
                    raise BackendError(f"The backend answered with status {response.status_code}.")
                streamed = response.headers.get("content-type", "").startswith("text/event-stream")
                if not streamed:
                    await response.aread()
                await sink.begin(response.status_code, streamed)
                async for chunk in response.aiter_bytes():
                    await sink.write(chunk)
                    deadline.reschedule(asyncio.get_running_loop().time() + idle_seconds)
            finally:
                await response.aclose()
    except TimeoutError:
        raise DeadlineExceededError(f"The backend sent nothing for {idle_seconds:g} s.") from None
    except httpx.HTTPError:
        raise BackendError("The backend's reply broke off.") from None
