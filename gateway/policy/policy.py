"""One question's policy: the models to ask in turn, and how sure each must be. `routing.py` applies it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gateway.core.decision import Combine, Estimate, Neighbour, Source
from gateway.core.layers.orders import restore
from gateway.policy.calibration import Calibration, blend
from gateway.policy.risks import OptionThreshold
from gateway.policy.states import StateShape

# A stage is the profile's head, the model that the profile is served with, or a model of the config file.
HEAD = "(head)"
OWN_MODEL = ""

Method = Literal["head", "head-first", "model", "both", "examples", "cascade"]

# A prompt shows at most so many examples, of at most so many characters in all.
EXAMPLES_SHOWN = 8
_EXAMPLE_CHARACTERS = 2400


@dataclass(frozen=True, slots=True)
class Stage:
    model: str
    # With a lower top probability the question goes on to the next stage. With None it always does.
    escalate_below: float | None = None
    # The least top probability that is certified to need no review. None if there is no such.
    threshold: float | None = None
    # With None, the model answers as it is served.
    calibration: Calibration | None = None
    # Set where its answer is blended with the head's: the weights of the head's and of its own log-probabilities.
    weights: tuple[float, float] | None = None
    # Its prompt shows the labelled rows that the head finds nearest.
    shows_examples: bool = False
    # It gave the labels, so its own answers are never in error.
    is_teacher: bool = False

    @property
    def label(self) -> str:
        return {HEAD: "head", OWN_MODEL: "model"}.get(self.model, self.model)

    @property
    def source(self) -> Source:
        return "head" if self.model == HEAD else "both" if self.weights else "model"

    @property
    def uses_head(self) -> bool:
        return bool(self.weights or self.shows_examples)

    def examples(self, head: Estimate | None) -> tuple[Neighbour, ...]:
        """One that doesn't fit in the prompt is left out, and never cut."""
        shown, room = [], _EXAMPLE_CHARACTERS
        for neighbour in head.nearest[:EXAMPLES_SHOWN] if head and self.shows_examples else ():
            if len(neighbour.text) <= room:
                shown.append(neighbour)
                room -= len(neighbour.text)
        return tuple(shown)

    def adjust(self, read: Estimate, order: Sequence[int], head: Estimate | None = None) -> Estimate:
        """Makes its answer of what its model said. `order` is the canonical order of the options."""
        if self.calibration is None:
            return read
        adjusted = self.calibration.adjust([read.probabilities[index] for index in order], read.of_tags)
        read = read._replace(probabilities=restore(adjusted, tuple(order)))
        return self.blend(read, head) if head and self.weights else read

    def blend(self, read: Estimate, head: Estimate) -> Estimate:
        assert self.weights is not None
        blended = blend(head.probabilities, read.probabilities, self.weights, read.of_tags)
        return read._replace(probabilities=blended, doubt=head.doubt or read.doubt)


@dataclass(frozen=True, slots=True)
class Windowing:
    tokens: int
    combine: Combine


@dataclass(frozen=True, slots=True)
class Policy:
    """A lone model is a cascade of one stage."""

    stages: tuple[Stage, ...]
    # False where no profile covers the request. The stages' own profiles then decide on review.
    is_fitted: bool = True
    # The stages of which any one may be down, with the bound still certified.
    holds_without: tuple[str, ...] = ()
    shape: StateShape = StateShape()  # noqa: RUF009 (it is frozen)
    # Digests of the wordings of frequent messages that only a person or a teacher may answer.
    withheld: tuple[str, ...] = ()
    # Set where it was fitted to answers that were combined from windows.
    windowing: Windowing | None = None
    option_thresholds: tuple[OptionThreshold, ...] = ()

    @classmethod
    def unfitted(cls, models: Sequence[str], escalate_below: float = 0.0) -> "Policy":
        return cls(tuple(Stage(model, escalate_below) for model in models), is_fitted=False)

    @property
    def is_certified(self) -> bool:
        return any(stage.threshold is not None for stage in self.stages)

    @property
    def method(self) -> Method:
        first, last = self.stages[0], self.stages[-1]
        if last.model != OWN_MODEL:
            return "head" if last.model == HEAD else "cascade"
        if first.model == HEAD and first.escalate_below is not None:
            return "head-first"
        return "both" if last.weights else "examples" if last.shows_examples else "model"
