"""The time that a request has for its answer, whatever it waits for."""

import asyncio
from collections.abc import Callable
from time import monotonic
from types import TracebackType
from typing import TypeVar

from gateway.concurrency import compute
from gateway.core.errors import DeadlineExceededError

T = TypeVar("T")

SLOW_BACKEND = "The backend is slow or stalled."
SLOW_HEAD = "The gateway's own encoder had not finished. Send a shorter state, or try again."
_SLOW_PARSING = "The gateway was still reading this request, or other large ones. Send less, or try again."


class Deadline:
    """Cancels its block once `seconds` have passed since `received`, a `monotonic` time, or else since now."""

    __slots__ = ("_cause", "_left", "_seconds", "_timeout")

    def __init__(self, seconds: float, received: float | None = None, cause: str = SLOW_BACKEND) -> None:
        self._seconds = seconds
        self._left = seconds if received is None else received + seconds - monotonic()
        self._cause = cause

    async def __aenter__(self) -> None:
        if self._left <= 0:
            raise self._exceeded()
        self._timeout = asyncio.timeout(self._left)
        await self._timeout.__aenter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            await self._timeout.__aexit__(kind, error, trace)
        except TimeoutError:
            raise self._exceeded() from None

    def _exceeded(self) -> DeadlineExceededError:
        return DeadlineExceededError(f"No answer within the deadline of {self._seconds:g} s. {self._cause}")


async def parse_within(
    seconds: float, received: float, work: Callable[[], T], *, heavy: bool, size: int
) -> T:
    """Light work waits for nothing, and is spared the timer."""
    if not heavy:
        return work()
    async with Deadline(seconds, received, _SLOW_PARSING):
        return await compute(work, heavy=True, size=size)
