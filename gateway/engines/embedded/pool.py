"""Keys and values for every token in the prefix tree."""

from collections.abc import Sequence

import torch
from torch import Tensor

_GROWTH_STEP = 512


class Pool:
    def __init__(self) -> None:
        # For each layer, keys and values of shape (slots, heads, head size), made when first asked for.
        self._layers: dict[int, list[Tensor]] = {}
        self.slots = 0

    @property
    def bytes_per_token(self) -> int:
        return sum(part[:1].nbytes for parts in self._layers.values() for part in parts)

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for parts in self._layers.values() for part in parts)

    def layer(self, index: int, like: Sequence[Tensor]) -> list[Tensor]:
        """Its keys and its values. `like` holds those of any number of tokens."""
        if index not in self._layers:
            self._layers[index] = [self._like(part) for part in like]
        return self._layers[index]

    def reserve(self, slots: int, capacity: int) -> None:
        """Doubles up to `capacity`. Past it, where only work in progress goes, it grows in small steps."""
        if slots <= self.slots:
            return
        self.slots = min(2 * slots, capacity) if slots <= capacity else slots + _GROWTH_STEP
        for parts in self._layers.values():
            for index, part in enumerate(parts):
                parts[index] = self._like(part)
                parts[index][: len(part)] = part

    def keep(self, slots: list[int]) -> None:
        """Moves these slots to the front, in order, and frees the rest."""
        self.slots = len(slots)
        if not slots:
            self._layers.clear()
        for parts in self._layers.values():
            order = torch.tensor(slots, device=parts[0].device)
            parts[:] = [part.index_select(0, order) for part in parts]

    def _like(self, part: Tensor) -> Tensor:
        return part.new_empty(self.slots, *part.shape[1:])
