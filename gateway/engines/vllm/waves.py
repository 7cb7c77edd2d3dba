"""Fits a round into vLLM's own queue limit, which counts every prompt and may be smaller than the round."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from gateway.concurrency import bounded_gather
from gateway.core.errors import OverloadedError

T = TypeVar("T")

# vLLM takes a moment to drop the prompts that it had admitted of a call that it then refused.
_PAUSE_SECONDS = 0.05


async def in_waves(
    send: Callable[[T], Awaitable[None]],
    calls: Sequence[T],
    width: int,
    size: Callable[[T], int] = lambda _: 1,
    split: Callable[[T, int], Sequence[T]] = lambda call, _: [call],
) -> None:
    """Sends all the calls, and after a refusal half as many prompts at a time.

    `size` counts a call's prompts, and `split` cuts one into calls of at most so many. The server is
    overloaded only if it refuses one prompt by itself.
    """
    limit = sum(map(size, calls))
    waiting = deque(calls)
    while waiting:
        wave, room = [], limit
        while waiting and size(waiting[0]) <= room:
            room -= size(waiting[0])
            wave.append(waiting.popleft())
        sent = limit - room
        if refused := await _refused(send, wave, width, final=sent == 1):
            limit = sent // 2
            waiting = deque(part for call in (*refused, *waiting) for part in split(call, limit))
            await asyncio.sleep(_PAUSE_SECONDS)


async def _refused(send: Callable[[T], Awaitable[None]], wave: list[T], width: int, final: bool) -> list[T]:
    refused = []

    async def attempt(call: T) -> None:
        try:
            await send(call)
        except OverloadedError:
            if final:
                raise
            refused.append(call)

    await bounded_gather(attempt, wave, width)
    return refused
