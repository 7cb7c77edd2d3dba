"""How many requests to keep in flight."""

_QUICK_SECONDS = 5.0
_SLOW_SECONDS = 15.0


class AdaptiveConcurrency:
    """A GPU wants dozens at once, while on a CPU those would queue until they time out."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(min(2, most))
        self._cautious = False

    @property
    def limit(self) -> int:
        return int(self._limit)

    def answered(self, seconds: float) -> None:
        if seconds < _QUICK_SECONDS:
            # As in TCP: double each round until the first trouble, and then add one a round.
            self._limit = min(self._most, self._limit + (1 / self._limit if self._cautious else 1))
        elif seconds > _SLOW_SECONDS:
            self._cautious = True
            self._limit = max(1, self._limit - 1)

    def held_back(self) -> None:
        self._cautious = True
        self._limit = max(1, self._limit / 2)
