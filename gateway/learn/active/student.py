"""A quick head for one question, fitted again and again to the labels so far. No reserved row is among those."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy

from gateway.core.decision import Option, Question
from gateway.learners import logistic, ngrams
from gateway.learners.blending import blend
from gateway.learners.learner import FOLDS, Indices, TrainingSet, Vectors
from gateway.learners.linear import logits_by, sharpened
from gateway.learners.logits import Floats, probabilities_of
from gateway.policy.calibration import logits_of

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

# The probabilities are fitted to the latest so many guesses, within limits.
_FEWEST_GUESSES, _MOST_GUESSES = 30, 250
_STRENGTH, _TAG_STRENGTH = 20.0, 3.0
# About what calibrating comes to.
_SHARPNESS, _TAG_SHARPNESS = 1.5, 4.0


@dataclass(frozen=True)
class Student:
    # In the order in which they were asked.
    rows: TrainingSet
    vectors: Vectors
    encoder: "Encoder"
    # By row: what an earlier student's `guess` was, before the row had a label.
    guesses: Mapping[int, Sequence[float]] = field(default_factory=dict)

    @property
    def can_calibrate(self) -> bool:
        return len(self.vectors) >= _FEWEST_GUESSES

    def guess(self, vectors: Vectors) -> Floats:
        return probabilities_of(self._logits(self._weights, vectors), self.rows.of_tags)

    def calibrated(self, vectors: Vectors) -> Floats:
        return self._calibrated(self._logits(self._weights, vectors))

    def out_of_fold(self) -> Floats:
        return self._calibrated(self._logits_out_of_fold)

    def _logits(self, weights: Vectors, vectors: Vectors) -> Floats:
        sharpness = _TAG_SHARPNESS if self.rows.of_tags else _SHARPNESS
        return logits_by(weights, vectors).astype(numpy.float64) * sharpness

    def _calibrated(self, logits: Floats) -> Floats:
        sharpness, shift = self._scaling
        return probabilities_of(logits * sharpness + shift, self.rows.of_tags)

    @cached_property
    def _weights(self) -> Vectors:
        return self._fit(numpy.arange(len(self.vectors)))

    @cached_property
    def _logits_out_of_fold(self) -> Floats:
        folds, found = self.rows.folds, numpy.empty((len(self.vectors), len(self.rows.question.options)))
        for fold in range(FOLDS):
            found[folds == fold] = self._logits(
                self._fit(numpy.flatnonzero(folds != fold)), self.vectors[folds == fold]
            )
        return found

    @cached_property
    def _scaling(self) -> tuple[float, Floats | float]:
        """By the guesses, if there are enough. Cross-validation is too gloomy about rows that were chosen as hard."""
        if len(rows := numpy.array(list(self.guesses)[-_MOST_GUESSES:], numpy.intp)) >= _FEWEST_GUESSES:
            logits = numpy.array([logits_of(self.guesses[row], self.rows.of_tags) for row in rows.tolist()])
        else:
            rows, logits = numpy.arange(len(self.vectors)), self._logits_out_of_fold
        if not self.rows.of_tags:
            return sharpened(logits, self.rows.labels[rows])[1], 0.0
        found = blend([logits], self.rows.only(rows))
        return found.weights[0], found.bias

    @cached_property
    def _fit(self) -> Callable[[Indices], Vectors]:
        if self.rows.of_tags:
            machines = ngrams.machines_for(
                self.rows, ngrams.with_named(self.rows, self.vectors, self.encoder)
            )
            return lambda chosen: machines(chosen, _TAG_STRENGTH)
        regression = logistic.Regression.of(
            _described(self.rows.question), self.rows.labels, self.vectors, self.encoder
        )
        return lambda chosen: regression.weights(chosen, _STRENGTH)


def _described(question: Question) -> Question:
    """The word "yes" says nothing of a state, so the question itself stands for that side."""
    if question.kind != "noul":
        return question
    yes, no = question.options
    return question._replace(options=(Option(yes.name, yes.description or question.instructions), no))
