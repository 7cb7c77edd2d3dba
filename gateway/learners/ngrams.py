"""A logistic regression for each tag or option, on a sentence encoder's vectors and the text's n-grams.

An answer often hangs on one word, which the vector of a whole text blurs.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate, Question
from gateway.learners.examples import Examples, option_texts
from gateway.learners.learner import FOLDS, Labels, Steps, TextEncoder, Trained, TrainingSet, Vectors
from gateway.learners.logits import Floats, losses, probabilities_of
from gateway.learners.tfidf import Counts, Vocabulary
from gateway.policy.profile import StoredArray, StoredHead

# scikit-learn's C: the first suits noisy labels, and the second clean ones.
_STRENGTHS = (3.0, 100.0)
_LEAST_SCALE, _MORE_SCALE = 0.5, 2.0
_SHARPNESS = numpy.geomspace(0.1, 3, 20).tolist()
_SHIFTS = numpy.linspace(-2, 3, 16).tolist()
_JUDGED_ANSWERS = 50_000
# Time and memory grow with both.
_MOST_OPTIONS, _MOST_ROWS = 12, 30_000


@dataclass(frozen=True)
class NgramsHead:
    vocabulary: Vocabulary
    # A column for each option. The rows are for the n-grams, then the vector, and then the bias.
    weights: Vectors
    examples: Examples

    def classify(self, states: Sequence[str], vectors: Vectors | None) -> list[Estimate]:
        assert vectors is not None
        logits = (
            numpy.einsum("nd,dk->nk", vectors, self.weights[len(self.vocabulary.hashes) : -1])
            + self.weights[-1]
        )
        for own, state in zip(logits, states, strict=True):
            positions, weights = self.vocabulary.weigh(Counts.of(state))
            own += numpy.einsum("g,gk->k", weights, self.weights[positions])
        return self.examples.estimates(
            probabilities_of(logits, self.examples.question.kind == "tags"), vectors
        )


class _Trial(NamedTuple):
    loss: float
    strength: float
    sharpness: float
    shift: float


class Ngrams:
    uses_encoder = True

    def takes(self, rows: TrainingSet) -> bool:
        return rows.question.kind == "tags" and rows.shape.is_all_text

    def fit(self, rows: TrainingSet, encoder: TextEncoder | None, steps: Steps) -> Trained:
        assert encoder is not None
        of_tags, options = rows.question.kind == "tags", len(rows.question.options)
        # With these and a text that has none, each option has rows for it and against it in every fold.
        named, owners = zip(*option_texts(rows.question), ("", options), strict=True)
        texts = [*rows.states, *named]
        alone = numpy.eye(options + 1, options, dtype=bool)
        flags = numpy.vstack([rows.labels if of_tags else alone[rows.labels], alone[[*owners]]])
        vectors, counts = encoder.encode(texts), list(map(Counts.of, texts))
        vocabulary = Vocabulary.of(counts)
        features, folds = (
            _features(vocabulary, counts, vectors),
            numpy.append(rows.folds, [FOLDS] * len(named)),
        )
        logits = {strength: numpy.empty((len(rows.states), options)) for strength in _STRENGTHS}
        judged = rows.firsts[: _JUDGED_ANSWERS // options]
        with steps((FOLDS * len(_STRENGTHS) + 1) * options) as advance:
            for fold, strength in product(range(FOLDS), _STRENGTHS):
                weights = _weights(features[folds != fold], flags[folds != fold], strength, advance)
                logits[strength][rows.folds == fold] = features[folds == fold] @ weights[:-1] + weights[-1]
            best = min(
                _scaled(strength, own[judged], rows.labels[judged]) for strength, own in logits.items()
            )
            weights = _weights(features, flags, best.strength, advance) * best.sharpness
        weights[-1] += best.shift
        probabilities = probabilities_of(logits[best.strength] * best.sharpness + best.shift, of_tags)
        examples, out_of_fold = Examples.of(rows, vectors[: len(rows.states)], probabilities)
        arrays = {
            "ngrams": StoredArray.of(vocabulary.hashes, "<i4"),
            "rarities": StoredArray.of(vocabulary.rarities, "<f4"),
            "weights": StoredArray.of(weights, "<f2"),
        }
        return Trained(examples.stored("ngrams", encoder, arrays), out_of_fold)

    def load(self, head: StoredHead, question: Question) -> NgramsHead:
        vocabulary = Vocabulary(
            head.arrays["ngrams"].load().astype(numpy.intp), head.arrays["rarities"].load()
        )
        weights, examples = head.arrays["weights"].load().astype(numpy.float32), Examples.load(head, question)
        if weights.shape != (len(vocabulary.hashes) + examples.vectors.shape[1] + 1, len(question.options)):
            raise ValueError
        return NgramsHead(vocabulary, weights, examples)


LEARNER = Ngrams()


def is_affordable(rows: TrainingSet) -> bool:
    """For a question that is not of tags. An option with no rows would never win here."""
    options = len(rows.question.options)
    return options == len(numpy.unique(rows.labels)) <= _MOST_OPTIONS and len(rows.states) <= _MOST_ROWS


def _features(vocabulary: Vocabulary, counts: Sequence[Counts], vectors: Vectors) -> Any:
    # Imported late, like scikit-learn: serving needs neither.
    from scipy import sparse

    positions, weights = zip(*map(vocabulary.weigh, counts), strict=True)
    starts = numpy.cumsum([0, *map(len, positions)])
    ngrams = sparse.csr_matrix(
        (numpy.concatenate(weights), numpy.concatenate(positions), starts),
        (len(counts), len(vocabulary.hashes)),
    )
    return sparse.hstack([ngrams, vectors], "csr", numpy.float64)


def _weights(
    features: Any, flags: NDArray[numpy.bool_], strength: float, advance: Callable[[], None]
) -> Vectors:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    columns, counts = [], features.getnnz(0)
    # Every row has every dimension of the vector.
    is_ngram = counts < features.shape[0]
    for own in flags.T:
        # An n-gram that the option's rows have far more often than the others may take a larger weight.
        in_own = features[own].getnnz(0)
        excess = numpy.maximum(in_own / (own.sum() + 1) - (counts - in_own) / (~own).sum(), 0) * is_ngram
        scales = numpy.where(is_ngram, _LEAST_SCALE + _MORE_SCALE * excess / max(excess.max(), 1e-9), 1)
        scaled = features.copy()
        scaled.data *= scales[scaled.indices]
        regression = LogisticRegression(
            C=strength, solver="liblinear", dual=True, tol=0.1, max_iter=30, random_state=0
        )
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            regression.fit(scaled, own)
        columns.append(numpy.append(regression.coef_[0] * scales, regression.intercept_))
        advance()
    return numpy.column_stack(columns).astype(numpy.float32)


def _scaled(strength: float, logits: Floats, labels: Labels) -> _Trial:
    """With the sharpness and the shift that suit all the options. Most tags have too few rows for their own."""
    of_tags = labels.ndim == 2
    # One doubtful row is added, or rows that are all answered rightly would make the head certain.
    margin = float((abs(logits).min(1) if of_tags else numpy.diff(numpy.sort(logits)[:, -2:])).mean())

    def trial(sharpness: float, shift: float) -> _Trial:
        loss = losses(probabilities_of(logits * sharpness + shift, of_tags), labels).sum()
        return _Trial(float(loss) + sharpness * margin, strength, sharpness, shift)

    return min(trial(*scaling) for scaling in product(_SHARPNESS, _SHIFTS if of_tags else [0.0]))
