"""How likely thresholds are to pass their test, to judge by the rows that taught."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy
from scipy.special import betaln

from gateway.learn.binomial import at_most, errors_allowed, fewest_rows
from gateway.learn.options import Budget
from gateway.learn.thresholds import Observed, Thresholds

# Chances to pass.
_SAFE, _LIKELY = 0.995, 0.8
_MOST_ROWS = 25_000
# Five equally likely values of a standard normal, standing for the number of rows that a policy automates.
_SPREAD = [NormalDist().inv_cdf(share) for share in (0.1, 0.3, 0.5, 0.7, 0.9)]


class Forecast(NamedTuple):
    automated: float
    error: float
    # The rows that `error` rests on.
    rows: int

    def chance_to_pass(self, rows: int, budget: Budget) -> float:
        """Below 0 for an error above the bound, so that the least bad of those still ranks first."""
        if self.error >= budget.max_error:
            return -self.error
        return fmean(
            at_most(errors_allowed(count, *budget), count, self.error) for count in self._counts(rows)
        )

    def wary_chance_to_pass(self, rows: int, budget: Budget) -> float:
        """An error that rests on few rows may well be higher. This is the beta-binomial distribution."""
        if self.error >= budget.max_error:
            return -self.error
        wrong, right = self.error * self.rows + 1, (1 - self.error) * self.rows + 1
        return fmean(
            _beta_binomial(errors_allowed(count, *budget), count, wrong, right)
            for count in self._counts(rows)
        )

    def _counts(self, rows: int) -> list[int]:
        deviation = math.sqrt(rows * self.automated * (1 - self.automated))
        return [min(rows, max(0, round(rows * self.automated + z * deviation))) for z in _SPREAD]


# Plans for several bounds ask about the same forecasts many times.
@lru_cache(maxsize=16_384)
def _beta_binomial(most_errors: int, count: int, wrong: float, right: float) -> float:
    errors = numpy.arange(most_errors + 1)
    logs = betaln(errors + wrong, count - errors + right) - betaln(errors + 1, count - errors + 1)
    return float(numpy.exp(logs - betaln(wrong, right)).sum()) / (count + 1)


def best_start(
    steps: Sequence[Thresholds], samples: Sequence[tuple[Sequence[Observed], int]], budget: Budget
) -> int:
    """The strictest step automates too few rows to pass, and would end the test at once.

    Each sample is some rows that taught, and how many like them will certify.
    """
    chances: list[float] = []
    for forecasts in zip(*(_forecasts(steps, observed) for observed, _ in samples), strict=True):
        chances.append(
            min(
                one.wary_chance_to_pass(rows, budget)
                for one, (_, rows) in zip(forecasts, samples, strict=True)
            )
        )
        # Among the safe ones the strictest, since the rows that planned them flatter the bold ones most.
        if chances[-1] >= _SAFE:
            break
    return chances.index(max(chances))


def certifying_rows_needed(
    steps: Sequence[Thresholds], observed: Sequence[Observed], budget: Budget
) -> int | None:
    """An estimate of how many would probably pass some step. None if no number is likely to."""
    # The best of many looks better than it is. That may take up to half of its margin.
    hopes = [
        Forecast(
            automated,
            min(error + math.sqrt(error * (1 - error) / rows), (error + budget.max_error) / 2),
            rows,
        )
        for automated, error, rows in _forecasts(steps, observed)
        if rows and error < budget.max_error
    ]
    needed = fewest_rows(*budget)
    while hopes and needed <= _MOST_ROWS:
        if any(hope.chance_to_pass(needed, budget) >= _LIKELY for hope in hopes):
            return needed
        needed = math.ceil(needed * 1.2)
    return None


def forecast_of(thresholds: Thresholds, observed: Sequence[Observed]) -> Forecast:
    return next(_forecasts([thresholds], observed))


def _forecasts(steps: Sequence[Thresholds], observed: Sequence[Observed]) -> Iterator[Forecast]:
    error_chances = [stage.error_chances for stage in observed]
    for thresholds in steps:
        waiting, errors = numpy.ones(len(error_chances[0]), bool), 0.0
        for stage, chances, least in zip(observed, error_chances, thresholds, strict=True):
            if least is not None:
                errors += float(chances[waiting & (stage.confidence >= least)].sum())
                waiting &= stage.confidence < least
        rows = int((~waiting).sum())
        yield Forecast(rows / max(1, len(waiting)), errors / max(1, rows), rows)
