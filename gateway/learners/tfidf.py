"""TF-IDF of a text's words, word pairs and runs of letters. They are kept as hashes, and not as text."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy

from gateway.data.row import fold_name
from gateway.learners.learner import Indices, Vectors

_WORD = re.compile(r"\w+|[^\w\s]")
_RUNS = (3, 4, 5)
_LONGEST_WORD = 32
# One that a single text has can teach nothing of others.
_FEWEST_TEXTS = 2
_MOST_NGRAMS = 30_000


class Counts(NamedTuple):
    """Of one text. A hash is odd for a run of letters."""

    hashes: Indices
    counts: Indices

    @classmethod
    def of(cls, text: str) -> "Counts":
        words = _WORD.findall(fold_name(text))
        found = Counter(_hash(one) & ~1 for one in (*words, *map(" ".join, pairwise(words))))
        for word, count in Counter(words).items():
            padded = f" {word[:_LONGEST_WORD]} "
            for size in _RUNS:
                for start in range(len(padded) - size + 1):
                    found[_hash(padded[start : start + size]) | 1] += count
        return cls(numpy.fromiter(found, numpy.intp), numpy.fromiter(found.values(), numpy.intp))


class Vocabulary(NamedTuple):
    # Sorted.
    hashes: Indices
    rarities: Vectors

    @classmethod
    def of(cls, texts: Sequence[Counts]) -> "Vocabulary":
        hashes, counts = numpy.unique(numpy.concatenate([one.hashes for one in texts]), return_counts=True)
        commonest = numpy.argsort(-counts, kind="stable")[:_MOST_NGRAMS]
        kept = numpy.sort(commonest[counts[commonest] >= _FEWEST_TEXTS])
        return cls(hashes[kept], (1 + numpy.log((1 + len(texts)) / (1 + counts[kept]))).astype(numpy.float32))

    def weigh(self, text: Counts) -> tuple[Indices, Vectors]:
        """Their positions and weights. Those of the words have a length of 1, and so have those of the runs."""
        positions = numpy.searchsorted(self.hashes, text.hashes)
        is_known = numpy.searchsorted(self.hashes, text.hashes, "right") > positions
        hashes, positions = text.hashes[is_known], positions[is_known]
        weights = (1 + numpy.log(text.counts[is_known])) * self.rarities[positions]
        lengths = numpy.sqrt(numpy.bincount(hashes & 1, weights**2, 2))
        return positions, (weights / lengths[hashes & 1]).astype(numpy.float32)


def _hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass")) >> 1
