"""Reads rows in several scoring configs, each exactly as a profile would have it served."""

from collections.abc import Sequence

from gateway.core.decision import Decision, Estimate, Item, Neighbour, Question, ScoringConfig
from gateway.engines.base import Call
from gateway.runtime.model import ModelRuntime

Distribution = tuple[float, ...]


async def read_scorings(
    runtime: ModelRuntime,
    state: str,
    question: Question,
    scorings: Sequence[ScoringConfig],
    examples: tuple[Neighbour, ...] = (),
) -> list[Distribution]:
    """One decision, so that scoring configs which differ only in their arithmetic share their reads."""
    items = tuple(Item(index, question, scoring=scoring) for index, scoring in enumerate(scorings))
    outcome = await runtime.decide(Decision(state, items, examples=examples), Call(low_priority=True))
    return [answer.probabilities for answer in outcome.answers if isinstance(answer, Estimate)]
