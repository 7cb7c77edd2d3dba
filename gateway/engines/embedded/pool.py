"""Keys and values for every token in the prefix tree, and the view of them that one forward gets."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_GROWTH_STEP = 512


class AbandonedError(Exception):
    """Nobody waits for this forward any more."""


class Pool:
    def __init__(self) -> None:
        # For each layer, keys and values of shape (1, heads, slots, head size), made when first written.
        self._layers: dict[int, list[Tensor]] = {}
        self.slots = 0

    @property
    def bytes_per_token(self) -> int:
        return sum(part[:, :, :1].nbytes for parts in self._layers.values() for part in parts)

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for parts in self._layers.values() for part in parts)

    def reserve(self, slots: int, capacity: int) -> None:
        """Doubles up to `capacity`. Past it, where only work in progress goes, it grows in small steps."""
        if slots <= self.slots:
            return
        self.slots = min(2 * slots, capacity) if slots <= capacity else slots + _GROWTH_STEP
        for parts in self._layers.values():
            for index, part in enumerate(parts):
                parts[index] = self._like(part)
                parts[index][:, :, : part.shape[2]] = part

    def keep(self, slots: list[int]) -> None:
        """Moves these slots to the front, in order, and frees the rest."""
        self.slots = len(slots)
        if not slots:
            self._layers.clear()
        for parts in self._layers.values():
            order = torch.tensor(slots, device=parts[0].device)
            parts[:] = [part.index_select(2, order) for part in parts]

    def exchange(self, layer: int, fresh: tuple[Tensor, Tensor], write: Tensor, read: Tensor) -> list[Tensor]:
        if layer not in self._layers:
            self._layers[layer] = [self._like(part) for part in fresh]
        return [
            stored.index_copy_(2, write, part).index_select(2, read)
            for stored, part in zip(self._layers[layer], fresh, strict=True)
        ]

    def _like(self, part: Tensor) -> Tensor:
        return part.new_empty(1, part.shape[1], self.slots, part.shape[3])


class PoolView:
    """Stands in for a transformers cache. A model that asks more of it fails the start-up check."""

    is_compileable = False

    def __init__(self, pool: Pool, write: Tensor, read: Tensor, wanted: Callable[[], bool]) -> None:
        self._pool = pool
        self._write = write
        self._read = read
        self._wanted = wanted

    def update(self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any) -> list[Tensor]:
        # A forward can take many seconds on a CPU, and each layer is a chance to stop it.
        if not self._wanted():
            raise AbandonedError
        kept = len(self._write)
        if kept == keys.shape[2]:
            return self._pool.exchange(layer, (keys, values), self._write, self._read)
        # The tokens that have no slot are canvases, which only this forward sees.
        stored = self._pool.exchange(layer, (keys[:, :, :kept], values[:, :, :kept]), self._write, self._read)
        return [
            torch.cat((part, fresh[:, :, kept:]), 2)
            for part, fresh in zip(stored, (keys, values), strict=True)
        ]
