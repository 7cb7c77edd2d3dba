"""A bounded memo for work that depends only on a question."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

T = TypeVar("T")


class Memo:
    """Bounded by weight, roughly in bytes. Large requests are prepared in threads, hence the lock."""

    def __init__(self, capacity: int) -> None:
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(capacity, lambda entry: entry[1])
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], tuple[T, int]]) -> T:
        """`make` returns the value and its weight."""
        with self._lock:
            entry = self._entries.get(key)
        if entry is None:
            entry = make()
            if entry[1] <= self._entries.maxsize // 4:
                with self._lock:
                    self._entries[key] = entry
        value: T = entry[0]
        return value
