"""Finds a confidence above which the error budget holds.

Thresholds are tested in a fixed sequence that stops at the first failure, which needs no correction for
multiple testing (Learn then Test, Angelopoulos et al. 2021). That is so only while the sequence owes nothing
to the rows that test it: it is planned on the fitting rows.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

from gateway.jobs.evaluation.metrics import Prediction
from gateway.learn.binomial import at_most, errors_allowed, fewest_rows

_STEPS = 40
# Five equally likely values of a standard normal, standing for the number of rows that a threshold accepts.
_SPREAD = [NormalDist().inv_cdf(share) for share in (0.1, 0.3, 0.5, 0.7, 0.9)]
# A few counted errors are noisy, so the error that the probabilities state counts as this many rows.
_STATED_ROWS = 40
_LIKELY = 0.8
_MOST_ROWS = 25_000


class Budget(NamedTuple):
    max_error: float
    # The chance, over the labelled sample, of a threshold that doesn't hold. One minus the confidence.
    risk: float


class Trial(NamedTuple):
    threshold: float
    accepted: int
    errors: int


class _Rung(NamedTuple):
    threshold: float
    coverage: float
    error: float
    # The standard error of `error`.
    doubt: float


def certify(
    planning: Sequence[Prediction], testing: Sequence[Prediction], budget: Budget
) -> tuple[Trial, bool]:
    """The last trial that passed, or else the first, which didn't."""
    rungs = _rungs(planning)
    # The strictest threshold accepts too few rows to pass, and would end the sequence at once.
    start = max(
        rungs,
        key=lambda rung: (chance_to_pass(rung.coverage, rung.error, len(testing), budget), rung.coverage),
    )
    passed = None
    for rung in rungs[rungs.index(start) :]:
        accepted = [one.right for one in testing if one.confidence >= rung.threshold]
        trial = Trial(rung.threshold, len(accepted), accepted.count(False))
        if trial.errors > errors_allowed(trial.accepted, *budget):
            return (passed, True) if passed else (trial, False)
        passed = trial
    assert passed
    return passed, True


def testing_rows_needed(predictions: Sequence[Prediction], budget: Budget) -> int | None:
    """An estimate of how many would probably certify some threshold. None if no number is likely to."""
    # The best of many thresholds looks better than it is. That may take up to half of its margin.
    rungs = [
        rung._replace(error=min(rung.error + rung.doubt, (rung.error + budget.max_error) / 2))
        for rung in _rungs(predictions)
        if rung.error < budget.max_error
    ]
    rows = fewest_rows(*budget)
    while rungs and rows <= _MOST_ROWS:
        if any(chance_to_pass(rung.coverage, rung.error, rows, budget) >= _LIKELY for rung in rungs):
            return rows
        rows = math.ceil(rows * 1.2)
    return None


def _rungs(predictions: Sequence[Prediction]) -> list[_Rung]:
    """From the strictest threshold down to 0."""
    confidences = sorted((one.confidence for one in predictions), reverse=True)
    thresholds = {confidences[len(confidences) * step // _STEPS] for step in range(1, _STEPS)} | {0.0}
    # Probabilities that are too bold or too shy throughout are still good for saying where the errors lie.
    scale = (1 + sum(not one.right for one in predictions)) / (1 + len(confidences) - sum(confidences))
    rungs = []
    for threshold in sorted(thresholds, reverse=True):
        accepted = [one for one in predictions if one.confidence >= threshold]
        stated = min(1.0, scale * fmean(1 - one.confidence for one in accepted))
        errors = sum(not one.right for one in accepted) + _STATED_ROWS * stated
        error = errors / (len(accepted) + _STATED_ROWS)
        doubt = math.sqrt(error * (1 - error) / (len(accepted) + _STATED_ROWS))
        rungs.append(_Rung(threshold, len(accepted) / len(predictions), error, doubt))
    return rungs


def chance_to_pass(coverage: float, error: float, rows: int, budget: Budget) -> float:
    deviation = math.sqrt(rows * coverage * (1 - coverage))
    counts = (min(rows, max(0, round(rows * coverage + z * deviation))) for z in _SPREAD)
    return fmean(at_most(errors_allowed(count, *budget), count, error) for count in counts)
