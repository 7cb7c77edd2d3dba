"""The stand-in's numbers."""

import math
from collections.abc import Callable, Sequence

# (prompt, canvas or None, position in the canvas or 0, token) -> logprob
Scorer = Callable[[tuple[int, ...], tuple[int, ...] | None, int, int], float]


def row_scorer(prompt: Sequence[int], canvas: Sequence[int] | None, position: int) -> Callable[[int], float]:
    # The hash of a tuple of integers is the same in every process.
    row = hash((tuple(prompt), tuple(canvas or ()), position))

    def at(token: int) -> float:
        mixed = hash((token, row))
        return -0.75 - 3.0 * ((mixed ^ (mixed >> 29)) % 1_000_003) / 1_000_003

    return at


def score(prompt: Sequence[int], canvas: Sequence[int] | None, position: int, token: int) -> float:
    """Between -3.75 and -0.75, so that any few labels hold a fair mass. A row therefore sums past 1."""
    return row_scorer(prompt, canvas, position)(token)


def expected(
    prompt: Sequence[int], tokens: Sequence[int], canvas: Sequence[int] | None = None, position: int = 0
) -> list[float]:
    """The probability of each of `tokens` among them all."""
    weights = [math.exp(value) for value in map(row_scorer(prompt, canvas, position), tokens)]
    return [weight / math.fsum(weights) for weight in weights]
