"""Reads rows in several scoring configs, each exactly as a profile would have it served."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from gateway.core.decision import Decision, Estimate, Item, Neighbour, Question, ScoringConfig
from gateway.core.errors import GatewayError, InvalidRequestError, OverloadedError, PromptTooLongError
from gateway.engines.base import Call
from gateway.jobs.evaluation.examples import place_of
from gateway.learn.dataset import Case
from gateway.models.base import Runtime

Distribution = tuple[float, ...]

# How long a row waits in all for a backend that says it is busy.
_PATIENCE_SECONDS = 3600.0


class UnreadableRowError(GatewayError):
    def __init__(self, case: Case, cause: GatewayError) -> None:
        super().__init__(f"the row at {place_of(case.line, case.record)} can't be read: {cause.message}")


async def answer_case(
    runtime: Runtime, case: Case, items: tuple[Item, ...], examples: tuple[Neighbour, ...] = ()
) -> list[Estimate]:
    decision, waited = Decision(case.state, items, examples=examples), 0.0
    if windowing := case.windowing:
        items = tuple(item._replace(combine=windowing.combine) for item in items)
        decision = replace(
            decision, items=items, structure=case.structure, windows=True, window_tokens=windowing.tokens
        )
    while True:
        try:
            outcome = await runtime.decide(decision, Call(low_priority=True))
            return [answer for answer in outcome.answers if isinstance(answer, Estimate)]
        except (InvalidRequestError, PromptTooLongError) as error:
            raise UnreadableRowError(case, error) from None
        except OverloadedError as error:
            if (waited := waited + (pause := error.retry_after or 1.0)) > _PATIENCE_SECONDS:
                raise
            await asyncio.sleep(pause)


async def read_case(
    runtime: Runtime,
    case: Case,
    question: Question,
    scorings: Sequence[ScoringConfig],
    examples: tuple[Neighbour, ...] = (),
) -> dict[ScoringConfig, Distribution]:
    """One decision, so that scoring configs which differ only in their arithmetic share their reads."""
    items = tuple(Item(index, question, scoring=scoring) for index, scoring in enumerate(scorings))
    answers = await answer_case(runtime, case, items, examples)
    return {scoring: answer.probabilities for scoring, answer in zip(scorings, answers, strict=True)}
