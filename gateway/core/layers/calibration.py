"""What a profile has fitted for one question, and how it turns a read and a head's output into an answer."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gateway.core.decision import Combine, Neighbour, Question, ScoringConfig, Source
from gateway.core.layers.orders import canonical_order, reorder
from gateway.core.scoring import safe_log, softmax

# The model's read; the head alone; the two combined; the read with the nearest examples in its prompt;
# several models in turn.
Method = Literal["model", "head", "both", "examples", "cascade"]

# A prompt shows at most so many examples, of at most so many characters in all.
EXAMPLES_SHOWN = 8
_EXAMPLE_CHARACTERS = 2400


class HeadOutput(NamedTuple):
    # In canonical order.
    probabilities: tuple[float, ...]
    # The state is far from all that the head has learned.
    novel: bool
    # The nearest first. Empty unless the profile keeps its examples' text.
    nearest: tuple[Neighbour, ...] = ()
    # Where set, whether the head answers alone, however sure it is.
    answers_alone: bool | None = None

    @property
    def examples(self) -> tuple[Neighbour, ...]:
        """Those that a prompt shows. One that doesn't fit is left out, and never cut."""
        shown, room = [], _EXAMPLE_CHARACTERS
        for neighbour in self.nearest[:EXAMPLES_SHOWN]:
            if len(neighbour.text) <= room:
                shown.append(neighbour)
                room -= len(neighbour.text)
        return tuple(shown)


class Verdict(NamedTuple):
    probabilities: tuple[float, ...]
    source: Source
    # It rests on the head, for a state that the head knows nothing like.
    novel: bool = False


class Windowing(NamedTuple):
    tokens: int
    combine: Combine


@dataclass(frozen=True, slots=True)
class Fit:
    scoring: ScoringConfig
    temperature: float
    # One for each option, in canonical order.
    bias: tuple[float, ...]
    # The least top probability at which the error budget holds. None if it holds nowhere.
    threshold: float | None
    # For a Score: the share of each level that first goes to its neighbours.
    smoothing: float = 0.0
    method: Method = "model"
    # For `both`: those of the head's and of the read's log-probabilities.
    weights: tuple[float, float] = (0.0, 1.0)
    # From this top probability on, the head answers and the model is not read.
    head_first: float | None = None
    # A digest of the head, if there is one.
    head: str | None = None
    shows_nearest: bool = False
    # The model that is read gave the labels, so its own answers are never in error.
    reads_teacher: bool = False
    # For a cascade. Its own threshold is then 0 if theirs are certified, and otherwise None.
    stages: tuple["StageFit", ...] = ()
    # The stages of which any one may be down, with the bound still certified.
    holds_without: tuple[str, ...] = ()
    # Set where it was fitted to answers that were combined from windows.
    windowing: Windowing | None = None

    @property
    def adjusts_one_read(self) -> bool:
        return self.method != "head" and self.windowing is None

    def adjust(self, probabilities: Sequence[float]) -> tuple[float, ...]:
        smoothed = smooth(probabilities, self.smoothing)
        return softmax(
            [safe_log(p) / self.temperature + bias for p, bias in zip(smoothed, self.bias, strict=True)]
        )

    def needs_read(self, head: HeadOutput) -> bool:
        if head.answers_alone is not None:
            return not head.answers_alone
        sure = self.head_first is not None and not head.novel and max(head.probabilities) >= self.head_first
        return self.method != "head" and not sure

    def verdict(self, read: Sequence[float] | None, head: HeadOutput | None) -> Verdict:
        """Both serving and certifying go through this, so what is served is what was tested."""
        if read is None:
            assert head is not None
            return Verdict(head.probabilities, "head", head.novel)
        if self.method != "both":
            return Verdict(self.adjust(read), "model")
        assert head is not None
        return Verdict(combine(head.probabilities, self.adjust(read), self.weights), "both", head.novel)

    def needs_review(self, adjusted: Sequence[float], novel: bool = False) -> bool:
        return novel or self.threshold is None or max(adjusted) < self.threshold


class StageFit(NamedTuple):
    model: str
    # An answer that it would send to review goes on to the next stage.
    fit: Fit
    is_teacher: bool = False


def combine(head: Sequence[float], read: Sequence[float], weights: tuple[float, float]) -> tuple[float, ...]:
    return softmax(
        [weights[0] * safe_log(a) + weights[1] * safe_log(b) for a, b in zip(head, read, strict=True)]
    )


def smooth(levels: Sequence[float], share: float) -> Sequence[float]:
    """Moves half of `share` one level down and half up. What would leave the scale stays at its end."""
    if not share:
        return levels
    below, above = [levels[0], *levels[:-1]], [*levels[1:], levels[-1]]
    return [
        (1 - share) * own + share * (lower + higher) / 2
        for lower, own, higher in zip(below, levels, above, strict=True)
    ]


def question_key(question: Question) -> str:
    """The same for any id and any listing of a Choice. Profiles store it, so it must never change."""
    listed = reorder(question, canonical_order(question))
    content = [listed.kind, listed.instructions, [list(option) for option in listed.options]]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
