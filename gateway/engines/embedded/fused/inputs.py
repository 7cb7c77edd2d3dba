"""One forward's inputs, padded, in memory that stays where it is so that a CUDA graph can read it."""

import math
from array import array
from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from gateway.engines.embedded.layout import Layout
from gateway.engines.embedded.network import Network

# Attention works on this many queries and columns at a time, and skips the pairs of blocks with nothing to see.
BLOCK = 64
# As a slot it is never written, and as a viewpoint it sees nothing.
PADDING = -1


class Inputs:
    """It starts as all padding. `load` overwrites all of it, so no forward sees anything of the last."""

    def __init__(self, network: Network, most_tokens: int, layers: int) -> None:
        self._network = network
        lengths = [most_tokens] * 4 + [math.ceil(most_tokens / BLOCK) + 1, 1 + 2 * layers]
        self._blank = array("q")
        for length, value in zip(lengths, (0, 0, PADDING, PADDING, 0, 0), strict=True):
            self._blank.fromlist([value] * length)
        self._starts = list(accumulate(lengths[:-1], initial=0))
        self._buffer = torch.tensor(self._blank, dtype=torch.int64, device=network.device)
        (
            self.tokens,
            self.positions,
            self.written_slots,
            self.viewpoints,
            # For each block of queries, where in `columns` its list begins. It ends where the next begins.
            self.list_starts,
            # Of `columns`, and then of each tensor in `cache`. These grow and move, and a graph must follow.
            self.addresses,
        ) = torch.split(self._buffer, lengths)
        # For each block of columns, its slots and then its stops. After them, lists of the blocks to visit.
        self.columns = torch.empty(0)
        # For each layer, its keys and then its values.
        self.cache: Sequence[Tensor] = ()

    def load(self, layout: Layout, cache: Sequence[Tensor]) -> None:
        # A stop of 0 hides a column. Its slot is one in use, since another may hold a NaN from long ago.
        padding = -len(layout.slots) % BLOCK
        slots, stops = layout.slots + layout.slots[:1] * padding, layout.stops + [0] * padding
        columns, furthest = array("i"), []
        for first in range(0, len(slots), BLOCK):
            block_stops = stops[first : first + BLOCK]
            columns.fromlist(slots[first : first + BLOCK] + block_stops)
            furthest.append(max(block_stops))
        list_starts = [len(columns)]
        for first in range(0, len(layout.viewpoints), BLOCK):
            # Viewpoints never fall from one query to the next.
            seen_from = layout.viewpoints[first : first + BLOCK]
            reached = range(seen_from[-1] // BLOCK + 1)
            columns.fromlist([block for block in reached if seen_from[0] < furthest[block]])
            list_starts.append(len(columns))
        list_starts += list_starts[-1:] * (len(self.list_starts) - len(list_starts))
        self.columns, self.cache = self._network.upload(columns), cache

        addresses = [tensor.data_ptr() for tensor in (self.columns, *cache)]
        parts = (
            layout.tokens,
            layout.positions,
            layout.written_slots,
            layout.viewpoints,
            list_starts,
            addresses,
        )
        values = self._blank[:]
        for start, part in zip(self._starts, parts, strict=True):
            values[start : start + len(part)] = array("q", part)
        self._buffer.copy_(self._network.staged(values), non_blocking=True)
