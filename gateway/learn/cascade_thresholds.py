"""Finds the cheapest thresholds for several stages at which one error budget holds for all that is automated.

As for one threshold, a sequence is planned on the fitting rows, from strict to bold, and tested in that order
until one fails. Each test takes its rows through the whole cascade, so a stage is judged on what the earlier
ones pass on, however their errors are related.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from gateway.learn.binomial import errors_allowed
from gateway.learn.threshold import Budget, chance_to_pass
from gateway.learners.head import Indices

Floats = NDArray[numpy.float64]
# For each stage, the least top probability at which its answer stands. With None it is left out, unless it is
# the last: that is asked in any case, since a reviewer needs some answer.
Thresholds = tuple[float | None, ...]

# A person's review, as a multiple of what all the stages cost. So automating comes first, and saving second.
_REVIEW_COST = 20.0
# What one error costs, in the same unit. Each price gives one step of the sequence.
_ERROR_PRICES = numpy.geomspace(20_000, 0.003, 32)
_PASSES = 3
# A chance to pass.
_SAFE = 0.995
# As a share of the rows.
_LARGEST_STEP = 0.05


class Observed(NamedTuple):
    """One stage's answers to some rows."""

    # Below 0 where the answer may not stand at any threshold.
    confidence: Floats
    wrong: NDArray[numpy.bool_]

    def of(self, rows: Indices) -> "Observed":
        return Observed(self.confidence[rows], self.wrong[rows])


# From a stage's position, and rows. It may have to read them.
Observe = Callable[[int, Indices], Observed]


class Routing(NamedTuple):
    thresholds: Thresholds
    # For each row, the stage whose answer stands, or -1.
    stages: Indices
    # For each stage, the rows that it is asked about.
    asked: tuple[int, ...]
    errors: int

    @property
    def automated(self) -> int:
        return int((self.stages >= 0).sum())

    def holds(self, budget: Budget) -> bool:
        return self.errors <= errors_allowed(self.automated, *budget)


class Certified(NamedTuple):
    # The last that passed, or else the first, which didn't.
    routing: Routing
    passed: bool
    # The stages of which any one may be down.
    holds_without: tuple[int, ...] = ()


def route(thresholds: Thresholds, rows: Indices, observe: Observe) -> Routing:
    stages, waiting, asked, errors = numpy.full(len(rows), -1), numpy.arange(len(rows)), [], 0
    for stage, threshold in enumerate(thresholds):
        asked.append(len(waiting) if threshold is not None or stage == len(thresholds) - 1 else 0)
        if threshold is not None and len(waiting):
            confidence, wrong = observe(stage, rows[waiting])
            stands = confidence >= threshold
            stages[waiting[stands]] = stage
            errors += int(wrong[stands].sum())
            waiting = waiting[~stands]
    return Routing(thresholds, stages, tuple(asked), errors)


def plan(
    observed: Sequence[Observed], costs: Sequence[float], budget: Budget, testing_rows: int
) -> list[Thresholds]:
    """The sequence to test. It starts with the step most likely to pass."""
    rows = numpy.arange(len(observed[0].wrong))
    risks = list(map(_risk, observed))
    shares = [cost / (sum(costs) or 1) for cost in costs]
    cheapest = dict.fromkeys(
        _cheapest(observed, [price * (risk - budget.max_error) for risk in risks], shares)
        for price in _ERROR_PRICES
    )
    sequence = list(dict.fromkeys(_in_small_steps(list(cheapest), observed)))
    chances = []
    for thresholds in sequence:
        step = route(thresholds, rows, lambda stage, some: observed[stage].of(some))
        errors = sum(float(risk[step.stages == stage].sum()) for stage, risk in enumerate(risks))
        error, coverage = errors / max(1, step.automated), step.automated / len(rows)
        chances.append(
            chance_to_pass(coverage, error, testing_rows, budget) if error < budget.max_error else -error
        )
        # Among the safe ones the strictest, since the rows that planned them flatter the bold ones most.
        if chances[-1] >= _SAFE:
            break
    return sequence[chances.index(max(chances)) :]


def certify(
    sequence: Sequence[Thresholds],
    rows: Indices,
    observe: Observe,
    budget: Budget,
    may_fail: Sequence[int] = (),
) -> Certified:
    """`may_fail` are the stages that could be down."""
    passed: list[Routing] = []
    for thresholds in sequence:
        if not (routing := route(thresholds, rows, observe)).holds(budget):
            if not passed:
                return Certified(routing, False)
            break
        passed.append(routing)

    def holds_without(stage: int) -> bool:
        # The whole sequence again: to test only the step that these rows chose would not be exact.
        others = ((*step.thresholds[:stage], None, *step.thresholds[stage + 1 :]) for step in passed)
        return all(route(thresholds, rows, observe).holds(budget) for thresholds in others)

    used = [stage for stage in may_fail if passed[-1].thresholds[stage] is not None]
    return Certified(passed[-1], True, tuple(filter(holds_without, used)))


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
                cut if cut == next_cut else float(confidences[count - 1]) if count else None
                for confidences, count, cut, next_cut in zip(ranked, counts, earlier, later, strict=True)
            )
        yield later


def _risk(observed: Observed) -> Floats:
    """Each row's chance of an error. Counted errors are noisy and stated ones biased, so each has half a say."""
    stated = 1 - numpy.clip(observed.confidence, 0, 1)
    usable = observed.confidence >= 0
    scale = (1 + observed.wrong[usable].sum()) / (1 + stated[usable].sum())
    risk: Floats = (observed.wrong + numpy.minimum(1, scale * stated)) / 2
    return risk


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
    return 0.0 if best == len(levels) - 1 else float(-levels[best]), float(saved[best])
