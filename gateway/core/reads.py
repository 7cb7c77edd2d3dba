"""What a method asks of an engine, and what comes back."""

from itertools import chain
from typing import Literal, NamedTuple

Tokens = tuple[int, ...]
# A prompt in pieces, so that the reads of one state share its tokens instead of copying them.
TokenSegments = tuple[Tokens, ...]


# The request field that holds each kind.
MEDIA_FIELDS = {"image": "images", "audio": "audio"}


class Media(NamedTuple):
    kind: Literal["image", "audio"]
    data_url: str


class Chat(NamedTuple):
    """A prompt for the chat route, the only one that takes media. Its text is already escaped."""

    media: tuple[Media, ...]
    text: str
    # The start of the reply, for the model to continue, and the tokens that the backend must make of it.
    prefill: str = ""
    prefill_tokens: Tokens = ()


class Canvas(NamedTuple):
    tokens: Tokens
    slots: tuple[int, ...]
    steps: int = 1


class Read(NamedTuple):
    """Scores `candidates` at each slot of the canvas or, without one, as the prompt's next token."""

    prompt: TokenSegments | Chat
    candidates: Tokens
    canvas: Canvas | None = None
    # Many requests make this same read.
    reusable: bool = False


class Write(NamedTuple):
    """Generates a thought, greedily."""

    prompt: TokenSegments | Chat
    budget: int
    stop: Tokens


class Row(NamedTuple):
    scores: dict[int, float]
    # The model's own first pick, if the engine says.
    top: int | None = None


class Reading(NamedTuple):
    prompt_tokens: int
    # One for each slot, or one for the next token.
    rows: tuple[Row, ...] = ()
    # The scores are logprobs over the whole vocabulary, so their sum means something.
    normalised: bool = True
    written: Tokens = ()
    seconds: float = 0.0


Step = Read | Write


def flatten(segments: TokenSegments) -> list[int]:
    return list(chain.from_iterable(segments))


def prompt_size(prompt: TokenSegments | Chat) -> int:
    """In tokens. Only the backend can count a chat's, so that is a guess, for pacing alone."""
    if isinstance(prompt, Chat):
        return len(prompt.text) // 3 + sum(len(item.data_url) for item in prompt.media) // 64
    return sum(map(len, prompt))
