"""Paces a batch's states into a model, so that single requests keep their room and their turn."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable, Iterable

from gateway.adaptive_concurrency import AdaptiveConcurrency
from gateway.config.settings import ModelLimits
from gateway.core.errors import OverloadedError
from gateway.models.priority_limiter import SLICE_READS

_USUAL_TIMEOUT: float = ModelLimits.model_fields["timeout"].default
# Of the timeout. A longer pause is the caller's to make.
_LONGEST_PAUSE = 0.05


class FanOut:
    """A batch always has one state at work, as a single request would. More join it while there is room."""

    def __init__(
        self, decide: Callable[[int], Awaitable[int]], has_room: Callable[[], bool], timeout: float
    ) -> None:
        """`decide` takes a state's position, and returns how many reads the state took."""
        self._decide = decide
        self._has_room = has_room
        # A queue that is short by the usual deadline would make others miss a tighter one.
        self._urgency = max(1.0, _USUAL_TIMEOUT / timeout)
        self._concurrency = AdaptiveConcurrency(SLICE_READS)
        self._longest_pause = _LONGEST_PAUSE * timeout
        self._least_seconds = math.inf
        self._most_reads = 1
        self._waiting: deque[int] = deque()

    async def run(self, positions: Iterable[int]) -> None:
        """The first error stops the rest, and so does cancelling this."""
        self._waiting.extend(positions)
        running: set[asyncio.Task[None]] = set()
        try:
            while self._waiting or running:
                while self._waiting and (not running or (len(running) < self._width and self._has_room())):
                    running.add(asyncio.create_task(self._attempt(self._waiting.popleft())))
                    # It takes its place before the next one looks for room, and other requests get a turn.
                    await asyncio.sleep(0)
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
                    running.remove(task)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    @property
    def _width(self) -> int:
        """Like any request, a batch has about one slice of reads at the backend."""
        return min(self._concurrency.limit, max(1, SLICE_READS // self._most_reads))

    async def _attempt(self, position: int) -> None:
        clock = asyncio.get_running_loop().time
        started, is_alone = clock(), self._width == 1
        try:
            reads = await self._decide(position)
        except OverloadedError as error:
            if is_alone or (pause := error.retry_after or 0.0) > self._longest_pause:
                raise
            # The batch's own states may be what filled the backend.
            self._concurrency.held_back()
            await asyncio.sleep(pause)
            self._waiting.appendleft(position)
        else:
            seconds = clock() - started
            self._least_seconds = min(self._least_seconds, seconds)
            self._most_reads = max(self._most_reads, reads)
            # Only the time in a queue counts. A backend that is slow without being full gains from more at once.
            self._concurrency.answered((seconds - self._least_seconds) * self._urgency)
