"""Learns to know the states that the user marked as out of scope. It adds to the check for unfamiliar ones."""

from collections.abc import Sequence

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate
from gateway.learners.learner import FOLDS, Indices, Vectors
from gateway.learners.linear import logits_by
from gateway.policy import doubts

FEWEST_OUT_OF_SCOPE = FOLDS
_STRENGTH = 3.0
# Of the other rows, at most so many may be taken for such.
_MOST_TURNED_AWAY = 0.02


def fit_scope(
    vectors: Vectors, is_outside: NDArray[numpy.bool_], groups: Indices
) -> tuple[Vectors, list[bool]]:
    """Weights whose logit is positive out of scope, and what they say of each row out of fold."""
    from sklearn.linear_model import LogisticRegression

    def weights(rows: NDArray[numpy.bool_]) -> Vectors:
        fitted = LogisticRegression(C=_STRENGTH, class_weight="balanced", max_iter=300)
        fitted.fit(vectors[rows], is_outside[rows])
        return numpy.column_stack([fitted.coef_, fitted.intercept_]).astype(numpy.float32)

    # Dealt apart, so that every fold has some of both.
    folds, logits = numpy.empty(len(groups), numpy.intp), numpy.empty(len(groups))
    for side in (is_outside, ~is_outside):
        folds[side] = numpy.unique(groups[side], return_inverse=True)[1] % FOLDS
    for fold in range(FOLDS):
        logits[folds == fold] = logits_by(weights(folds != fold), vectors[folds == fold])[:, 0]
    cut = max(0.0, float(numpy.quantile(logits[~is_outside], 1 - _MOST_TURNED_AWAY)))
    whole = weights(folds >= 0)
    whole[0, -1] -= cut
    return whole, (logits > cut).tolist()


def checked_for_scope(answers: Sequence[Estimate], weights: Vectors, vectors: Vectors) -> list[Estimate]:
    return marked_outside(answers, (logits_by(weights, vectors)[:, 0] > 0).tolist())


def marked_outside(answers: Sequence[Estimate], are_outside: Sequence[bool]) -> list[Estimate]:
    return [
        answer._replace(doubt=doubts.OUT_OF_SCOPE) if is_outside else answer
        for answer, is_outside in zip(answers, are_outside, strict=True)
    ]
