"""Runs calls side by side, so that one failure or a cancellation ends them all."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


async def bounded_gather(work: Callable[[T], Awaitable[None]], items: Sequence[T], width: int) -> None:
    if len(items) <= 1:
        # The usual round is one call, which needs no task.
        for item in items:
            await work(item)
        return
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(width, len(items))):
                group.create_task(worker())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
