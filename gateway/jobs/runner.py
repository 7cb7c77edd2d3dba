"""The one runner of rows: many in flight, handed on in input order and in bounded memory."""

import asyncio
import gc
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# How far the run may get ahead of a slow row, beyond those in flight.
_WINDOW = 1024
# Long rows are bounded by their size, those in flight included.
_WINDOW_CHARACTERS = 8 << 20
COMMIT_SECONDS = 1.0
_COMMIT_CHARACTERS = 1 << 20
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_garbage_rarely() -> None:
    """Rows make millions of small objects, and the collector would go through all that is loaded again and again."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


async def in_order(
    rows: AsyncIterator[T],
    work: Callable[[T], Coroutine[Any, Any, R] | R],
    commit: Callable[[list[R]], Awaitable[None]],
    at_once: Callable[[], int],
    size_of: Callable[[T], int] = lambda row: 0,
    *,
    commit_seconds: float = COMMIT_SECONDS,
) -> None:
    """`work` may give a result that is ready, which then costs no task. An error stops the run in its turn."""
    loop, waiting = asyncio.get_running_loop(), ((row,) async for row in rows)
    queue: deque[tuple[asyncio.Future[R], int]] = deque()
    running: set[asyncio.Future[R]] = set()
    wake = asyncio.Event()
    ready: list[R] = []
    held = ready_size = 0
    due = 0.0

    def start(row: T) -> asyncio.Future[R]:
        if isinstance(result := work(row), Coroutine):
            running.add(task := asyncio.create_task(result))
            task.add_done_callback(finished)
            return task
        done = loop.create_future()
        done.set_result(result)
        return done

    def finished(task: asyncio.Future[R]) -> None:
        running.discard(task)
        wake.set()

    try:
        upcoming = await anext(waiting, None)
        while upcoming or queue or ready:
            wake.clear()
            limit = at_once()
            while (
                upcoming
                and len(running) < limit
                and len(queue) < _WINDOW + limit
                and held < _WINDOW_CHARACTERS
            ):
                queue.append((start(*upcoming), size := size_of(*upcoming)))
                held += size
                upcoming = await anext(waiting, None)

            while queue and queue[0][0].done():
                head, size = queue.popleft()
                ready.append(head.result())
                held, ready_size = held - size, ready_size + size
                wake.set()

            last = not (upcoming or queue)
            if ready and (last or ready_size >= _COMMIT_CHARACTERS or time.monotonic() >= due):
                await commit(ready)
                ready, ready_size, due = [], 0, time.monotonic() + commit_seconds
            elif not wake.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(due - time.monotonic() if ready else None):
                        await wake.wait()
    finally:
        for task, _ in queue:
            task.cancel()
        await asyncio.gather(*(task for task, _ in queue), return_exceptions=True)


async def ahead(
    items: Iterable[T], work: Callable[[T], Coroutine[Any, Any, R]], count: int
) -> AsyncGenerator[R]:
    """Results in order, with so many more under way."""
    tasks: deque[asyncio.Task[R]] = deque()
    try:
        for item in items:
            tasks.append(asyncio.create_task(work(item)))
            if len(tasks) > count:
                yield await tasks.popleft()
        while tasks:
            yield await tasks.popleft()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def chunks(items: Iterable[T], size_of: Callable[[T], int], count: int, size: int) -> Iterator[list[T]]:
    """Each ends with the item that brings it to `count` items, or to `size`."""
    chunk, filled = [], 0
    for item in items:
        chunk.append(item)
        if (filled := filled + size_of(item)) >= size or len(chunk) == count:
            yield chunk
            chunk, filled = [], 0
    if chunk:
        yield chunk


async def run_all(
    rows: Iterable[T], work: Callable[[T], Coroutine[Any, Any, R]], at_once: Callable[[], int]
) -> list[R]:
    results: list[R] = []

    async def keep(done: list[R]) -> None:
        results.extend(done)

    async def each() -> AsyncIterator[T]:
        for row in rows:
            yield row

    await in_order(each(), work, keep, at_once)
    return results
