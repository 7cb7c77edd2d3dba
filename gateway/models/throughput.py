"""How fast a backend works.

One that batches is far faster when it is full than when it has one request. So its rate is measured only while
requests are waiting for it.
"""

import math
from collections import deque
from itertools import pairwise

# Both are shares of the time that a request has. Once half of the requests have waited this long, there is a queue.
_QUEUED = 0.1
# Work that is handed in within this counts as handed in together.
_TICK = 0.01
# A pause that is so many times as long as any other is a stall, and not the backend's pace.
_STALL = 4


class Throughput:
    def __init__(self) -> None:
        # Work a second. None while there is no queue.
        self.rate: float | None = None
        self.least_latency = math.inf
        self._queued_since = math.inf
        # When each tick began, and the work that was handed in during it.
        self._ticks: deque[list[float]] = deque(maxlen=round(1 / _TICK))

    def note(self, now: float, work: float, latency: float, timeout: float) -> float | None:
        """If this begins a tick, returns how long that lasts. It is worth measuring again then."""
        self.least_latency = min(self.least_latency, latency)
        if self._ticks and now - self._ticks[-1][0] < _TICK * timeout:
            self._ticks[-1][1] += work
            return None
        self._ticks.append([now, work])
        return _TICK * timeout

    def measure(self, now: float, waiting_since: float, timeout: float) -> None:
        """Takes the arrival of a typical request that is still unanswered."""
        if now - waiting_since < _QUEUED * timeout:
            self.end_queue()
            return
        self._queued_since = max(min(self._queued_since, waiting_since), now - timeout)
        ticks = [tick for tick in self._ticks if tick[0] >= self._queued_since]
        # A backend that batches hands in a step's work at its end, so a tick's work took the time before it.
        spans = sorted((end - start, work) for (start, _), (end, work) in pairwise(ticks))
        if len(spans) > 1 and spans[-1][0] > _STALL * spans[-2][0]:
            spans.pop()
        if (seconds := sum(span for span, _ in spans)) >= _QUEUED * timeout:
            self.rate = sum(work for _, work in spans) / seconds

    def end_queue(self) -> None:
        self.rate, self._queued_since = None, math.inf
