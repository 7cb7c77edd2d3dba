"""A linear model of the text's n-grams, added to one of its vector.

An answer often hangs on one word, which the vector of a whole text blurs. The two are fitted apart and then weighed,
which is as accurate as fitting them together and many times as fast.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy
from numpy.typing import NDArray

from gateway.concurrency import stop_if_cancelled
from gateway.core.decision import Estimate, Question
from gateway.learners import logistic
from gateway.learners.blending import blend
from gateway.learners.examples import UNFAMILIAR_SHARE, Examples, option_texts
from gateway.learners.learner import Indices, Steps, Trained, TrainingSet, Vectors
from gateway.learners.linear import Linear, cross_validate, logits_by, steps_for
from gateway.learners.logits import Floats
from gateway.learners.tfidf import Vocabulary
from gateway.policy.profile import StoredArray, StoredHead

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

# scikit-learn's C: the first suits noisy labels, and the last clean ones.
_NGRAM_STRENGTHS, _TAG_STRENGTHS = (0.1, 0.5, 3.0), (0.3, 3.0)


@dataclass(frozen=True)
class NgramsHead:
    vocabulary: Vocabulary
    # A row for each n-gram, and a column for each option.
    ngram_weights: Vectors
    # A row for each option: its weights of the vector, and then its bias.
    weights: Vectors
    examples: Examples

    def classify(self, states: Sequence[str], vectors: Vectors | None) -> list[Estimate]:
        assert vectors is not None
        logits = logits_by(self.weights, vectors) + self.vocabulary.weigh(states) @ self.ngram_weights
        return self.examples.estimates(logits, vectors)


class ByNgrams(NamedTuple):
    vocabulary: Vocabulary
    # A sparse row for each of the rows.
    features: Any
    model: Linear


class Ngrams:
    uses_encoder = True

    def takes(self, rows: TrainingSet, encoder: "Encoder | None") -> bool:
        # An option with no rows would never win here.
        return rows.shape.is_all_text and (rows.of_tags or rows.has_every_option)

    def may_help(self, rows: TrainingSet, best: Floats | None) -> bool:
        return rows.of_tags or rows.are_many

    def fit(self, rows: TrainingSet, encoder: "Encoder | None", steps: Steps) -> Trained:
        assert encoder is not None
        return blended("ngrams", rows, encoder, *by_encoder(rows, encoder, steps), by_ngrams(rows, steps))

    def load(self, head: StoredHead, question: Question) -> NgramsHead:
        vocabulary = Vocabulary(head.arrays["ngrams"].load(), head.arrays["rarities"].load())
        ngram_weights, weights = head.arrays["ngram_weights"].load(), head.arrays["weights"].load()
        examples, options = Examples.load(head, question), len(question.options)
        shapes = (len(vocabulary.hashes), options), (options, examples.vectors.shape[1] + 1)
        if (ngram_weights.shape, weights.shape) != shapes:
            raise ValueError
        return NgramsHead(vocabulary, ngram_weights.astype(numpy.float32), weights, examples)


LEARNER = Ngrams()


def by_encoder(rows: TrainingSet, encoder: "Encoder", steps: Steps) -> tuple[Vectors, Linear]:
    vectors = encoder.encode(rows.states)

    def fit() -> Linear:
        if not rows.of_tags:
            return logistic.fit_vectors(rows, vectors, encoder, steps)
        return _one_against_the_rest(rows, with_named(rows, vectors, encoder), _TAG_STRENGTHS, steps)

    return vectors, rows.shared("vectors", fit)


def by_ngrams(rows: TrainingSet, steps: Steps) -> ByNgrams:
    def fit() -> ByNgrams:
        vocabulary = Vocabulary.of(texts := [*rows.states, *_named(rows)[0]])
        features = vocabulary.weigh(texts)
        model = _one_against_the_rest(rows, features, _NGRAM_STRENGTHS, steps)
        return ByNgrams(vocabulary, features[: len(rows.states)], model)

    return rows.shared("ngrams", fit)


def blended(
    learner: str,
    rows: TrainingSet,
    encoder: "Encoder",
    vectors: Vectors,
    other: Linear,
    words: ByNgrams,
    others_ngram_weights: Vectors | float = 0.0,
    unfamiliar_share: float = UNFAMILIAR_SHARE,
) -> Trained:
    """The `other` model is of the vectors, and may have been tried on only the first of the rows."""
    parts = [other.logits, words.model.logits[: len(other.logits)]]
    found = blend(parts, rows)
    weights, of_words = other.weights * found.weights[0], words.model.weights * found.weights[1]
    weights[:, -1] += of_words[:, -1] + found.bias
    examples, out_of_fold = Examples.of(rows, vectors, found.logits(parts), unfamiliar_share)
    arrays = {
        "ngrams": StoredArray.of(words.vocabulary.hashes, "<i4"),
        "rarities": StoredArray.of(words.vocabulary.rarities, "<f4"),
        "ngram_weights": StoredArray.of(of_words[:, :-1].T + others_ngram_weights * found.weights[0], "<f2"),
        "weights": StoredArray.of(weights, "<f4"),
    }
    return Trained(examples.stored(learner, encoder.pin, arrays), out_of_fold)


def with_named(rows: TrainingSet, vectors: Vectors, encoder: "Encoder") -> Vectors:
    return numpy.vstack([vectors, encoder.encode(_named(rows)[0])])


def _named(rows: TrainingSet) -> tuple[Sequence[str], Indices]:
    """With these and a text that has none, each option has rows for it and against it in every fold."""
    texts, owners = zip(*option_texts(rows.question), ("", len(rows.question.options)), strict=True)
    return texts, numpy.array(owners)


def _one_against_the_rest(
    rows: TrainingSet, features: Any, strengths: Sequence[float], steps: Steps
) -> Linear:
    if not features.shape[1]:
        # No two texts share an n-gram.
        options = len(rows.question.options)
        return Linear(numpy.zeros((options, 1), numpy.float32), numpy.zeros((len(rows.states), options)))
    with steps("Learning", steps_for(rows, strengths)) as advance:
        return cross_validate(rows, features, machines_for(rows, features), strengths, advance)


def machines_for(rows: TrainingSet, features: Any) -> Callable[[Indices, float], Vectors]:
    """Fits a support vector machine for each option. `features` are those of the rows, and then of `_named`."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    options, owners = len(rows.question.options), _named(rows)[1]
    alone = numpy.eye(options + 1, options, dtype=bool)
    flags: NDArray[Any] = numpy.vstack([rows.labels if rows.of_tags else alone[rows.labels], alone[owners]])

    def weights(chosen: Indices, strength: float) -> Vectors:
        chosen = numpy.append(chosen, len(rows.states) + numpy.arange(len(owners)))
        own, found = features[chosen].astype(numpy.float64), []
        for column in flags[chosen].T:
            stop_if_cancelled()
            with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
                machine = LinearSVC(C=strength, dual=True, tol=0.1, max_iter=30, random_state=0).fit(
                    own, column
                )
            found.append(numpy.append(machine.coef_, machine.intercept_))
        return numpy.array(found, numpy.float32)

    return weights
