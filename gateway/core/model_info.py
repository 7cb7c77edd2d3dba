"""What the core knows about the model behind it. An engine fills this in by probing."""

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Literal, Protocol

from gateway.core.decision import NO_OVERRIDES, Question, ScoringConfig, ScoringOverrides
from gateway.core.reads import Tokens

Backend = Literal["nemotron", "nemotron-ar", "gemma", "ar", "embedded", "llamacpp"]


class Tokenizer(Protocol):
    name: str
    # A hash of the vocabulary, which tells tokenizers apart whatever they are called.
    digest: str
    size: int

    def encode(self, text: str) -> Tokens:
        """Plain text: never yields a control token."""

    def decode(self, tokens: Tokens) -> str: ...

    def escape_special_tokens(self, text: str) -> str:
        """For text that the backend will tokenize: breaks up whatever spells a control token."""

    def is_control(self, token: int) -> bool: ...

    def exceeds(self, text: str, limit: int) -> int | None:
        """A count past `limit` that the text surely reaches, found without tokenizing all of it."""


@dataclass(frozen=True, slots=True)
class Thinking:
    """The chat template's tokens when the model thinks before it answers."""

    head: Tokens
    # Ends where the thought begins.
    tail: Tokens
    # From the thought's end to where the answer begins.
    closing: Tokens
    # Set where the model ends a thought with plain text, at which no backend can stop.
    closer_text: str | None = None
    # What a thought ends with. Without it, one that was cut short is not taken to be over.
    ending: str = ""


@dataclass(frozen=True, slots=True)
class ChatTemplate:
    """The chat template around one user message: head, lead, the message, trail, tail, and then the reply.

    The template's text beside the message or the reply stays text, since it may share a token with them.
    """

    head: Tokens
    lead: str
    tail: Tokens
    end_of_turn: int
    trail: str = ""
    # What a reply starts with, such as a space.
    reply_lead: str = ""
    # For models that have a place for a thought.
    thinking: Thinking | None = None
    # The backend's chat route can continue a reply that we begin.
    takes_prefill: bool = False
    # Its own prompt stops short of where the answer begins, such as inside an open thought.
    needs_prefill: bool = False


@dataclass(frozen=True, slots=True)
class CanvasRules:
    width: int
    pad: int
    # What fills a slot. None means noise.
    mask: int | None
    # A narrow canvas is rounded up to a multiple of this. None means that it is always full width.
    width_step: int | None = None
    # What the chat route's prompt lacks of the template's tail, and the canvas must therefore start with.
    chat_prefix: Tokens = ()

    @property
    def least_padding(self) -> int:
        """A noise canvas ends in at least one pad, as in the model's training."""
        return 1 if self.mask is None else 0

    def width_for(self, tokens: int) -> int:
        if self.width_step is None:
            return self.width
        return min(self.width, math.ceil((tokens + self.least_padding) / self.width_step) * self.width_step)


@dataclass(frozen=True, slots=True)
class Family:
    """How a family of models is best read."""

    name: str
    choice: ScoringConfig
    score: ScoringConfig
    noul: ScoringConfig
    # Scoring configs for Choices of at least so many options, the longest first.
    long_choices: tuple[tuple[int, ScoringConfig], ...] = ()
    # More options than this are read by label in a tournament.
    max_labels: int = 26

    def scoring_for(self, question: Question, overrides: ScoringOverrides) -> ScoringConfig:
        scoring: ScoringConfig = getattr(self, question.kind)
        if question.kind == "choice":
            scoring = next(
                (long for least, long in self.long_choices if len(question.options) >= least), scoring
            )
        if overrides == NO_OVERRIDES:
            return scoring
        return ScoringConfig(
            scoring.method if overrides.method is None or question.kind == "noul" else overrides.method,
            overrides.layout or scoring.layout,
            scoring.variants if overrides.variants is None else overrides.variants,
            overrides.orders or scoring.orders,
            scoring.prior if overrides.prior is None else overrides.prior,
        )


@dataclass(frozen=True, eq=False)
class ModelInfo:
    name: str
    # The checkpoint behind the served name.
    source: str
    backend: Backend
    family: Family
    tokenizer: Tokenizer
    # By prompt version.
    chat_templates: Mapping[int, ChatTemplate]
    # For every question that no profile has fitted to another.
    prompt_version: int
    context_limit: int
    engine: Literal["vllm", "embedded", "llamacpp"] = "vllm"
    # The precision, where the engine knows it.
    dtype: str | None = None
    canvas: CanvasRules | None = None
    # Follows every next-token prompt: Nemotron's mask in ar_mode.
    suffix: Tokens = ()
    thinks: bool = False
    media: frozenset[str] = frozenset()
    # A LoRA adapter on top of `source`.
    adapter: str | None = None
    # Set where encoding waits for a server. Whatever may encode then runs here, never on the event loop.
    planning_threads: Executor | None = None
    # Names with up to this many forks are read at once, since a second round costs more than pruning saves.
    one_round_forks: int = 6
    # What probing found, for `doctor`.
    findings: tuple[tuple[str, str], ...] = ()

    @property
    def chat_template(self) -> ChatTemplate:
        return self.chat_templates[self.prompt_version]
