"""Proposes thresholds for the stages, from strict to bold: each the cheapest at some price of an error.

It sees only rows that taught, and nothing here bears on whether a bound holds. That is the certifier's to test.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from gateway.learners.logits import Floats

# For each stage, the least top probability at which its answer stands. With None it never does.
Thresholds = tuple[float | None, ...]

# A person's review, as a multiple of what all the stages cost. So automating comes first, and saving second.
_REVIEW_COST = 20.0
# What one error costs, in the same unit. Each price gives one step of the sequence.
_ERROR_PRICES = numpy.geomspace(20_000, 0.003, 32)
_PASSES = 3
# As a share of the rows.
_LARGEST_STEP = 0.02


class Observed(NamedTuple):
    """One stage's answers to some rows."""

    # Below 0 where the answer may not stand at any threshold.
    confidence: Floats
    wrong: NDArray[numpy.bool_]

    @property
    def error_chances(self) -> Floats:
        """For each row. Counted errors are noisy and stated ones biased, so each has half a say."""
        stated, usable = 1 - numpy.clip(self.confidence, 0, 1), self.confidence >= 0
        scale = (1 + self.wrong[usable].sum()) / (1 + stated[usable].sum())
        chances: Floats = (self.wrong + numpy.minimum(1, scale * stated)) / 2
        return chances


def propose(observed: Sequence[Observed], costs: Sequence[float], max_error: float) -> list[Thresholds]:
    excess = [stage.error_chances - max_error for stage in observed]
    shares = [cost / (sum(costs) or 1) for cost in costs]
    cheapest = [_cheapest(observed, [price * one for one in excess], shares) for price in _ERROR_PRICES]
    # A lone stage may start as strictly as it likes. With several, that would send every row to the dearest.
    ends = [(None,), *cheapest, (0.0,)] if len(observed) == 1 else cheapest
    steps = dict.fromkeys(_in_small_steps(list(dict.fromkeys(ends)), observed))
    return [step for step in steps if any(least is not None for least in step)] or [(0.0,) * len(observed)]


def _in_small_steps(sequence: Sequence[Thresholds], observed: Sequence[Observed]) -> Iterator[Thresholds]:
    """Where many rows are equally risky, one price lets them all stand at once. The budget may hold for a part."""
    ranked = [numpy.sort(stage.confidence[stage.confidence >= 0])[::-1] for stage in observed]

    def standing(thresholds: Thresholds) -> Floats:
        pairs = zip(ranked, thresholds, strict=True)
        return numpy.array(
            [0 if cut is None else (confidences >= cut).sum() for confidences, cut in pairs], float
        )

    yield sequence[0]
    for earlier, later in pairwise(sequence):
        start, end = standing(earlier), standing(later)
        steps = math.ceil(abs(end - start).max() / (_LARGEST_STEP * len(observed[0].wrong)))
        for counts in numpy.linspace(start, end, steps + 1)[1:-1].round().astype(int):
            yield tuple(
                cut if cut == next_cut else just_below(confidences[count - 1], confidences) if count else None
                for confidences, count, cut, next_cut in zip(ranked, counts, earlier, later, strict=True)
            )
        yield later


def _cheapest(observed: Sequence[Observed], standing: Sequence[Floats], costs: Sequence[float]) -> Thresholds:
    """Sets one threshold at a time, from the last. `standing` is the price of letting each answer stand."""
    last = len(observed) - 1
    thresholds: list[float | None] = [None] * len(observed)
    for _ in range(_PASSES):
        before = thresholds.copy()
        onward = numpy.full(len(standing[0]), _REVIEW_COST)
        for stage in range(last, -1, -1):
            reach = numpy.ones(len(onward), bool)
            for earlier, threshold in zip(observed[:stage], thresholds, strict=False):
                if threshold is not None:
                    reach &= earlier.confidence < threshold
            confidence = observed[stage].confidence
            # With no row to go by, it keeps what it had.
            if reach.any():
                cut, saving = _best_cut(confidence[reach], (onward - standing[stage])[reach])
                thresholds[stage] = cut if stage == last or saving > costs[stage] * reach.sum() else None
            if (threshold := thresholds[stage]) is not None:
                onward = numpy.where(confidence >= threshold, standing[stage], onward)
            # The last is asked in any case, since a reviewer needs some answer.
            if threshold is not None or stage == last:
                onward = onward + costs[stage]
        if thresholds == before:
            break
    return tuple(thresholds)


def _best_cut(confidence: Floats, savings: Floats) -> tuple[float | None, float]:
    usable = confidence >= 0
    levels, level_of = numpy.unique(-confidence[usable], return_inverse=True)
    saved = numpy.cumsum(numpy.bincount(level_of, savings[usable], len(levels)))
    if not len(saved) or saved.max() <= 0:
        return None, 0.0
    best = int(saved.argmax())
    return just_below(-levels[best], -levels), float(saved[best])


def just_below(level: float, confidences: Floats) -> float:
    """Half-way to the next, so that rounding can't move a repeated message from one side to the other."""
    lower = confidences[confidences < level]
    return float(level + lower.max()) / 2 if len(lower) else 0.0
