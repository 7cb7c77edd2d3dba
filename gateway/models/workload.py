"""How much work a decision is for the gateway itself, and so whether it goes to a thread."""

from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from typing import TypeVar

from gateway.concurrency import SMALL_SIZE, compute
from gateway.core.decision import Decision

T = TypeVar("T")

# About ten milliseconds of tokenizing.
HEAVY_CHARACTERS = 24_000
# The work that an option or a read takes, as so much text.
_OPTION_CHARACTERS = 150
READ_CHARACTERS = 90


def compute_for(size: int, work: Callable[[], T], threads: Executor | None = None) -> Awaitable[T]:
    return compute(work, heavy=size > HEAVY_CHARACTERS, size=size, threads=threads)


def characters_of(decision: Decision) -> int:
    """About how much there is to tokenize."""
    size = len(decision.state) + len(decision.context or "")
    if decision.media:
        size *= len(decision.items)
    # Each order is tokenized anew, and so is each canvas's listing of all the questions.
    listings = (decision.overrides.orders or 1) * (len(decision.items) if decision.shared_chunk_prompt else 1)
    for item in decision.items:
        size += listings * len(item.question.instructions or "")
        for option in item.question.options:
            size += listings * (_OPTION_CHARACTERS + len(option.name) + len(option.description or ""))
        if size > SMALL_SIZE:
            break
    return size
