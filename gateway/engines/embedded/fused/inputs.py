"""One forward's inputs, padded, in memory that stays where it is so that a CUDA graph can read it."""

from collections.abc import Sequence

import numpy
import torch
from numpy.typing import NDArray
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
        lengths = [most_tokens] * 4 + [_blocks(most_tokens) + 1, 1 + 2 * layers]
        self._blank = numpy.repeat(numpy.array([0, 0, PADDING, PADDING, 0, 0], numpy.int64), lengths)
        self._starts = numpy.cumsum([0, *lengths[:-1]]).tolist()
        self._buffer = torch.tensor(self._blank, device=network.device)
        (
            self.tokens,
            self.positions,
            self.written_slots,
            self.viewpoints,
            # For each block of queries, where in `columns` its list begins. It ends where the next begins.
            self.list_starts,
            # Of `columns`, and then of each tensor in `cache`. These grow and move, and a graph must follow.
            self.addresses,
        ) = self._buffer.split(lengths)
        # For each block of columns, its slots and then its stops. After them, lists of the blocks to visit.
        self.columns = torch.empty(0)
        # For each layer, its keys and then its values.
        self.cache: Sequence[Tensor] = ()

    def load(self, layout: Layout, cache: Sequence[Tensor]) -> None:
        viewpoints = numpy.array(layout.viewpoints)
        # A stop of 0 hides a column. Its slot is one in use, since another may hold a NaN from long ago.
        slots, stops = _in_blocks(layout.slots, layout.slots[0]), _in_blocks(layout.stops, 0)
        visits = _visits(viewpoints, stops)
        table = numpy.concatenate((slots, stops), axis=1).ravel()
        self.columns = self._network.upload(
            numpy.concatenate((table, visits.nonzero()[1]), dtype=numpy.int32)
        )
        self.cache = cache

        list_lengths = numpy.zeros(len(self.list_starts), numpy.int64)
        list_lengths[1 : 1 + len(visits)] = visits.sum(axis=1)
        parts = (
            layout.tokens,
            layout.positions,
            layout.written_slots,
            viewpoints,
            len(table) + list_lengths.cumsum(),
            [tensor.data_ptr() for tensor in (self.columns, *cache)],
        )
        values = self._blank.copy()
        for start, part in zip(self._starts, parts, strict=True):
            values[start : start + len(part)] = part
        self._buffer.copy_(self._network.upload(values))


def _blocks(length: int) -> int:
    return -(-length // BLOCK)


def _in_blocks(values: Sequence[int], padding: int) -> NDArray[numpy.int32]:
    padded = numpy.full(_blocks(len(values)) * BLOCK, padding, numpy.int32)
    padded[: len(values)] = values
    return padded.reshape(-1, BLOCK)


def _visits(viewpoints: NDArray[numpy.int64], stops: NDArray[numpy.int32]) -> NDArray[numpy.bool_]:
    """For each block of queries and each block of columns, whether any of the one may see any of the other."""
    firsts = numpy.arange(0, len(viewpoints), BLOCK)
    lowest = numpy.minimum.reduceat(viewpoints, firsts)[:, None]
    highest = numpy.maximum.reduceat(viewpoints, firsts)[:, None]
    visits: NDArray[numpy.bool_] = (numpy.arange(len(stops)) * BLOCK <= highest) & (
        lowest < stops.max(axis=1)
    )
    return visits
