"""Groups states that are near copies, so that a split can keep each group on one side."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy

from gateway.learners.encoder import Vectors
from gateway.learners.head import Indices

# Vectors find the candidates and letters decide, since two people who say the same thing are no copies.
_CLOSE_VECTORS = 0.75
_SAME_LETTERS = 0.75
_MOST_COMPARISONS = 64
_CHUNK_ROWS = 512
_BOILERPLATE_SAMPLE = 500


def group_near_copies(texts: Sequence[str], vectors: Vectors) -> Indices:
    """For each text, the position of the first text of its group."""
    sample = texts[:_BOILERPLATE_SAMPLE]
    counts = Counter(triple for text in sample for triple in _triples(text))
    # What most rows have, such as JSON's keys or a signature, makes no two of them copies.
    boilerplate = {triple for triple, count in counts.items() if count > len(sample) / 2}

    @lru_cache(4096)
    def letters(index: int) -> frozenset[str]:
        return _triples(texts[index]) - boilerplate

    # An encoder makes much of a changed number, so texts of the same words are joined whatever their vectors.
    firsts: dict[str, int] = {}
    groups = numpy.array([firsts.setdefault(_words(text), index) for index, text in enumerate(texts)])
    for start in range(0, len(texts), _CHUNK_ROWS):
        similarities = vectors[start : start + _CHUNK_ROWS] @ vectors[: start + _CHUNK_ROWS].T
        for index, row in enumerate(similarities, start):
            close = numpy.flatnonzero(row[:index] >= _CLOSE_VECTORS)
            close = close[numpy.argsort(-row[close], kind="stable")]
            for _ in range(_MOST_COMPARISONS):
                if not len(close := close[groups[close] != groups[index]]):
                    break
                ours, theirs = letters(index), letters(int(close[0]))
                if len(ours & theirs) >= _SAME_LETTERS * len(ours | theirs):
                    first, second = sorted((groups[index], groups[close[0]]))
                    groups[groups == second] = first
                close = close[1:]
    return groups


def _words(text: str) -> str:
    """Case, punctuation and the value of a number don't count."""
    return " ".join(re.findall(r"\w+", re.sub(r"\d+", "0", text.casefold()))) or text


def _triples(text: str) -> frozenset[str]:
    words = _words(text)
    padded = f" {words} "
    return frozenset(padded[start : start + 3] for start in range(len(words)))
