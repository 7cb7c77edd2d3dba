"""Fits a head, and says what it would have answered for each row without having seen that row."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from gateway.core.decision import Question
from gateway.core.layers.calibration import HeadOutput
from gateway.learners.encoder import Vectors, unit
from gateway.learners.head import Head, Indices, familiarity, nearest, softmax

_FOLDS = 5
# scikit-learn's C: the first suits noisy labels, and the second clean ones.
_STRENGTHS = (2.0, 20.0)
FITS_A_HEAD = _FOLDS * len(_STRENGTHS) + 1
# How far the directions in which one option's rows differ are discounted.
_WHITENING = 0.3
# The share of ordinary states that count as unfamiliar, which is the price of catching the foreign ones.
_NOVEL_SHARE = 0.03
# So that a profile's size and a look-up's time stay bounded.
_MOST_EXAMPLES = 30_000
_STAND_INS = 25
_SHARPNESS = numpy.geomspace(0.05, 4, 60)


@dataclass(frozen=True)
class Rows:
    """One question's distinct states, in an order that says nothing about them."""

    question: Question
    texts: Sequence[str]
    labels: Indices
    vectors: Vectors
    # Near copies share a number: the position of the first of them.
    groups: Indices
    # Of `option_texts`, and the option of each.
    option_vectors: Vectors
    option_labels: Indices
    # Which were drawn at random from the traffic, and so may certify. None means all.
    random: NDArray[numpy.bool_] | None = None


class Trained(NamedTuple):
    head: Head
    # By row, from heads and examples that leave out the row's group.
    out_of_fold: dict[int, HeadOutput]


def option_texts(question: Question) -> list[tuple[str, int]]:
    """Each option's name and description, which count as examples of it."""
    return [
        (text, index)
        for index, option in enumerate(question.options)
        for text in (re.sub(r"[_\-/.]+|(?<=[a-z])(?=[A-Z])", " ", option.name), option.description)
        if text is not None
    ]


def train(rows: Rows, chosen: Indices, advance: Callable[[], None]) -> Trained:
    # The matrices are small. On a busy machine, several threads spend most of their time waiting for each other.
    with threadpool_limits(1):
        return _train(rows, chosen, advance)


def _train(rows: Rows, chosen: Indices, advance: Callable[[], None]) -> Trained:
    folds = numpy.unique(rows.groups[chosen], return_inverse=True)[1] % _FOLDS
    vectors, labels = rows.vectors[chosen], rows.labels[chosen]
    tried = []
    for strength in _STRENGTHS:
        logits = numpy.empty((len(chosen), len(rows.question.options)), numpy.float32)
        for fold in range(_FOLDS):
            weights = _regress(rows, chosen[folds != fold], strength)
            logits[folds == fold] = vectors[folds == fold] @ weights[:, :-1].T + weights[:, -1]
            advance()
        loss, sharpness = min((_loss(logits * sharpness, labels), sharpness) for sharpness in _SHARPNESS)
        tried.append((loss, strength, sharpness, logits))
    _, strength, sharpness, logits = min(tried, key=lambda trial: trial[0])
    weights = (_regress(rows, chosen, strength) * sharpness).astype(numpy.float32)
    advance()

    kept = chosen[:_MOST_EXAMPLES]
    names = [option.name for option in rows.question.options]
    head = Head(
        weights, rows.vectors[kept], rows.labels[kept], [rows.texts[row] for row in kept], names, -1.0
    )
    found = list(nearest(vectors, head.examples, (rows.groups[chosen], rows.groups[kept])))
    least = numpy.quantile([familiarity(similarities) for _, similarities in found], _NOVEL_SHARE)
    head = replace(head, least_similarity=float(numpy.clip(least, -1, 1)))
    outputs = map(head.output, softmax(logits * sharpness), found)
    return Trained(head, dict(zip(chosen.tolist(), outputs, strict=True)))


def _regress(rows: Rows, chosen: Indices, strength: float) -> Vectors:
    vectors, labels = _with_options(rows, chosen)
    options = len(rows.question.options)
    spread = vectors - numpy.stack([vectors[labels == option].mean(0) for option in range(options)])[labels]
    covariance = spread.T @ spread
    covariance *= len(covariance) / max(float(covariance.trace()), 1e-9)
    values, directions = numpy.linalg.eigh(
        _WHITENING * covariance + (1 - _WHITENING) * numpy.eye(len(covariance))
    )
    whitening = (directions / numpy.sqrt(values)).astype(numpy.float32)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        fitted = LogisticRegression(C=strength, max_iter=300).fit(vectors @ whitening, labels)
    weights: Vectors = numpy.column_stack([fitted.coef_ @ whitening.T, fitted.intercept_]).astype(
        numpy.float32
    )
    # For two options, scikit-learn gives the second's odds alone.
    return numpy.vstack([-weights / 2, weights / 2]) if options == 2 else weights


def _with_options(rows: Rows, chosen: Indices) -> tuple[Vectors, Indices]:
    vectors, labels = [rows.vectors[chosen], rows.option_vectors], [rows.labels[chosen], rows.option_labels]
    counts = numpy.bincount(labels[0], minlength=len(rows.question.options))
    centres = numpy.stack(
        [rows.option_vectors[rows.option_labels == one].mean(0) for one in range(len(counts))]
    )
    # Against whole crowds of rows, a lone name would never win. So an option without rows gets stand-ins,
    # which differ from its name as other options' rows differ from theirs.
    random = numpy.random.default_rng(0)
    for option in numpy.flatnonzero(counts == 0) if counts.any() else ():
        lent = random.choice(chosen, min(_STAND_INS, int(numpy.median(counts[counts > 0]))))
        vectors.append(unit(centres[option] + rows.vectors[lent] - centres[rows.labels[lent]]))
        labels.append(numpy.full(len(lent), option))
    return numpy.vstack(vectors), numpy.concatenate(labels)


def _loss(logits: NDArray[Any], labels: Indices) -> float:
    # One doubtful row is added, or rows that are all answered rightly would make the head certain.
    losses = -numpy.log(softmax(logits) + 1e-300)
    return float(
        losses[numpy.arange(len(labels)), labels].sum() + numpy.partition(losses, 1, axis=1)[:, 1].mean()
    )
