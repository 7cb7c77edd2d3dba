"""What the core knows about the model behind it. An engine fills this in by probing."""

from dataclasses import dataclass
from typing import Literal, Protocol

from gateway.core.decision import UNTUNED, Question, Style, Tuning
from gateway.core.reads import Tokens

Backend = Literal["nemotron", "nemotron-ar", "gemma", "ar", "embedded"]


class Tokenizer(Protocol):
    name: str
    # A hash of the vocabulary, which tells tokenizers apart whatever they are called.
    digest: str
    size: int

    def encode(self, text: str) -> Tokens:
        """Plain text: never yields a control token."""

    def decode(self, tokens: Tokens) -> str: ...

    def defuse(self, text: str) -> str:
        """For text that the backend will tokenize: breaks up whatever spells a control token."""

    def is_control(self, token: int) -> bool: ...

    def exceeds(self, text: str, limit: int) -> int | None:
        """A count past `limit` that the text surely reaches, found without tokenizing all of it."""


@dataclass(frozen=True, slots=True)
class Frame:
    """The chat template's tokens around one user message."""

    head: Tokens
    # Text that the template puts directly before the message, such as a space.
    lead: str
    tail: Tokens
    end_of_turn: int
    # Where in the tail a thought goes, for models that have a place for one.
    thought_at: int | None = None


@dataclass(frozen=True, slots=True)
class CanvasRules:
    width: int
    pad: int
    # What fills a slot. None means noise.
    mask: int | None
    # A narrow canvas is rounded up to a multiple of this. None means that it is always full width.
    width_step: int | None = None
    # What the chat route's prompt lacks of the frame's tail, and the canvas must therefore start with.
    chat_prefix: Tokens = ()

    @property
    def least_padding(self) -> int:
        """A noise canvas ends in at least one pad, as in the model's training."""
        return 1 if self.mask is None else 0


@dataclass(frozen=True, slots=True)
class Family:
    """How a family of models is best read."""

    name: str
    choice: Style
    score: Style
    noul: Style
    # Styles for Choices of at least so many options, the longest first.
    long_choices: tuple[tuple[int, Style], ...] = ()
    # More options than this are read by label in heats.
    max_labels: int = 26

    def style_for(self, question: Question, tuning: Tuning) -> Style:
        style: Style = getattr(self, question.kind)
        if question.kind == "choice":
            style = next((long for least, long in self.long_choices if len(question.options) >= least), style)
        if tuning == UNTUNED:
            return style
        return Style(
            style.method if tuning.method is None or question.kind == "noul" else tuning.method,
            tuning.layout or style.layout,
            style.variants if tuning.variants is None else tuning.variants,
            tuning.orders or style.orders,
            style.prior if tuning.prior is None else tuning.prior,
        )


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    # The checkpoint behind the served name.
    source: str
    backend: Backend
    family: Family
    tokenizer: Tokenizer
    frame: Frame
    context_limit: int
    canvas: CanvasRules | None = None
    # Follows every next-token prompt: Nemotron's mask in ar_mode.
    suffix: Tokens = ()
    thinks: bool = False
    media: frozenset[str] = frozenset()
    # What probing found, for `doctor`.
    findings: tuple[tuple[str, str], ...] = ()
