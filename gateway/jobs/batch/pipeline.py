"""Many rows in flight, handed on in input order and in bounded memory."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import suppress
from typing import Any

from gateway.adaptive_concurrency import AdaptiveConcurrency
from gateway.data import Row
from gateway.jobs.batch.formats import Record

# How far the run may get ahead of a slow row, beyond those in flight.
_WINDOW = 1024
# Long rows are bounded by their size, those in flight included.
_WINDOW_CHARACTERS = 8 << 20
_COMMIT_SECONDS = 1.0
_COMMIT_BYTES = 1 << 20


async def in_order(
    items: Iterator[Row | Record],
    answer: Callable[[Row], Coroutine[Any, Any, Record]],
    commit: Callable[[list[Record]], Awaitable[None]],
    concurrency: AdaptiveConcurrency,
) -> None:
    """A Row is answered, and a Record passes through as it is."""
    queue: deque[asyncio.Task[Record] | Record] = deque()
    sizes: deque[int] = deque()
    held = 0
    running: set[asyncio.Task[Record]] = set()
    wake = asyncio.Event()
    ready: list[Record] = []
    ready_bytes = 0
    due = 0.0

    def finished(task: asyncio.Task[Record]) -> None:
        running.discard(task)
        wake.set()

    try:
        item = next(items, None)
        while item is not None or queue or ready:
            wake.clear()
            while (
                item is not None
                and len(running) < concurrency.limit
                and len(queue) < _WINDOW + concurrency.limit
                and held < _WINDOW_CHARACTERS
            ):
                sizes.append(item.size if isinstance(item, Row) else len(item.data))
                held += sizes[-1]
                if isinstance(item, Row):
                    task = asyncio.create_task(answer(item))
                    task.add_done_callback(finished)
                    running.add(task)
                    queue.append(task)
                else:
                    queue.append(item)
                item = next(items, None)

            while queue and (isinstance(queue[0], Record) or queue[0].done()):
                head = queue.popleft()
                held -= sizes.popleft()
                ready.append(head if isinstance(head, Record) else head.result())
                ready_bytes += len(ready[-1].data)
                wake.set()

            last = item is None and not queue
            if ready and (last or ready_bytes >= _COMMIT_BYTES or time.monotonic() >= due):
                await commit(ready)
                ready, ready_bytes, due = [], 0, time.monotonic() + _COMMIT_SECONDS
            elif not wake.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(due - time.monotonic() if ready else None):
                        await wake.wait()
    finally:
        tasks = [entry for entry in queue if not isinstance(entry, Record)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
