"""For a question of tags: a logistic regression for each, on a sentence encoder's vectors and the text's n-grams.

A tag often hangs on one word, which the vector of a whole text blurs.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate, Question
from gateway.learners.examples import Examples, option_texts
from gateway.learners.learner import FOLDS, Steps, TextEncoder, Trained, TrainingSet, Vectors
from gateway.learners.logits import losses, probabilities_of
from gateway.learners.ngrams import Counts, Vocabulary
from gateway.policy.profile import StoredArray, StoredHead

# scikit-learn's C. What suits the rows' noise is left to the sharpness.
_STRENGTH = 20.0
_SHARPNESS = numpy.geomspace(0.1, 3, 30)
_SHIFTS = numpy.linspace(-3, 3, 25)
_JUDGED_ROWS = 2000


@dataclass(frozen=True)
class TagsHead:
    vocabulary: Vocabulary
    # A column for each tag. The rows are for the n-grams, then the vector, and then the bias.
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
        return self.examples.estimates(probabilities_of(logits, of_tags=True), vectors)


class Tags:
    uses_encoder = True

    def takes(self, rows: TrainingSet) -> bool:
        return rows.question.kind == "tags" and rows.is_all_text

    def fit(self, rows: TrainingSet, encoder: TextEncoder | None, steps: Steps) -> Trained:
        assert encoder is not None
        count, tags = rows.labels.shape
        # With these and a text that has none, each tag has rows for it and against it in every fold.
        named, owners = zip(*option_texts(rows.question), ("", tags), strict=True)
        texts, labels = (
            [*rows.states, *named],
            numpy.vstack([rows.labels, numpy.eye(tags + 1, tags, dtype=bool)[[*owners]]]),
        )
        vectors, counts = encoder.encode(texts), list(map(Counts.of, texts))
        vocabulary = Vocabulary.of(counts)
        features, folds = (
            _features(vocabulary, counts, vectors),
            numpy.append(rows.folds, [FOLDS] * len(named)),
        )
        logits = numpy.empty((count, tags))
        with steps((FOLDS + 1) * tags) as advance:
            for fold in range(FOLDS):
                weights = _weights(features[folds != fold], labels[folds != fold], advance)
                logits[rows.folds == fold] = features[folds == fold] @ weights[:-1] + weights[-1]
            weights = _weights(features, labels, advance)
        judged = rows.firsts[:_JUDGED_ROWS]
        sharpness, shift = _scaling(logits[judged], rows.labels[judged])
        weights *= sharpness
        weights[-1] += shift
        probabilities = probabilities_of(logits * sharpness + shift, of_tags=True)
        examples, out_of_fold = Examples.of(rows, vectors[:count], probabilities)
        arrays = {
            "ngrams": StoredArray.of(vocabulary.hashes, "<i4"),
            "rarities": StoredArray.of(vocabulary.rarities, "<f4"),
            "weights": StoredArray.of(weights, "<f2"),
        }
        return Trained(examples.stored("tags", encoder, arrays), out_of_fold)

    def load(self, head: StoredHead, question: Question) -> TagsHead:
        vocabulary = Vocabulary(
            head.arrays["ngrams"].load().astype(numpy.intp), head.arrays["rarities"].load()
        )
        weights, examples = head.arrays["weights"].load().astype(numpy.float32), Examples.load(head, question)
        if weights.shape != (len(vocabulary.hashes) + examples.vectors.shape[1] + 1, len(question.options)):
            raise ValueError
        return TagsHead(vocabulary, weights, examples)


LEARNER = Tags()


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


def _weights(features: Any, labels: NDArray[numpy.bool_], advance: Callable[[], None]) -> Vectors:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    columns = []
    for has_tag in labels.T:
        regression = LogisticRegression(C=_STRENGTH, solver="liblinear", dual=True, tol=0.05, random_state=0)
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            regression.fit(features, has_tag)
        columns.append(numpy.append(regression.coef_[0], regression.intercept_))
        advance()
    return numpy.column_stack(columns).astype(numpy.float32)


def _scaling(logits: NDArray[Any], labels: NDArray[numpy.bool_]) -> tuple[float, float]:
    """The sharpness and the shift that suit all the tags. Most have too few rows for their own."""
    # One doubtful row is added, or rows that are all answered rightly would make the head certain.
    closest = numpy.unravel_index(abs(logits).argmin(), logits.shape)

    def loss(scaling: tuple[float, float]) -> float:
        scaled = logits * scaling[0] + scaling[1]
        return float(losses(probabilities_of(scaled, of_tags=True), labels).sum() + abs(scaled[closest]))

    return min(product(_SHARPNESS.tolist(), _SHIFTS.tolist()), key=loss)
