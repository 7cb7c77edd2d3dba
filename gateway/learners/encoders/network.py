"""What runs an encoder's layers, and how windows of tokens are put into batches for it."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Protocol

import numpy
from numpy.typing import NDArray

from gateway.learners.learner import Vectors

Window = list[int]
Tokens = NDArray[numpy.int64]
# It tells tokens from padding.
Mask = NDArray[numpy.bool_]

# Padding is wasted work, so it is only for a batch that would otherwise be too small to keep the cores busy.
_FEWEST_TOKENS, _LENGTH_RATIO = 96, 1.25


class Network(Protocol):
    # So many take some tens of milliseconds, which is how long a newcomer may have to wait.
    step_tokens: int

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """The positions of the windows that go together."""

    def forward(self, tokens: Tokens, mask: Mask) -> Vectors:
        """A vector for each row, of any length."""


def padded(windows: Sequence[Window]) -> tuple[Tokens, Mask]:
    lengths = numpy.fromiter(map(len, windows), numpy.intp, len(windows))
    mask = numpy.arange(lengths.max()) < lengths[:, None]
    tokens = numpy.zeros(mask.shape, numpy.int64)
    tokens[mask] = numpy.fromiter(chain.from_iterable(windows), numpy.int64)
    return tokens, mask


def by_length(lengths: Sequence[int], most_tokens: int) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length, shortest = lengths[index], lengths[batch[0] if batch else index]
        longest = shortest * (_LENGTH_RATIO if len(batch) * shortest < _FEWEST_TOKENS else 1)
        if batch and (length * (len(batch) + 1) > most_tokens or length > max(longest, lengths[batch[-1]])):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def counted_tokens(mask: Mask, pooling: str) -> Mask:
    """Those whose states make a window's vector. For a mean, their sum will do."""
    places = numpy.arange(mask.shape[1])
    if pooling == "cls":
        return numpy.asarray(mask & (places == 0))
    return places == mask.sum(1, keepdims=True) - 1 if pooling == "lasttoken" else mask


def pool(states: Vectors, mask: Mask, pooling: str) -> Vectors:
    if pooling == "max":
        return numpy.asarray(numpy.where(mask[..., None], states, -numpy.inf).max(1))
    return numpy.asarray(states.sum(1, where=counted_tokens(mask, pooling)[..., None]))
