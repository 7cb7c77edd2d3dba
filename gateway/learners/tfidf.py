"""TF-IDF of texts' words, word pairs and runs of letters. They are kept as hashes, and not as text.

Many texts are hashed as one array of characters, since a loop over n-grams would take longer than all the rest.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy import sparse

from gateway.data.row import normalized
from gateway.learners.learner import Vectors

Hashes = NDArray[numpy.uint64]

_SIGN = re.compile(r"([^\w\s])")
_RUNS = (3, 4, 5)
_SPACE, _END = ord(" "), ord("\n")
# Profiles hold hashes, so these two can never change. A hash is odd for a run of letters.
_MULTIPLIER, _BITS = numpy.uint64(0x9E3779B97F4A7C15), 22
# One that a single text has can teach nothing of others.
_FEWEST_TEXTS = 2
_MOST_NGRAMS = 30_000
_CHUNK_CHARACTERS = 1 << 16


class Vocabulary:
    def __init__(self, hashes: NDArray[Any], rarities: Vectors) -> None:
        if hashes.shape != rarities.shape or not ((hashes >= 0) & (hashes < 1 << _BITS)).all():
            raise ValueError
        self.hashes = hashes
        self.rarities = rarities

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Vocabulary":
        counts = numpy.zeros(1 << _BITS, numpy.int32)
        for chunk in _chunks(texts):
            numpy.add.at(counts, _counted(chunk)[1], numpy.int32(1))
        shared = numpy.flatnonzero(counts >= _FEWEST_TEXTS)
        kept = numpy.sort(shared[numpy.argsort(-counts[shared], kind="stable")[:_MOST_NGRAMS]])
        return cls(kept, (1 + numpy.log((1 + len(texts)) / (1 + counts[kept]))).astype(numpy.float32))

    def weigh(self, texts: Sequence[str]) -> Any:
        """A sparse row for each. The weights of its words have a length of 1, and so have those of its runs."""
        parts = list(map(self._weigh, _chunks(texts)))
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, "csr")

    @cached_property
    def _columns(self) -> NDArray[numpy.uint16]:
        """By hash, and counted from 1. It is many times as fast as a search."""
        columns = numpy.zeros(1 << _BITS, numpy.uint16)
        columns[self.hashes] = numpy.arange(1, len(self.hashes) + 1)
        return columns

    def _weigh(self, texts: Sequence[str]) -> Any:
        rows, hashes, counts = _counted(texts)
        known = numpy.flatnonzero(found := self._columns[hashes])
        rows, columns = rows[known], found[known].astype(numpy.int32) - 1
        weights = (1 + numpy.log(counts[known], dtype=numpy.float32)) * self.rarities[columns]
        kinds = 2 * rows + (hashes[known] & 1)
        weights /= numpy.sqrt(numpy.bincount(kinds, weights**2))[kinds]
        starts = numpy.searchsorted(rows, numpy.arange(len(texts) + 1)).astype(numpy.int32)
        return sparse.csr_array((weights, columns, starts), (len(texts), len(self.hashes)))


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        if (size := size + len(text) + 1) >= _CHUNK_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def _counted(texts: Sequence[str]) -> tuple[NDArray[numpy.int64], NDArray[numpy.int64], NDArray[numpy.int64]]:
    """Each text's different n-grams, in order: the text's position, the hash, and how often it has it."""
    spaced = "".join([" ".join(["", *_words(text), "\n"]) for text in texts])
    characters = numpy.frombuffer(spaced.encode("utf-32-le", "surrogatepass"), "<u4").astype(numpy.uint64)
    rows = numpy.cumsum(characters == _END, dtype=numpy.uint64) << numpy.uint64(_BITS)
    found = [
        rows[places]
        | (hashes * _MULTIPLIER >> numpy.uint64(65 - _BITS) << numpy.uint64(1))
        | numpy.uint64(kind)
        for kind, ngrams in enumerate((_words_and_pairs, _runs))
        for places, hashes in ngrams(characters)
    ]
    keys, counts = numpy.unique(numpy.concatenate(found).view(numpy.int64), return_counts=True)
    return keys >> _BITS, keys & (1 << _BITS) - 1, counts


def _words(text: str) -> list[str]:
    return " ".join(_SIGN.split((text if text.isascii() else normalized("NFKC", text)).casefold())).split()


def _words_and_pairs(characters: Hashes) -> Iterator[tuple[NDArray[numpy.intp], Hashes]]:
    """A text's end counts as a word here, so that no pair joins two texts."""
    spaces = numpy.flatnonzero(characters == _SPACE)
    offsets = numpy.arange(len(characters)) - numpy.repeat(spaces, numpy.diff(spaces, append=len(characters)))
    words = numpy.add.reduceat(_mixed(characters + (offsets.view(numpy.uint64) << numpy.uint64(21))), spaces)
    is_word = characters[spaces + 1] != _END
    is_pair = is_word[:-1] & is_word[1:]
    yield spaces[is_word], words[is_word]
    yield spaces[:-1][is_pair], (_mixed(words[:-1]) + words[1:])[is_pair]


def _runs(characters: Hashes) -> Iterator[tuple[NDArray[numpy.intp], Hashes]]:
    """Within a word and the spaces around it."""
    is_letter = (characters != _SPACE) & (characters != _END)
    hashes, is_inside = characters[:-1] * _MULTIPLIER + characters[1:], is_letter[1:-1]
    for size in _RUNS:
        hashes = hashes[:-1] * _MULTIPLIER + characters[size - 1 :]
        places = numpy.flatnonzero(is_inside)
        yield places, hashes[places]
        is_inside = is_inside[:-1] & is_letter[size - 1 : -1]


def _mixed(values: Hashes) -> Hashes:
    values = values * _MULTIPLIER
    return (values ^ values >> numpy.uint64(29)) * _MULTIPLIER
