"""From one question's rows to its fit and threshold, keeping apart the rows that certify them.

One half chooses the fit by cross-validation, and plans a falling sequence of thresholds. The other tests them in
order, with an exact binomial test, and keeps the last before a failure. If the fit has the worse log loss there,
the plain read is tested instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.core.decision import ScoringConfig
from gateway.core.layers.calibration import Fit
from gateway.jobs.evaluation.metrics import Prediction, log_loss
from gateway.learn.binomial import fewest_rows
from gateway.learn.dataset import FEWEST_ROWS
from gateway.learn.selection import Sample, choose, out_of_fold, predict, unfitted
from gateway.learn.threshold import Budget, Trial, certify, testing_rows_needed

# Of the risk, for the plain read when the certifying rows reject the fit. Each test pays for itself.
_RESERVE = 0.1


@dataclass(frozen=True)
class Certified:
    fit: Fit
    trial: Trial


@dataclass(frozen=True)
class Calibration:
    fit: Fit
    # Whether it changes the answers at all.
    fitted: bool
    fitting_rows: int
    certifying_rows: int
    # The trial that passed, or the one that didn't.
    trial: Trial
    # For every row: without a profile, and from the same procedure run without that row.
    before: list[Prediction]
    after: list[Prediction]
    # Without a threshold: the rows that would probably give one. None if no number is likely to.
    rows_needed: int | None = None


def fewest_rows_to_certify(budget: Budget) -> int:
    return max(FEWEST_ROWS, 2 * fewest_rows(budget.max_error, budget.risk * (1 - _RESERVE)))


def fit_and_certify(
    samples: Sequence[Sample], scorings: Sequence[ScoringConfig], budget: Budget, ordered: bool = False
) -> Certified:
    """`samples` are distinct and shuffled. The fit has a threshold if the trial passed."""
    fitting, certifying = _halves(samples)
    plain = unfitted(samples)
    fit, planning = choose(fitting, scorings, ordered)
    risk = budget.risk
    if fit != plain:
        risk = budget.risk * (1 - _RESERVE)
        if certifying and log_loss(predict(fit, certifying)) > log_loss(predict(plain, certifying)):
            fit, planning, risk = plain, predict(plain, fitting), budget.risk * _RESERVE
    trial, passed = certify(planning, predict(fit, certifying), budget._replace(risk=risk))
    return Certified(replace(fit, threshold=trial.threshold if passed else None), trial)


def calibrate(
    samples: Sequence[Sample], scorings: Sequence[ScoringConfig], budget: Budget, ordered: bool = False
) -> Calibration:
    fitting, certifying = _halves(samples)
    plain = unfitted(samples)
    before = predict(plain, samples)
    found = fit_and_certify(samples, scorings, budget, ordered)
    if found.fit.threshold is not None:
        fitted = replace(found.fit, threshold=None) != plain
        # The fit that is served saw half of the rows, so the other half's figures come from its mirror.
        after = predict(choose(certifying, scorings, ordered).fit if fitted else plain, fitting)
        after += predict(found.fit, certifying)
        return Calibration(found.fit, fitted, len(fitting), len(certifying), found.trial, before, after)

    # With no guarantee to protect, the fit may have every row.
    fit = choose(samples, scorings, ordered).fit
    after = before if fit == plain else out_of_fold(samples, lambda rows: choose(rows, scorings, ordered).fit)
    if log_loss(after) >= log_loss(before):
        fit, after = plain, before
    needed = testing_rows_needed(after, budget._replace(risk=budget.risk * (1 - _RESERVE)))
    # An unlucky sample of this size may fail where most would pass.
    needed = needed and max(2 * needed, len(samples) * 3 // 2, FEWEST_ROWS)
    return Calibration(fit, fit != plain, len(samples), len(certifying), found.trial, before, after, needed)


def _halves(samples: Sequence[Sample]) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """Only rows that were drawn at random may certify."""
    ordered = sorted(samples, key=lambda sample: sample.random)
    fitting = max(len(samples) // 2, sum(not sample.random for sample in samples))
    return ordered[:fitting], ordered[fitting:]
