"""A bounded memo for work that depends only on a question."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Two generations, bounded by weight, roughly in bytes. What the newer one doesn't use dies with the older.

    Unlike an LRU, a hit changes nothing, so it is one dictionary look-up and threads need no lock.
    """

    def __init__(self, capacity: int) -> None:
        self._half = capacity // 2
        self._weight = 0
        self._newer: dict[Hashable, tuple[Any, int]] = {}
        self._older: dict[Hashable, tuple[Any, int]] = {}

    def get(self, key: Hashable, make: Callable[[], tuple[T, int]]) -> T:
        """`make` returns the value and its weight."""
        entry = self._newer.get(key)
        if entry is None:
            entry = self._older.get(key) or make()
            if entry[1] <= self._half // 2:
                if self._weight + entry[1] > self._half:
                    self._older, self._newer, self._weight = self._newer, {}, 0
                self._newer[key] = entry
                self._weight += entry[1]
        value: T = entry[0]
        return value
