"""A logistic regression on a sentence encoder's vectors, with the examples that say what it has seen."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate, Neighbour, Question
from gateway.learners.encoders.encoder import unit
from gateway.learners.learner import FOLDS, Indices, Steps, TextEncoder, Trained, TrainingSet, Vectors
from gateway.policy import doubts
from gateway.policy.policy import EXAMPLES_SHOWN
from gateway.policy.profile import StoredArray, StoredHead

# scikit-learn's C: the first suits noisy labels, and the second clean ones.
_STRENGTHS = (2.0, 20.0)
# How far the directions in which one option's rows differ are discounted.
_WHITENING = 0.3
_SHARPNESS = numpy.geomspace(0.05, 4, 60)
_STAND_INS = 25
# One close example may be a fluke, so a state's familiarity is its mean similarity to a few.
_FAMILIARITY_NEIGHBOURS = 5
# The share of ordinary states that count as unfamiliar, which is the price of catching the foreign ones.
_UNFAMILIAR_SHARE = 0.03
# So that a profile's size and a look-up's time stay bounded.
_MOST_EXAMPLES = 30_000
_CHUNK_ROWS = 512
# Far above any that a fit gives. Random bytes mostly spell larger ones.
_LARGEST_WEIGHT = 1e5

Nearest = tuple[Indices, Vectors]


@dataclass(frozen=True)
class LogisticHead:
    # A row for each option: its weights, and then its bias.
    weights: Vectors
    examples: Vectors
    labels: Indices
    texts: Sequence[str] | None
    names: Sequence[str]
    least_similarity: float

    def classify(self, states: Sequence[str], vectors: Vectors | None) -> list[Estimate]:
        assert vectors is not None
        logits = numpy.einsum("nd,kd->nk", vectors, self.weights[:, :-1]) + self.weights[:, -1]
        return list(map(self.estimate, _softmax(logits), _nearest(vectors, self.examples)))

    def estimate(self, probabilities: NDArray[Any], found: Nearest) -> Estimate:
        # By text, since a frequent message is among the examples several times.
        neighbours: dict[str, Neighbour] = {}
        for index, similarity in zip(*found, strict=True):
            if self.texts and (text := self.texts[index]) not in neighbours:
                neighbours[text] = Neighbour(text, self.names[self.labels[index]], float(similarity))
        doubt = doubts.UNFAMILIAR if _familiarity(found[1]) < self.least_similarity else None
        return Estimate(
            tuple(probabilities.tolist()), None, "head", doubt=doubt, nearest=tuple(neighbours.values())
        )


class Logistic:
    uses_encoder = True

    def fit(self, rows: TrainingSet, encoder: TextEncoder | None, steps: Steps) -> Trained:
        # Imported late, like scikit-learn: serving needs neither.
        from threadpoolctl import threadpool_limits

        assert encoder is not None
        texts, options = zip(*_option_texts(rows.question), strict=True)
        vectors = encoder.encode(rows.states)
        regression = _Regression(vectors, rows.labels, encoder.encode(texts), numpy.array(options))
        # A message that is often repeated says no more than any other about new ones.
        firsts = numpy.unique(rows.groups, return_index=True)[1]
        # The matrices are small. On a busy machine, several threads spend most of their time waiting for each other.
        with threadpool_limits(1), steps(FOLDS * len(_STRENGTHS) + 1) as advance:
            weights, logits = _cross_validate(regression, rows.folds, firsts, advance)
            kept, names = slice(_MOST_EXAMPLES), [option.name for option in rows.question.options]
            head = LogisticHead(weights, vectors[kept], rows.labels[kept], rows.states[kept], names, -1.0)
            found = list(_nearest(vectors, head.examples, (rows.groups, rows.groups[kept])))
        least = numpy.quantile([_familiarity(found[row][1]) for row in firsts], _UNFAMILIAR_SHARE)
        head = replace(head, least_similarity=float(numpy.clip(least, -1, 1)))
        stored = StoredHead(
            learner="logistic",
            encoder=encoder.pin,
            settings={"least_similarity": head.least_similarity},
            arrays={
                "weights": StoredArray.of(head.weights, "<f4"),
                "examples": StoredArray.of(head.examples, "<f2"),
                "labels": StoredArray.of(head.labels, "u1"),
            },
            texts=list(rows.states[kept]),
        )
        return Trained(stored, list(map(head.estimate, _softmax(logits), found)))

    def load(self, head: StoredHead, question: Question) -> LogisticHead:
        names = [option.name for option in question.options]
        weights, labels = head.arrays["weights"].load(), head.arrays["labels"].load().astype(numpy.intp)
        examples = head.arrays["examples"].load().astype(numpy.float32)
        is_whole = (
            weights.shape == (len(names), examples.shape[-1] + 1)
            and len(examples) == len(labels) == len(head.texts or labels)
            and labels.max() < len(names)
            # A profile before version 5 has no checksum, so only these two show that its bytes were overwritten.
            and (abs(weights) < _LARGEST_WEIGHT).all()
            and numpy.allclose(numpy.einsum("ed,ed->e", examples, examples), 1, atol=0.01)
        )
        if not is_whole:
            raise ValueError
        return LogisticHead(
            weights, examples, labels, head.texts, names, float(head.settings["least_similarity"])
        )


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


def _option_texts(question: Question) -> list[tuple[str, int]]:
    """Each option's name and description, which count as examples of it."""
    return [
        (text, index)
        for index, option in enumerate(question.options)
        for text in (re.sub(r"[_\-/.]+|(?<=[a-z])(?=[A-Z])", " ", option.name), option.description)
        if text is not None
    ]


def _loss(logits: NDArray[Any], labels: Indices) -> float:
    # One doubtful row is added, or rows that are all answered rightly would make the head certain.
    losses = -numpy.log(_softmax(logits) + 1e-300)
    return float(
        losses[numpy.arange(len(labels)), labels].sum() + numpy.partition(losses, 1, axis=1)[:, 1].mean()
    )


def _nearest(
    vectors: Vectors, examples: Vectors, groups: tuple[Indices, Indices] | None = None
) -> Iterator[Nearest]:
    """For each vector, the closest examples and their similarities, the nearest first.

    With `groups`, the vectors' and the examples', those of a vector's own group are left out.
    """
    for start in range(0, len(vectors), _CHUNK_ROWS):
        chunk = vectors[start : start + _CHUNK_ROWS]
        # For one vector, BLAS would only wake threads that then spin.
        similarities = numpy.einsum("nd,ed->ne", chunk, examples) if len(chunk) == 1 else chunk @ examples.T
        if groups:
            similarities[groups[0][start : start + _CHUNK_ROWS, None] == groups[1]] = -numpy.inf
        for row in similarities:
            top = numpy.argpartition(-row, min(EXAMPLES_SHOWN, len(row) - 1))[:EXAMPLES_SHOWN]
            top = top[numpy.argsort(-row[top], kind="stable")]
            top = top[numpy.isfinite(row[top])]
            yield top, row[top]


def _familiarity(similarities: Vectors) -> float:
    return float(similarities[:_FAMILIARITY_NEIGHBOURS].mean()) if len(similarities) else -1.0


def _softmax(logits: NDArray[Any]) -> NDArray[numpy.float64]:
    """scipy's would cost a server a quarter of a second to import."""
    weights = numpy.exp(logits.astype(numpy.float64) - logits.max(-1, keepdims=True))
    shares: NDArray[numpy.float64] = weights / weights.sum(-1, keepdims=True)
    return shares
