"""What is asked and what is answered, in terms that no wire format owns. Options are known by index.

What is made for each question of each request is a named tuple, which is far cheaper to build and hash.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from gateway.core.evidence import Evidence
from gateway.core.reads import Media, Read
from gateway.core.state.places import text_of

Kind = Literal["choice", "noul", "score", "tags"]
MethodName = Literal["name", "label"]
Layout = Literal["state_first", "options_first"]

Combine = Literal["max", "min", "mean"]
Source = Literal["head", "model", "both"]
# An answer or a label: one option, or a set of tags.
Picked = int | frozenset[int]

DoubtCode = Literal[
    "unsure", "unfamiliar", "mixed", "ambiguous", "blank", "fields", "uncertified", "not_covered", "near_miss", "alarm",
    "stage_failed", "upstream", "low_mass",
]  # fmt: skip
# These say that a service is in trouble, and nothing of the state.
TROUBLE = ("stage_failed", "alarm")

# Their options are known by name, in any order. The others' are known by position.
NAMED_KINDS = ("choice", "tags")
YES, NO = 0, 1
MAX_OPTIONS = 255
MAX_LEVELS = 26
FEWEST_WINDOW_TOKENS = 16
# Below this share of the model's probability, the options were not what it was about to write.
LOW_LABEL_MASS = 0.01


class Option(NamedTuple):
    name: str
    description: str | None = None
    # The name is JSON, which a model can't be expected to spell back.
    structured: bool = False


class Question(NamedTuple):
    """All that the model sees of a question. A noul's options are yes, then no."""

    kind: Kind
    instructions: str | None
    options: tuple[Option, ...]

    def names_of(self, picked: Picked) -> list[str]:
        return [self.options[option].name for option in sorted(options_in(picked))]


@dataclass(frozen=True, slots=True)
class ScoringConfig:
    """How one question is read."""

    method: MethodName = "label"
    layout: Layout = "state_first"
    variants: bool = True
    orders: int = 1
    # The power to which the answer to a blank state is divided out; 0 leaves it in.
    prior: float = 0.0
    # Set by a profile, whose fit holds only for the prompts that it saw. None is the model's own.
    prompt_version: int | None = None


class ScoringOverrides(NamedTuple):
    """A caller's departures from the model family's scoring config."""

    method: MethodName | None = None
    layout: Layout | None = None
    variants: bool | None = None
    orders: int | None = None
    prior: float | None = None


NO_OVERRIDES = ScoringOverrides()


class Neighbour(NamedTuple):
    """A labelled state that is close to the one being asked about."""

    text: str
    # The name of its option.
    answer: str
    similarity: float


class Doubt(NamedTuple):
    """Why a person must look at an answer."""

    code: DoubtCode
    reason: str

    @property
    def is_trouble(self) -> bool:
        return self.code in TROUBLE


class Answerer(NamedTuple):
    """What gave an answer: a cascade's stage, if there is one, and whether by a head."""

    stage: str | None
    by_head: bool

    @classmethod
    def of(cls, answer: "Estimate") -> "Answerer":
        return cls(answer.answered_by, answer.source == "head")


class Item(NamedTuple):
    """A question in its request. `key` appears in errors only; other items are known by position."""

    key: str | int
    question: Question
    depends_on: tuple[int, ...] = ()
    # Each entry: an earlier item, and the options of which it must have picked one.
    ask_if: tuple[tuple[int, frozenset[int]], ...] = ()
    alone: bool = False
    # Read in exactly this scoring config, with no branch pruned and no profile applied.
    scoring: ScoringConfig | None = None
    # How its answers in several windows become one. None is its kind's default.
    combine: Combine | None = None
    # It answers, sure or not. For explanations.
    answerer: Answerer | None = None
    # What `ask_if` on tags becomes when those are asked as nouls. Each entry: nouls of which one must be yes.
    ask_if_any: tuple[tuple[int, ...], ...] = ()


class Task(NamedTuple):
    """A question on its way down to a method."""

    question: Question
    scoring: ScoringConfig
    # What each option's probability will be multiplied by. Known once the first round is over.
    weights: Callable[[], Sequence[float]] | None = None
    # Small probabilities will be magnified, so none may be approximated.
    exact: bool = False
    # The most options that one prompt may list.
    group_size: int = MAX_OPTIONS


@dataclass(frozen=True, slots=True)
class Sampling:
    """Noise draws on a canvas. With a threshold, one draw comes first and the rest only if it is unsure."""

    count: int = 1
    entropy_threshold: float | None = None
    steps: int = 1
    seed: int = 42


@dataclass(frozen=True, slots=True)
class Decision:
    state: str
    items: tuple[Item, ...]
    context: str | None = None
    media: tuple[Media, ...] = ()
    overrides: ScoringOverrides = NO_OVERRIDES
    joint: bool = False
    sequential: bool = False
    chunk_rows: int | None = None
    shared_chunk_prompt: bool = False
    # None leaves it to the backend.
    sampling: Sampling | None = None
    think: int = 0
    # Shown with every question, the nearest first.
    examples: tuple[Neighbour, ...] = ()
    # The answers to the first items, which another stage of a cascade gave.
    settled: tuple["Estimate | Skipped", ...] = ()
    # The state as it was sent, if that is not the text `state`. `spell` makes such text of it, or of a part.
    structure: Any = field(default=None, compare=False)
    spell: Callable[[Any], str] = field(default=text_of, compare=False)
    # A state that is too long, or that has over `window_tokens`, is read in windows.
    windows: bool = False
    window_tokens: int | None = None
    explain: bool = False
    show_prompts: bool = False
    # A lower cap than the model's on the reads of its windows and explanations, for a state that shares it.
    max_reads: int | None = None

    @property
    def content(self) -> Any:
        return self.state if self.structure is None else self.structure

    def with_state(self, state: Any) -> "Decision":
        """The same request about other text or JSON."""
        return replace(self, state=text_of(state), structure=structure_of(state))

    def about(self, state: str) -> "Decision":
        """The same questions about a state that is read once, and whole."""
        return replace(self, state=state, structure=None, windows=False, window_tokens=None, explain=False)


def structure_of(state: Any) -> Any:
    return state if isinstance(state, dict | list) else None


class PromptContext(NamedTuple):
    """Everything in a prompt but the question."""

    state: str
    context: str | None = None
    # Questions already answered, each with the option it picked.
    earlier: tuple[tuple[Question, int], ...] = ()
    media: tuple[Media, ...] = ()
    think: int = 0
    # A stand-in state, the same for every request, so its reads are worth keeping.
    blank: bool = False
    # Questions of other canvases that a joint prompt lists before and after its own.
    listed_before: tuple[Question, ...] = ()
    listed_after: tuple[Question, ...] = ()
    examples: tuple[Neighbour, ...] = ()


@dataclass(frozen=True, slots=True)
class Thought:
    text: str
    tokens: int
    closed: bool
    milliseconds: float


class Estimate(NamedTuple):
    probabilities: tuple[float, ...]
    # The share of the model's whole distribution that fell on any option; None when it can't be known.
    label_mass: float | None
    method: str
    read: Read | None = None
    slot: int | None = None
    argmax_is_label: bool | None = None
    draws: tuple[tuple[float, ...], ...] = ()
    thought: Thought | None = None
    # With neither of these, no profile knows the question.
    automated: bool = False
    doubt: Doubt | None = None
    # Settles exact ties, so that the order of a listing never picks the winner.
    tiebreak: tuple[int, ...] = ()
    # Only for a question that a profile knows.
    source: Source | None = None
    nearest: tuple[Neighbour, ...] = ()
    # The id of a profile's question that this one is almost, but not quite.
    near_miss: str | None = None
    # In a cascade: the name of the stage.
    answered_by: str | None = None
    # Automated, and drawn at random to be checked.
    audit: bool = False
    # By another server, which doesn't give the mass itself.
    reported_low_mass: bool = False
    evidence: Evidence | None = None
    # Each probability is then that of one tag, and they needn't add up to 1.
    of_tags: bool = False

    @property
    def best(self) -> int:
        if self.tiebreak:
            return max(self.tiebreak, key=self.probabilities.__getitem__)
        return self.probabilities.index(max(self.probabilities))

    @property
    def picked(self) -> Picked:
        return likely_tags(self.probabilities) if self.of_tags else self.best

    @property
    def top_probability(self) -> float:
        """That of the answer, which thresholds are set on."""
        return probability_of(self.picked, self.probabilities) if self.of_tags else max(self.probabilities)

    @property
    def review(self) -> bool | None:
        return True if self.doubt else False if self.automated else None

    @property
    def is_windowed(self) -> bool:
        return bool(self.evidence and self.evidence.window)

    @property
    def low_mass(self) -> bool:
        return self.reported_low_mass if self.label_mass is None else self.label_mass < LOW_LABEL_MASS


def likely_tags(probabilities: Sequence[float]) -> frozenset[int]:
    return frozenset(tag for tag, probability in enumerate(probabilities) if probability > 0.5)


def probability_of(picked: Picked, probabilities: Sequence[float]) -> float:
    """A set's is that of these tags and no others, if tags are independent."""
    if isinstance(picked, int):
        return probabilities[picked]
    # Sorted, so that no listing of the tags rounds it to the other side of a threshold.
    return math.prod(sorted(p if tag in picked else 1 - p for tag, p in enumerate(probabilities)))


def options_in(picked: Picked) -> frozenset[int]:
    return frozenset([picked]) if isinstance(picked, int) else picked


ONLY_OPTION = Estimate((1.0,), None, "only_option")


@dataclass(frozen=True, slots=True)
class Skipped:
    because: int
    # None when that question was itself skipped, or is of tags.
    was: int | None
    wanted: frozenset[int]


@dataclass(slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    thought_tokens: int = 0
    longest_prompt: int = 0
    reads: int = 0
    rounds: int = 0
    queue_seconds: float = 0.0
    backend_seconds: float = 0.0
    total_seconds: float = 0.0

    def add(self, other: "Usage") -> None:
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.thought_tokens += other.thought_tokens
        self.longest_prompt = max(self.longest_prompt, other.longest_prompt)
        self.reads += other.reads
        self.rounds += other.rounds
        self.queue_seconds += other.queue_seconds
        self.backend_seconds += other.backend_seconds

    def add_concurrent(self, others: Sequence["Usage"], seconds: float) -> None:
        """For work that was done side by side, in so many seconds."""
        together = Usage()
        for other in others:
            together.add(other)
        together.rounds = max((other.rounds for other in others), default=0)
        if (waited := together.queue_seconds + together.backend_seconds) > seconds:
            together.queue_seconds *= seconds / waited
            together.backend_seconds *= seconds / waited
        self.add(together)


class StageCall(NamedTuple):
    """One time that a cascade asked one of its stages."""

    stage: str
    seconds: float
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    model: str
    backend: str
    answers: tuple[Estimate | Skipped, ...]
    # The items of each group that was read together.
    groups: tuple[tuple[int, ...], ...] = ()
    usage: Usage = field(default_factory=Usage)
    # Each item's first prompt and canvas as text, when the caller asked to see them.
    views: tuple["View | None", ...] = ()
    engine: str = "vllm"
    stage_calls: tuple[StageCall, ...] = ()

    def without_reads(self) -> "Outcome":
        """For one that is kept. A read holds its prompt's tokens, which take many times the text's memory."""
        answers = (one._replace(read=None) if isinstance(one, Estimate) else one for one in self.answers)
        return replace(self, answers=tuple(answers))


@dataclass(frozen=True, slots=True)
class View:
    prompt: str
    canvas: tuple[str, ...] | None
    slot: int | None
