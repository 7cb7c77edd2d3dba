"""Works on several rows at once, so that the model's batches are full."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

DEFAULT_CONCURRENCY = 8


async def in_lanes(work: Callable[[T], Awaitable[R]], items: Sequence[T], lanes: int) -> list[R]:
    """Results in the items' order. The first error stops the rest."""
    results: dict[int, R] = {}
    waiting = enumerate(items)

    async def lane() -> None:
        for index, item in waiting:
            results[index] = await work(item)
            # Work that is all cached never yields, and Ctrl-C would wait for the end.
            await asyncio.sleep(0)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(lanes, len(items))):
                group.create_task(lane())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[index] for index in range(len(items))]
