"""Estimates what a fit would reach now, and what more labels would add. It never sees how a reserved row is answered.

The estimates rest on how sure the head is of rows that have no label.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy

from gateway.learn.binomial import errors_allowed, fewest_rows
from gateway.learn.options import Budget
from gateway.learners.examples import UNFAMILIAR_SHARE
from gateway.learners.logits import Floats
from gateway.policy.risks import Risk

MORE_LABELS = 100
_FEWEST_POINTS = 4
# The estimates are noisy, and a learning curve is seldom flatter than this power. It is better to stop late.
_FLATTEST = -0.25
# As the errors that the bound allows among them.
_AMPLE_ERRORS = 40
# A bound that allows no miss is seldom met, so the aim is one that allows so many.
_MISSES_TO_ALLOW = 1
_MOST_STEPS = 200


class Point(NamedTuple):
    labels: int
    # Of those, the ones that teach.
    teaching: int
    accuracy: float
    automated: float
    # With always the same, ample number of random labels. So it shows what teaching alone adds.
    potential: float


class Gain(NamedTuple):
    accuracy: float
    automated: float


class Outlook(NamedTuple):
    # Of some random rows.
    probabilities: Floats
    of_tags: bool
    risks: Sequence[Risk]
    budget: Budget
    # The random labels so far, and those of them that have each option.
    random: int
    by_option: Sequence[int]

    @property
    def accuracy(self) -> float:
        return float(self._sureness.mean())

    @property
    def potential(self) -> float:
        counts = [
            1 / self.budget.max_error,
            *(1 / risk.bound / self._share_of(risk.option) for risk in self.risks),
        ]
        return self.automated(round(_AMPLE_ERRORS * max(counts)))

    def automated(self, random: int | None) -> float:
        """With so many random labels. With None, there is no end of them."""
        is_free = numpy.ones(len(self.probabilities), bool)
        for risk in self.risks:
            is_free &= ~self._stopped_by(risk, random)
        errors = numpy.sort(1 - self._sureness[is_free])
        standing = self._standing(errors, self.budget.max_error, random)
        return (1 - UNFAMILIAR_SHARE) * standing / len(is_free)

    def random_labels_needed(self) -> dict[Risk, int]:
        """For each bound, about how many more it takes to have a fair chance."""
        chance, bound = self.budget.chance, self.budget.max_error
        counts = {
            risk: _rows_to_allow_a_miss(risk.bound, chance) / self._share_of(risk.option)
            for risk in self.risks
        }
        alone, overall = self._replace(risks=()), _rows_to_allow_a_miss(bound, chance)
        # Enough to automate half of what ample labels would.
        wanted = alone.potential / 2
        while alone.automated(overall) < wanted and overall < _AMPLE_ERRORS / bound:
            overall = math.ceil(1.1 * overall)
        return {
            risk: max(0, math.ceil(count) - self.random)
            for risk, count in {Risk(bound): overall, **counts}.items()
        }

    @property
    def _sureness(self) -> Floats:
        chances = self.probabilities
        return numpy.asarray(numpy.maximum(chances, 1 - chances).prod(1) if self.of_tags else chances.max(1))

    def _share_of(self, option: int) -> float:
        return (self.by_option[option] + 1) / (self.random + 2)

    def _stopped_by(self, risk: Risk, random: int | None) -> numpy.typing.NDArray[numpy.bool_]:
        own = self.probabilities[:, risk.option]
        is_answered = own > 0.5 if self.of_tags else self.probabilities.argmax(1) == risk.option
        stopped = is_answered.copy() if risk.measure == "precision" else ~is_answered
        if risk.measure == "precision":
            rows = numpy.flatnonzero(is_answered)[numpy.argsort(-own[is_answered])]
            stopped[rows[: self._standing(1 - own[rows], risk.bound, random)]] = False
        else:
            count = None if random is None else round(random * self._share_of(risk.option))
            rows = numpy.flatnonzero(~is_answered)[numpy.argsort(own[~is_answered])]
            stopped[rows[own[rows].cumsum() <= self._allowed(risk.bound, count) * own.sum()]] = False
        return stopped

    def _standing(self, errors: Floats, bound: float, random: int | None) -> int:
        """How many of these answers, the surest first, would pass a test of the bound."""
        means = errors.cumsum() / numpy.arange(1, len(errors) + 1)
        for count in range(len(errors), 0, -max(1, len(errors) // _MOST_STEPS)):
            tested = None if random is None else round(random * count / len(self.probabilities))
            if means[count - 1] <= self._allowed(bound, tested):
                return count
        return 0

    def _allowed(self, bound: float, rows: int | None) -> float:
        """The rate that passes about every second time. It is negative if none does."""
        return (
            bound if rows is None else (errors_allowed(rows, bound, self.budget.chance) + 0.5) / max(1, rows)
        )


def gain_from_teaching(points: Sequence[Point]) -> Gain | None:
    """Of MORE_LABELS. What is left to learn falls about as a power of the labels, as the latter half of them shows."""
    latter = [one for one in points if one.teaching >= max(1, points[-1].teaching / 3)]
    if len({one.teaching for one in latter}) < _FEWEST_POINTS:
        return None
    sizes = numpy.log([one.teaching for one in latter])

    def gain(left: Sequence[float]) -> float:
        slope, start = numpy.polyfit(sizes, numpy.log(numpy.maximum(left, 0.01)), 1)
        now = min(1.0, math.exp(start + slope * sizes[-1]))
        return float(now * (1 - (1 + MORE_LABELS / latter[-1].teaching) ** min(slope, _FLATTEST)))

    return Gain(
        gain([1 - one.accuracy for one in latter]),
        gain([1 - UNFAMILIAR_SHARE - one.potential for one in latter]),
    )


def _rows_to_allow_a_miss(bound: float, chance: float) -> int:
    rows = fewest_rows(bound, chance)
    while errors_allowed(rows, bound, chance) < _MISSES_TO_ALLOW:
        rows += max(1, rows // 50)
    return rows
