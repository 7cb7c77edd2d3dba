"""Which rows would teach most, and which labels are probably mistakes."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy

from gateway.learners.learner import Labels, Vectors
from gateway.learners.logits import Floats

# Of the most doubtful rows, so many are to be covered, and so many may be asked about.
_MOST_COVERED, _MOST_RANKED = 2500, 1000
# Enough for people who label faster than the head is refitted.
_MOST_VARIED = 120
# A label is suspect if a head that did not learn it gives it less than the first, and another answer the second.
_UNLIKELY, _LIKELY = 0.02, 0.9


def ranked(
    probabilities: Floats, vectors: Vectors, asked: Vectors, of_tags: bool, wanted_options: Sequence[int]
) -> list[int]:
    """Rows that are doubtful, and unlike each other and the asked ones.

    Every other one is a likely row of a wanted option, if any is.
    """
    margins = _margins(probabilities, of_tags)
    doubtful = numpy.argsort(margins, kind="stable")[:_MOST_COVERED]
    covering = islice(_covering((1 - margins[doubtful]) ** 2, vectors[doubtful], asked), _MOST_VARIED)
    varied = doubtful[list(covering)].tolist() + doubtful[:_MOST_RANKED].tolist()
    likely = in_turn(
        [numpy.argsort(-probabilities[:, one])[:_MOST_RANKED].tolist() for one in wanted_options]
    )
    return in_turn([varied, likely])


def in_turn(lists: Sequence[Sequence[int]]) -> list[int]:
    return [one for one in dict.fromkeys(chain.from_iterable(zip_longest(*lists))) if one is not None]


def suspects(out_of_fold: Floats, labels: Labels) -> list[int]:
    """The least likely first."""
    if labels.ndim == 2:
        own = numpy.where(labels, out_of_fold, 1 - out_of_fold).min(1)
        is_suspect = own < _UNLIKELY / labels.shape[1]
    else:
        own = out_of_fold[numpy.arange(len(labels)), labels]
        is_suspect = (own < _UNLIKELY) & (out_of_fold.max(1) > _LIKELY)
    return [row for row in numpy.argsort(own).tolist() if is_suspect[row]]


def _margins(probabilities: Floats, of_tags: bool) -> Floats:
    if of_tags:
        return numpy.asarray(abs(2 * probabilities - 1).min(1))
    best_two = numpy.partition(probabilities, -2)[:, -2:]
    return numpy.asarray(best_two[:, 1] - best_two[:, 0])


def _covering(doubts: Floats, vectors: Vectors, asked: Vectors) -> Iterator[int]:
    """Greedy facility location: the next row is the one that brings most doubt nearer to a row with a label."""
    nearest = (vectors @ asked.T).max(1, initial=0)
    similarities = vectors[:_MOST_RANKED] @ vectors.T

    def gain(row: int) -> float:
        return float(doubts[row] * (numpy.maximum(similarities[row] - nearest, 0) @ doubts))

    # A row's gain only falls, so one that still leads when it is worked out again is the best.
    heap = sorted((-gain(row), row) for row in range(len(similarities)))
    while heap:
        _, row = heapq.heappop(heap)
        entry = (-gain(row), row)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        else:
            numpy.maximum(nearest, similarities[row], out=nearest)
            yield row
