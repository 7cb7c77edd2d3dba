"""Reads rows in several styles, each exactly as a profile would have it served."""

from collections.abc import Sequence

from gateway.core.decision import Decision, Estimate, Item, Question, Style
from gateway.engines.base import Call
from gateway.runtime.model import Decider

Distribution = tuple[float, ...]


async def read_styles(
    decider: Decider, state: str, question: Question, styles: Sequence[Style]
) -> list[Distribution]:
    """One decision, so that styles which differ only in their arithmetic share their reads."""
    items = tuple(Item(index, question, style=style) for index, style in enumerate(styles))
    outcome = await decider.decide(Decision(state, items), Call(low_priority=True))
    return [answer.probabilities for answer in outcome.answers if isinstance(answer, Estimate)]
