"""Ways to run work side by side, off the event loop, or on another one."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Few threads, because each may hold a whole body and they all compete with the loop for the interpreter.
_LARGE_POOL = ThreadPoolExecutor(2, "large-input")
# Work on up to this many characters has threads of its own, so that it never waits behind megabytes.
SMALL_SIZE = 256 * 1024
_SMALL_POOL = ThreadPoolExecutor(2, "small-input")


class _ThreadState(threading.local):
    cancelled: threading.Event | None = None


_thread = _ThreadState()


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


async def compute(work: Callable[[], T], *, heavy: bool, size: int = 0, threads: Executor | None = None) -> T:
    """Heavy work goes to a thread, as does any that brings `threads`. `size` is its input's, in characters.

    Cancelling this drops work that has not begun, and stops the rest at its next `stop_if_cancelled`.
    """
    if not heavy and threads is None:
        return work()
    if size > SMALL_SIZE:
        threads = _LARGE_POOL
    pool, cancelled = threads or _SMALL_POOL, threading.Event()
    try:
        return await asyncio.get_running_loop().run_in_executor(pool, _run_cancellable, work, cancelled)
    finally:
        cancelled.set()


def stop_if_cancelled() -> None:
    """For the long loops that run under `compute`. Anywhere else it does nothing."""
    if (cancelled := _thread.cancelled) is not None and cancelled.is_set():
        raise asyncio.CancelledError


def _run_cancellable(work: Callable[[], T], cancelled: threading.Event) -> T:
    _thread.cancelled = cancelled
    try:
        return work()
    finally:
        _thread.cancelled = None


async def run_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Connections and locks belong to the loop that made them. Cancelling this cancels the work."""
    if loop is asyncio.get_running_loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))
