"""Ways to run work side by side, off the event loop, or on another one."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Few, because each may hold a whole body and they all compete with the loop for the interpreter.
_POOL = ThreadPoolExecutor(2, "large-input")


async def bounded_gather(work: Callable[[T], Awaitable[R]], items: Sequence[T], limit: int) -> list[R]:
    """Results in the items' order, with at most `limit` at work. The first error stops the rest."""
    if len(items) <= 1:
        # The usual round of reads is one call, which needs no task.
        return [await work(item) for item in items]
    results: dict[int, R] = {}
    waiting = enumerate(items)

    async def worker() -> None:
        for index, item in waiting:
            results[index] = await work(item)
            # Work that is all cached never yields, and Ctrl-C would wait for the end.
            await asyncio.sleep(0)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(limit, len(items))):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[index] for index in range(len(items))]


async def compute(work: Callable[[], T], *, heavy: bool) -> T:
    """Work on a large input goes to a thread."""
    if heavy:
        return await asyncio.get_running_loop().run_in_executor(_POOL, work)
    return work()


async def run_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Connections and locks belong to the loop that made them. Cancelling this cancels the work."""
    if loop is asyncio.get_running_loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))
