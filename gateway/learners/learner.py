"""What a learner is. `tests/learners/test_learners.py` checks all of this for each one."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate, Picked, Question, options_in
from gateway.policy.pins import EncoderPin
from gateway.policy.profile import StoredHead
from gateway.policy.states import StateShape

Vectors = NDArray[numpy.float32]
Indices = NDArray[numpy.intp]
# Each row's option or, for tags, a row of flags.
Labels = NDArray[Any]

FOLDS = 5


class TrainingSet(NamedTuple):
    """In an order that says nothing about the rows. The options are in canonical order."""

    question: Question
    states: Sequence[str]
    labels: Labels
    # Near copies share a number.
    groups: Indices
    shape: StateShape = StateShape()

    @property
    def firsts(self) -> Indices:
        """A row of each group. A message that is often repeated says no more than any other about new ones."""
        return numpy.unique(self.groups, return_index=True)[1]

    @property
    def folds(self) -> Indices:
        """For cross-validation. A group stays together."""
        return numpy.unique(self.groups, return_inverse=True)[1] % FOLDS


def label_array(labels: Sequence[Picked], question: Question) -> Labels:
    if question.kind != "tags":
        return numpy.array(labels, numpy.intp)
    flags = numpy.zeros((len(labels), len(question.options)), bool)
    for own, label in zip(flags, labels, strict=True):
        own[list(options_in(label))] = True
    return flags


class TextEncoder(Protocol):
    pin: EncoderPin

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A vector of length 1 for each."""


# Takes a number of steps, and gives what to call after each. That raises once the fit is stopped.
Steps = Callable[[int], AbstractContextManager[Callable[[], None]]]


class Trained(NamedTuple):
    head: StoredHead
    # For each row: the answer of a head that learned from nothing in the row's group.
    out_of_fold: list[Estimate]


class Classifier(Protocol):
    def classify(self, states: Sequence[str], vectors: Vectors | None) -> list[Estimate]:
        """With an encoder, `vectors` are those of the head's `text_of` each. A state unlike its rows gets a doubt."""


class Learner(Protocol):
    uses_encoder: bool

    def takes(self, rows: TrainingSet) -> bool:
        """Whether it is for such a question, and such states."""

    def fit(self, rows: TrainingSet, encoder: TextEncoder | None, steps: Steps) -> Trained:
        """The same rows give the same head. Its `texts`, the first so many states, are dropped unless wanted."""

    def load(self, head: StoredHead, question: Question) -> Classifier:
        """Raises KeyError or ValueError if the head is not whole."""
