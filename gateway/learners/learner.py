"""What a learner is. `tests/learners/test_learners.py` checks all of this for each one."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate, Question
from gateway.policy.pins import EncoderPin
from gateway.policy.profile import StoredHead

Vectors = NDArray[numpy.float32]
Indices = NDArray[numpy.intp]

FOLDS = 5


class TrainingSet(NamedTuple):
    """In an order that says nothing about the rows. The options are in canonical order."""

    question: Question
    states: Sequence[str]
    labels: Indices
    # Near copies share a number.
    groups: Indices

    @property
    def folds(self) -> Indices:
        """For cross-validation. A group stays together."""
        return numpy.unique(self.groups, return_inverse=True)[1] % FOLDS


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
        """`vectors` are the states', if the head names an encoder. A state unlike its rows gets a doubt."""


class Learner(Protocol):
    uses_encoder: bool

    def fit(self, rows: TrainingSet, encoder: TextEncoder | None, steps: Steps) -> Trained:
        """The same rows give the same head. Its `texts` are dropped unless the user wants them kept."""

    def load(self, head: StoredHead, question: Question) -> Classifier:
        """Raises KeyError or ValueError if the head is not whole."""
