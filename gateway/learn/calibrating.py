"""Chooses how a language model reads a question, and fits a temperature and biases to that, by cross-validation."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy
from scipy.optimize import minimize

from gateway.concurrency import stop_if_cancelled
from gateway.core.decision import ScoringConfig
from gateway.learners.learner import FOLDS, Indices, Labels
from gateway.learners.logits import (
    Floats,
    cross_entropy,
    losses,
    probabilities_of,
    standard_error,
    targets_of,
)
from gateway.policy.calibration import Calibration, logits_of, smooth

# How far biases may stray. Scoring configs are compared at the first, and only the winner tries the others.
_SPREADS = (1.0, 0.0, 0.3, 3.0)
_SHARED_SPREAD = 5.0
# A model that is sure of a level is often one off, which no temperature can say. At the last of these a
# level weighs the same as each neighbour.
_SMOOTHINGS = (0.0, 1 / 3, 2 / 3)
# Of the temperature's logarithm. Rows that are all answered rightly would otherwise drive it to zero.
_TEMPERATURE_SPREAD = 1.0
_LOG_SHARPNESS_RANGE = (-12.0, 12.0)


class Calibrated(NamedTuple):
    calibration: Calibration
    # For each row, from a fit that didn't see it.
    out_of_fold: Floats


def calibrate(readings: Mapping[ScoringConfig, Floats], labels: Labels, ordered: bool = False) -> Calibrated:
    """The first reading is the model's usual one. `ordered` says that the options are levels of a scale."""

    @cache
    def scores(scoring: ScoringConfig, smoothing: float) -> Floats:
        return _logits([smooth(row, smoothing) for row in readings[scoring].tolist()], labels)

    @cache
    def validated(scoring: ScoringConfig, smoothing: float, spread: float) -> Floats:
        own = scores(scoring, smoothing)

        def logits(seen: Indices, unseen: Indices) -> Floats:
            temperature, bias = fit_scaling(own[seen], labels[seen], spread)
            return own[unseen] / temperature + bias

        return _out_of_fold(labels, own.shape[1], logits)

    ways = product(readings, _SMOOTHINGS if ordered else _SMOOTHINGS[:1])
    scoring, smoothing = min(ways, key=lambda way: losses(validated(*way, _SPREADS[0]), labels).sum())
    spread = min(_SPREADS, key=lambda spread: losses(validated(scoring, smoothing, spread), labels).sum())
    best = validated(scoring, smoothing, spread)
    usual, plain = next(iter(readings.items()))
    gains = losses(plain, labels) - losses(best, labels)
    # The best of several looks better than it is, so it has to win by a standard error.
    if gains.mean() <= standard_error(gains):
        return Calibrated(Calibration.neutral(usual, plain.shape[1]), plain)
    temperature, bias = fit_scaling(scores(scoring, smoothing), labels, spread)
    return Calibrated(Calibration(scoring, temperature, tuple(bias.tolist()), smoothing), best)


def fit_scaling(scores: Floats, labels: Labels, spread: float) -> tuple[float, Floats]:
    """The likeliest temperature and biases, if biases are normal with the deviation `spread`. At 0 there are none."""
    bias = numpy.zeros(scores.shape[1])
    if of_tags := labels.ndim == 2:
        seen = numpy.arange(len(bias))
    else:
        # The rows say nothing of an option that none of them has. Fitted, its bias would rule it out for good.
        seen, labels = numpy.unique(labels, return_inverse=True)
        if len(seen) < 2:
            return 1.0, bias
        scores = scores[:, seen] - scores[:, seen].max(1, keepdims=True)
    # A model may lean to yes on every tag alike. Where options compete, that would change nothing.
    shared = numpy.full((int(of_tags), len(seen)), _SHARED_SPREAD)
    # Biases are in units of their spread, so one prior serves for all.
    spreads = numpy.vstack([spread * numpy.eye(len(seen)), shared])

    def objective(point: Floats) -> tuple[float, Floats]:
        sharpness = math.exp(point[0] * _TEMPERATURE_SPREAD)
        loss, slopes = _cross_entropy(sharpness * scores + point[1:] @ spreads, labels)
        gradient = numpy.append(
            _TEMPERATURE_SPREAD * sharpness * (slopes * scores).sum(), spreads @ slopes.sum(0)
        )
        return loss + float(point @ point) / 2, gradient + point

    bounds = [_LOG_SHARPNESS_RANGE, *[(None, None)] * len(spreads)]
    point = minimize(
        objective, numpy.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6
    ).x
    bias[seen] = point[1:] @ spreads
    return math.exp(-point[0] * _TEMPERATURE_SPREAD), bias


def fit_blend(head: Floats, read: Floats, labels: Labels) -> tuple[tuple[float, float], Floats]:
    """The likeliest weights of the two, if each is normal around a half, and each row's blend out of fold."""
    scores = numpy.stack([_logits(head.tolist(), labels), _logits(read.tolist(), labels)], -1)

    def weights(rows: Indices) -> Floats:
        own = scores[rows]

        def objective(point: Floats) -> tuple[float, Floats]:
            loss, slopes = _cross_entropy(own @ point, labels[rows])
            return loss + ((point - 0.5) ** 2).sum() / 2, numpy.einsum("nk,nks->s", slopes, own) + point - 0.5

        return numpy.asarray(minimize(objective, numpy.full(2, 0.5), jac=True, method="L-BFGS-B").x)

    first, second = weights(numpy.arange(len(labels))).tolist()
    return (first, second), _out_of_fold(
        labels, head.shape[1], lambda seen, unseen: scores[unseen] @ weights(seen)
    )


def _logits(rows: Sequence[Sequence[float]], labels: Labels) -> Floats:
    return numpy.array([logits_of(row, labels.ndim == 2) for row in rows])


def _cross_entropy(logits: Floats, labels: Labels) -> tuple[float, Floats]:
    return cross_entropy(logits, targets_of(labels, logits.shape[1]), labels.ndim == 2)


def _out_of_fold(labels: Labels, options: int, logits: Callable[[Indices, Indices], Floats]) -> Floats:
    folds, found = numpy.arange(len(labels)) % FOLDS, numpy.empty((len(labels), options))
    for fold in range(min(FOLDS, len(labels))):
        stop_if_cancelled()
        found[folds == fold] = logits(numpy.flatnonzero(folds != fold), numpy.flatnonzero(folds == fold))
    return probabilities_of(found, labels.ndim == 2)
