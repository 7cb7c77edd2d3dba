"""How many requests to keep in flight."""

import math
import time
from collections.abc import Callable

_QUICK_SECONDS = 5.0
_SLOW_SECONDS = 15.0
# After a full server, one more request is allowed every so many seconds. Refusals within the second count as one.
_SECONDS_A_REQUEST, _ONE_CROWD_SECONDS = 10.0, 1.0


class AdaptiveConcurrency:
    """A GPU wants dozens at once, while on a CPU those would queue until they time out."""

    def __init__(self, most: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._most = most
        self._limit = float(min(2, most))
        self._cautious = False
        self._clock = clock
        self._share, self._full_at = 0.0, -math.inf

    @property
    def limit(self) -> int:
        return int(self._limit)

    def answered(self, seconds: float) -> None:
        if seconds < _QUICK_SECONDS:
            # As in TCP: double each round until the first trouble, and then add one a round.
            share = self._share + (self._clock() - self._full_at) / _SECONDS_A_REQUEST
            self._limit = min(self._most, share, self._limit + (1 / self._limit if self._cautious else 1))
        elif seconds > _SLOW_SECONDS:
            self._cautious = True
            self._limit = max(1, self._limit - 1)

    def leave_room(self) -> None:
        """The server is full. Many callers that each came back within a few rounds would keep it so."""
        if (now := self._clock()) > self._full_at + _ONE_CROWD_SECONDS:
            self._share, self._full_at = max(1, self._limit / 2), now

    def held_back(self) -> None:
        self._cautious = True
        self._limit = max(1, self._limit / 2)
