"""A logistic regression on a sentence encoder's vectors, with the examples that say what it has seen."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate, Question
from gateway.learners.encoders.encoder import unit
from gateway.learners.examples import Examples, option_texts
from gateway.learners.learner import FOLDS, Indices, Steps, TextEncoder, Trained, TrainingSet, Vectors
from gateway.learners.logits import probabilities_of
from gateway.policy.profile import StoredArray, StoredHead

# scikit-learn's C: the first suits noisy labels, and the second clean ones.
_STRENGTHS = (2.0, 20.0)
# How far the directions in which one option's rows differ are discounted.
_WHITENING = 0.3
_SHARPNESS = numpy.geomspace(0.05, 4, 60)
_STAND_INS = 25
# Far above any that a fit gives. Random bytes mostly spell larger ones.
_LARGEST_WEIGHT = 1e5


@dataclass(frozen=True)
class LogisticHead:
    # A row for each option: its weights, and then its bias.
    weights: Vectors
    examples: Examples

    def classify(self, states: Sequence[str], vectors: Vectors | None) -> list[Estimate]:
        assert vectors is not None
        logits = numpy.einsum("nd,kd->nk", vectors, self.weights[:, :-1]) + self.weights[:, -1]
        return self.examples.estimates(probabilities_of(logits), vectors)


class Logistic:
    uses_encoder = True

    def takes(self, rows: TrainingSet) -> bool:
        return rows.question.kind != "tags" and rows.shape.is_all_text

    def fit(self, rows: TrainingSet, encoder: TextEncoder | None, steps: Steps) -> Trained:
        # Imported late, like scikit-learn: serving needs neither.
        from threadpoolctl import threadpool_limits

        assert encoder is not None
        texts, options = zip(*option_texts(rows.question), strict=True)
        vectors = encoder.encode(rows.states)
        regression = _Regression(vectors, rows.labels, encoder.encode(texts), numpy.array(options))
        # The matrices are small. On a busy machine, several threads spend most of their time waiting for each other.
        with threadpool_limits(1), steps(FOLDS * len(_STRENGTHS) + 1) as advance:
            weights, logits = _cross_validate(regression, rows.folds, rows.firsts, advance)
            examples, out_of_fold = Examples.of(rows, vectors, probabilities_of(logits))
        return Trained(
            examples.stored("logistic", encoder, {"weights": StoredArray.of(weights, "<f4")}), out_of_fold
        )

    def load(self, head: StoredHead, question: Question) -> LogisticHead:
        weights, examples = head.arrays["weights"].load(), Examples.load(head, question)
        is_whole = weights.shape == (len(question.options), examples.vectors.shape[-1] + 1)
        # A profile before version 5 has no checksum to show that its bytes were overwritten.
        if not (is_whole and (abs(weights) < _LARGEST_WEIGHT).all()):
            raise ValueError
        return LogisticHead(weights, examples)


LEARNER = Logistic()


@dataclass(frozen=True)
class _Regression:
    vectors: Vectors
    labels: Indices
    # Of the options' names and descriptions, and the option of each.
    option_vectors: Vectors
    option_labels: Indices

    @property
    def options(self) -> int:
        return int(self.option_labels.max()) + 1

    def weights(self, chosen: Indices, strength: float) -> Vectors:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        vectors, labels = self._with_options(chosen)
        spread = (
            vectors
            - numpy.stack([vectors[labels == option].mean(0) for option in range(self.options)])[labels]
        )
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
        return numpy.vstack([-weights / 2, weights / 2]) if self.options == 2 else weights

    def _with_options(self, chosen: Indices) -> tuple[Vectors, Indices]:
        vectors, labels = (
            [self.vectors[chosen], self.option_vectors],
            [self.labels[chosen], self.option_labels],
        )
        counts = numpy.bincount(labels[0], minlength=self.options)
        centres = numpy.stack(
            [self.option_vectors[self.option_labels == one].mean(0) for one in range(len(counts))]
        )
        # Against whole crowds of rows, a lone name would never win. So an option without rows gets stand-ins,
        # which differ from its name as other options' rows differ from theirs.
        random = numpy.random.default_rng(0)
        for option in numpy.flatnonzero(counts == 0) if counts.any() else ():
            lent = random.choice(chosen, min(_STAND_INS, int(numpy.median(counts[counts > 0]))))
            vectors.append(unit(centres[option] + self.vectors[lent] - centres[self.labels[lent]]))
            labels.append(numpy.full(len(lent), option))
        return numpy.vstack(vectors), numpy.concatenate(labels)


def _cross_validate(
    regression: _Regression, folds: Indices, judged: Indices, advance: Callable[[], None]
) -> tuple[Vectors, Vectors]:
    """The weights for all rows, and each row's logits out of fold, at what suits the `judged` rows best."""
    tried = []
    for strength in _STRENGTHS:
        logits = numpy.empty((len(folds), regression.options), numpy.float32)
        for fold in range(FOLDS):
            weights = regression.weights(numpy.flatnonzero(folds != fold), strength)
            logits[folds == fold] = regression.vectors[folds == fold] @ weights[:, :-1].T + weights[:, -1]
            advance()
        own, labels = logits[judged], regression.labels[judged]
        loss, sharpness = min((_loss(own * sharpness, labels), sharpness) for sharpness in _SHARPNESS)
        tried.append((loss, strength, sharpness, logits))
    _, strength, sharpness, logits = min(tried, key=lambda trial: trial[0])
    weights = (regression.weights(numpy.arange(len(folds)), strength) * sharpness).astype(numpy.float32)
    advance()
    return weights, logits * sharpness


def _loss(logits: NDArray[Any], labels: Indices) -> float:
    # One doubtful row is added, or rows that are all answered rightly would make the head certain.
    losses = -numpy.log(probabilities_of(logits) + 1e-300)
    return float(
        losses[numpy.arange(len(labels)), labels].sum() + numpy.partition(losses, 1, axis=1)[:, 1].mean()
    )
