"""Chooses a scoring config and a fit by cross-validation."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from statistics import fmean, stdev
from typing import NamedTuple

from gateway.core.decision import ScoringConfig
from gateway.core.layers.calibration import Fit, smooth
from gateway.jobs.evaluation.metrics import Prediction, log_loss
from gateway.learn.reading import Distribution
from gateway.learn.scaling import fit_scaling

FOLDS = 5
# How far biases may stray. Scoring configs are compared at the first, and only the winner tries the others.
_SPREADS = (1.0, 0.0, 0.3, 3.0)
# A model that is sure of a level is often one off, which no temperature can say. At the last of these a
# level weighs the same as each neighbour.
_SMOOTHINGS = (0.0, 1 / 3, 2 / 3)


class Sample(NamedTuple):
    """One row. The first scoring config is the one that is served without a profile."""

    readings: Mapping[ScoringConfig, Distribution]
    label: int
    random: bool = True


class Choice(NamedTuple):
    fit: Fit
    # For the rows that it was chosen on, each from a fit that didn't see it.
    predictions: list[Prediction]


def unfitted(samples: Sequence[Sample]) -> Fit:
    scoring, distribution = next(iter(samples[0].readings.items()))
    return Fit(scoring, 1.0, (0.0,) * len(distribution), None)


def predict(fit: Fit, samples: Sequence[Sample]) -> list[Prediction]:
    return [Prediction.of(fit.adjust(sample.readings[fit.scoring]), sample.label) for sample in samples]


def out_of_fold(samples: Sequence[Sample], train: Callable[[Sequence[Sample]], Fit]) -> list[Prediction]:
    predictions = {}
    for fold in range(min(FOLDS, len(samples))):
        fit = train([sample for index, sample in enumerate(samples) if index % FOLDS != fold])
        predictions[fold] = predict(fit, samples[fold::FOLDS])
    return [predictions[index % FOLDS][index // FOLDS] for index in range(len(samples))]


def choose(samples: Sequence[Sample], scorings: Sequence[ScoringConfig], ordered: bool = False) -> Choice:
    """`ordered` says that the options are levels of a scale."""

    def train(rows: Sequence[Sample], scoring: ScoringConfig, smoothing: float, spread: float) -> Fit:
        distributions = [tuple(smooth(row.readings[scoring], smoothing)) for row in rows]
        fit = fit_scaling(scoring, distributions, [row.label for row in rows], spread)
        return replace(fit, smoothing=smoothing)

    @cache
    def validated(scoring: ScoringConfig, smoothing: float, spread: float) -> list[Prediction]:
        return out_of_fold(samples, lambda rows: train(rows, scoring, smoothing, spread))

    readings = product(scorings, _SMOOTHINGS if ordered else _SMOOTHINGS[:1])
    scoring, smoothing = min(readings, key=lambda reading: log_loss(validated(*reading, _SPREADS[0])))
    spread = min(_SPREADS, key=lambda spread: log_loss(validated(scoring, smoothing, spread)))
    best = validated(scoring, smoothing, spread)
    plain = predict(unfitted(samples), samples)
    gains = [before.loss - after.loss for before, after in zip(plain, best, strict=True)]
    # The best of several looks better than it is, so it has to win by a standard error.
    if fmean(gains) <= stdev(gains) / math.sqrt(len(gains)):
        return Choice(unfitted(samples), plain)
    return Choice(train(samples, scoring, smoothing, spread), best)
