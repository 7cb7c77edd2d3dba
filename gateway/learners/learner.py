"""What a learner is. `tests/learners/test_learners.py` checks all of this for each one."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate, Picked, Question, options_in
from gateway.policy.profile import StoredHead
from gateway.policy.states import StateShape

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

T = TypeVar("T")
Vectors = NDArray[numpy.float32]
Indices = NDArray[numpy.intp]
# Each row's option or, for tags, a row of flags.
Labels = NDArray[Any]

FOLDS = 5
# With fewer different rows, n-grams add next to nothing, and a comparison of learners would be mostly luck.
_MANY_ROWS = 1000


@dataclass(frozen=True)
class TrainingSet:
    """In an order that says nothing about the rows. The options are in canonical order."""

    question: Question
    states: Sequence[str]
    labels: Labels
    # Near copies share a number.
    groups: Indices
    shape: StateShape = StateShape()  # noqa: RUF009 (it is frozen)
    # If only the first so many are like the traffic. The others were chosen for being hard.
    ordinary_rows: int | None = None
    # Another head may get the states that this one is unsure of.
    has_next_stage: bool = False
    _parts: dict[str, Any] = field(default_factory=dict, init=False)

    @property
    def of_tags(self) -> bool:
        return self.question.kind == "tags"

    @property
    def are_many(self) -> bool:
        return len(self.firsts) >= _MANY_ROWS

    @property
    def has_every_option(self) -> bool:
        return len(numpy.unique(self.labels)) == len(self.question.options)

    @cached_property
    def firsts(self) -> Indices:
        """A row of each group. A message that is often repeated says no more than any other about new ones."""
        return numpy.unique(self.groups, return_index=True)[1]

    def judged(self, count: int | None = None) -> Indices:
        """Those of the first so many that a head's probabilities are to suit."""
        firsts = numpy.sort(self.firsts)
        return firsts[firsts < min(count or len(self.groups), self.ordinary_rows or len(self.groups))]

    @property
    def folds(self) -> Indices:
        """For cross-validation. A group stays together."""
        return numpy.unique(self.groups, return_inverse=True)[1] % FOLDS

    def shared(self, name: str, fit: Callable[[], T]) -> T:
        """For a part that several learners have in common, so that it is fitted once."""
        part: T = self._parts[name] if name in self._parts else self._parts.setdefault(name, fit())
        return part

    def only(self, rows: Indices) -> "TrainingSet":
        states = [self.states[row] for row in rows]
        return replace(
            self, states=states, labels=self.labels[rows], groups=self.groups[rows], ordinary_rows=None
        )


def unit(vectors: NDArray[numpy.floating]) -> Vectors:
    lengths = numpy.sqrt(numpy.einsum("...d,...d->...", vectors, vectors))[..., None]
    return numpy.asarray(vectors / numpy.maximum(lengths, 1e-12), numpy.float32)


def label_array(labels: Sequence[Picked], question: Question) -> Labels:
    if question.kind != "tags":
        return numpy.array(labels, numpy.intp)
    flags = numpy.zeros((len(labels), len(question.options)), bool)
    for own, label in zip(flags, labels, strict=True):
        own[list(options_in(label))] = True
    return flags


# Takes a title and a number of steps, and gives what to call after each. That raises once the fit is stopped.
Steps = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


class Trained(NamedTuple):
    head: StoredHead
    # For each row: the answer of a head that learned from nothing in the row's group. A slow learner gives only
    # those of the first rows.
    out_of_fold: list[Estimate]


class Classifier(Protocol):
    def classify(self, states: Sequence[str], vectors: Vectors | None) -> list[Estimate]:
        """With an encoder, `vectors` are those of the head's `text_of` each. A state unlike its rows gets a doubt."""


class Learner(Protocol):
    uses_encoder: bool

    def takes(self, rows: TrainingSet, encoder: "Encoder | None") -> bool:
        """Whether it can learn such a question, from such states."""

    def may_help(self, rows: TrainingSet, best: NDArray[numpy.float64] | None) -> bool:
        """Whether it is tried unasked. `best` are the probabilities of the learner before it, out of fold."""

    def fit(self, rows: TrainingSet, encoder: "Encoder | None", steps: Steps) -> Trained:
        """The same rows give the same head. Its `texts`, the first so many states, are dropped unless wanted."""

    def load(self, head: StoredHead, question: Question) -> Classifier:
        """Raises KeyError or ValueError if the head is not whole."""
