"""What the linear models share: choosing how closely to follow the labels, and each row's logits out of fold."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

from gateway.learners.learner import FOLDS, Indices, TrainingSet, Vectors
from gateway.learners.logits import Floats, cross_entropy, doubtful_targets

_SHARPNESS_RANGE = (0.05, 20.0)
# The strengths are compared on about so many rows, which in a large file is one fold.
_ROWS_TO_CHOOSE = 800


class Linear(NamedTuple):
    # A row for each option: its weights, and then its bias.
    weights: Vectors
    # For each row, out of fold.
    logits: Floats
    # The weights that gave those.
    by_fold: Sequence[Vectors] = ()


def logits_by(weights: Vectors, vectors: Vectors) -> Vectors:
    # BLAS would round a row differently in another batch, and for one row only wake threads that then spin.
    return numpy.asarray(numpy.einsum("nd,kd->nk", vectors, weights[:, :-1]) + weights[:, -1])


def steps_for(rows: TrainingSet, strengths: Sequence[float]) -> int:
    return _folds_to_choose(rows) * (len(strengths) - 1) + FOLDS + 1


def cross_validate(
    rows: TrainingSet,
    features: Any,
    fit: Callable[[Indices, float], Vectors],
    strengths: Sequence[float],
    advance: Callable[[], None],
) -> Linear:
    """`fit` takes rows and one of the strengths, and gives weights."""
    folds, choosing = rows.folds, _folds_to_choose(rows)
    logits = {strength: numpy.empty((len(folds), len(rows.question.options))) for strength in strengths}
    by_fold: dict[float, list[Vectors]] = {strength: [] for strength in strengths}

    def try_fold(fold: int, strength: float) -> None:
        weights, unseen = fit(numpy.flatnonzero(folds != fold), strength), numpy.flatnonzero(folds == fold)
        logits[strength][unseen] = features[unseen] @ weights[:, :-1].T + weights[:, -1]
        by_fold[strength].append(weights)
        advance()

    for fold in range(choosing):
        for strength in strengths:
            try_fold(fold, strength)
    judged = rows.firsts[folds[rows.firsts] < choosing]
    best = min(strengths, key=lambda strength: sharpened(logits[strength][judged], rows.labels[judged])[0])
    for fold in range(choosing, FOLDS):
        try_fold(fold, best)
    weights = fit(numpy.arange(len(folds)), best)
    advance()
    return Linear(weights, logits[best], by_fold[best])


def sharpened(logits: Floats, labels: Any) -> tuple[float, float]:
    """The least loss that a multiple of the logits has, and that multiple."""
    from scipy.optimize import minimize_scalar

    targets = doubtful_targets(logits, labels)
    found = minimize_scalar(
        lambda power: cross_entropy(logits * numpy.exp(power), targets, labels.ndim == 2)[0],
        bounds=numpy.log(_SHARPNESS_RANGE),
        options={"xatol": 0.01},
    )
    return float(found.fun), float(numpy.exp(found.x))


def _folds_to_choose(rows: TrainingSet) -> int:
    return min(FOLDS, -(-_ROWS_TO_CHOOSE * FOLDS // len(rows.firsts)))
