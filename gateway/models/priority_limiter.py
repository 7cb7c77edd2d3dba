"""Paces admitted work into the backend, whose own queue is first come, first served."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence

from gateway.core.reads import Step, prompt_size

# A request has one slice at the backend at a time, so a small one waits behind a slice, not a request.
SLICE_READS = 64
_SLICE_TOKENS = 512 * 1024


def slices(steps: Sequence[Step], most_reads: int) -> Iterator[Sequence[Step]]:
    start = tokens = 0
    for index, step in enumerate(steps):
        size = prompt_size(step.prompt)
        if index > start and (index - start >= most_reads or tokens + size > _SLICE_TOKENS):
            yield steps[start:index]
            start, tokens = index, 0
        tokens += size
    yield steps[start:]


class PriorityLimiter:
    """First come, first served, except that low priority gets one slice at a time beside live traffic."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._inside = {False: 0, True: 0}
        self._waiting: dict[bool, deque[tuple[int, asyncio.Future[None]]]] = {False: deque(), True: deque()}

    @property
    def reads_inside(self) -> int:
        return self._inside[False] + self._inside[True]

    async def enter(self, reads: int, low_priority: bool) -> None:
        if not self._waiting[low_priority] and self._has_room(reads, low_priority):
            self._inside[low_priority] += reads
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting[low_priority].append((reads, turn))
        try:
            await turn
        except asyncio.CancelledError:
            self.leave(0 if turn.cancelled() else reads, low_priority)
            raise

    def leave(self, reads: int, low_priority: bool) -> None:
        self._inside[low_priority] -= reads
        for low, queue in self._waiting.items():
            while queue and (queue[0][1].cancelled() or self._has_room(queue[0][0], low)):
                size, turn = queue.popleft()
                if not turn.cancelled():
                    self._inside[low] += size
                    turn.set_result(None)

    def _has_room(self, reads: int, low_priority: bool) -> bool:
        if self.reads_inside + reads > self.capacity:
            return False
        if not low_priority:
            return True
        if self._waiting[False]:
            return False
        room = 0 if self._inside[False] else self.capacity // 4
        return not self._inside[True] or self._inside[True] + reads <= room
