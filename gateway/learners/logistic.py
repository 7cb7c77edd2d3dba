"""A logistic regression on a sentence encoder's vectors, with the examples that say what it has seen."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy

from gateway.core.decision import Estimate, Question
from gateway.learners.examples import Examples, option_texts
from gateway.learners.learner import Indices, Steps, Trained, TrainingSet, Vectors, unit
from gateway.learners.linear import Linear, cross_validate, logits_by, sharpened, steps_for
from gateway.learners.logits import Floats
from gateway.policy.profile import StoredArray, StoredHead

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

# scikit-learn's C: the first suits noisy labels, and the second clean ones.
_STRENGTHS = (2.0, 20.0)
# How far the directions in which one option's rows differ are discounted.
_WHITENING = 0.3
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
        return self.examples.estimates(logits_by(self.weights, vectors), vectors)


class Logistic:
    uses_encoder = True

    def takes(self, rows: TrainingSet, encoder: "Encoder | None") -> bool:
        return not rows.of_tags and rows.shape.is_all_text

    def may_help(self, rows: TrainingSet, best: Floats | None) -> bool:
        """With many rows, n-grams add to it and cost next to nothing."""
        return not (rows.are_many and rows.has_every_option)

    def fit(self, rows: TrainingSet, encoder: "Encoder | None", steps: Steps) -> Trained:
        assert encoder is not None
        vectors = encoder.encode(rows.states)
        weights, logits, _ = fit_vectors(rows, vectors, encoder, steps)
        _, sharpness = sharpened(logits[rows.judged()], rows.labels[rows.judged()])
        examples, out_of_fold = Examples.of(rows, vectors, logits * sharpness)
        arrays = {"weights": StoredArray.of(weights * sharpness, "<f4")}
        return Trained(examples.stored("logistic", encoder.pin, arrays), out_of_fold)

    def load(self, head: StoredHead, question: Question) -> LogisticHead:
        weights, examples = head.arrays["weights"].load(), Examples.load(head, question)
        is_whole = weights.shape == (len(question.options), examples.vectors.shape[-1] + 1)
        # A profile before version 5 has no checksum to show that its bytes were overwritten.
        if not (is_whole and (abs(weights) < _LARGEST_WEIGHT).all()):
            raise ValueError
        return LogisticHead(weights, examples)


LEARNER = Logistic()


def fit_vectors(rows: TrainingSet, vectors: Vectors, encoder: "Encoder", steps: Steps) -> Linear:
    # Imported late, like scikit-learn: serving needs neither.
    from threadpoolctl import threadpool_limits

    regression = Regression.of(rows.question, rows.labels, vectors, encoder)
    # The matrices are small. On a busy machine, several threads spend most of their time waiting for each other.
    with threadpool_limits(1), steps("Learning", steps_for(rows, _STRENGTHS)) as advance:
        return cross_validate(rows, vectors, regression.weights, _STRENGTHS, advance)


@dataclass(frozen=True)
class Regression:
    vectors: Vectors
    labels: Indices
    # Of the options' names and descriptions, and the option of each.
    option_vectors: Vectors
    option_labels: Indices

    @classmethod
    def of(cls, question: Question, labels: Indices, vectors: Vectors, encoder: "Encoder") -> "Regression":
        texts, options = zip(*option_texts(question), strict=True)
        return cls(vectors, labels, encoder.encode(texts), numpy.array(options))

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
            # With only the options' names to learn from, it suspects that they are numbers.
            warnings.filterwarnings("ignore", "The number of unique classes")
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
