"""Chooses a style and a fit by cross-validation."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple

from gateway.core.calibration import Fit
from gateway.core.decision import Style
from gateway.offline.calibration.reading import Distribution
from gateway.offline.calibration.scaling import fit_scaling
from gateway.offline.evaluation.metrics import Prediction, log_loss

FOLDS = 5
# How far biases may stray. Styles are compared at the first, and only the winner tries the others.
_SPREADS = (1.0, 0.0, 0.3, 3.0)


class Sample(NamedTuple):
    """One row. The first style is the one that is served without a profile."""

    readings: Mapping[Style, Distribution]
    label: int


class Choice(NamedTuple):
    fit: Fit
    # For the rows that it was chosen on, each from a fit that didn't see it.
    predictions: list[Prediction]


def unfitted(samples: Sequence[Sample]) -> Fit:
    style, distribution = next(iter(samples[0].readings.items()))
    return Fit(style, 1.0, (0.0,) * len(distribution), None)


def predict(fit: Fit, samples: Sequence[Sample]) -> list[Prediction]:
    return [Prediction.of(fit.adjust(sample.readings[fit.style]), sample.label) for sample in samples]


def out_of_fold(samples: Sequence[Sample], train: Callable[[Sequence[Sample]], Fit]) -> list[Prediction]:
    predictions = {}
    for fold in range(min(FOLDS, len(samples))):
        fit = train([sample for index, sample in enumerate(samples) if index % FOLDS != fold])
        predictions[fold] = predict(fit, samples[fold::FOLDS])
    return [predictions[index % FOLDS][index // FOLDS] for index in range(len(samples))]


def choose(samples: Sequence[Sample], styles: Sequence[Style]) -> Choice:
    def train(rows: Sequence[Sample], style: Style, spread: float) -> Fit:
        return fit_scaling(style, [row.readings[style] for row in rows], [row.label for row in rows], spread)

    @cache
    def validated(style: Style, spread: float) -> list[Prediction]:
        return out_of_fold(samples, lambda rows: train(rows, style, spread))

    style = min(styles, key=lambda style: log_loss(validated(style, _SPREADS[0])))
    spread = min(_SPREADS, key=lambda spread: log_loss(validated(style, spread)))
    plain = predict(unfitted(samples), samples)
    gains = [before.loss - after.loss for before, after in zip(plain, validated(style, spread), strict=True)]
    # The best of several looks better than it is, so it has to win by a standard error.
    if fmean(gains) <= stdev(gains) / math.sqrt(len(gains)):
        return Choice(unfitted(samples), plain)
    return Choice(train(samples, style, spread), validated(style, spread))
