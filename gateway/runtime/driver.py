"""The one loop that drives a plan against an engine, and the canary decision that ends every start-up."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from gateway.concurrency import compute
from gateway.core.compiler import Compiler
from gateway.core.decision import Decision, Estimate, Item, Option, Question, ScoringConfig, Skipped
from gateway.core.flow import Flow
from gateway.core.layers.matching import NO_FITS
from gateway.core.plan import Plan
from gateway.core.reads import Reading, Step
from gateway.engines.base import Call, Engine

Answers = list[Estimate | Skipped]

_IS_IT_BLUE = Question("noul", "Is it blue?", (Option("yes"), Option("no")))
_CANARY = Decision("The sky is blue.", (Item("canary", _IS_IT_BLUE, scoring=ScoringConfig()),))


async def drive(
    plan: Plan, run_round: Callable[[Sequence[Step]], Awaitable[list[Reading]]], *, heavy: bool = False
) -> Answers:
    flow, readings = plan.run(), None
    while True:
        steps, answers = await compute(partial(_advance, flow, readings), heavy=heavy)
        if answers is not None:
            return answers
        readings = await run_round(steps)


async def read_canary(engine: Engine, compiler: Compiler) -> tuple[Estimate, Step, Reading]:
    """It takes one read, and proves the whole path."""
    readings: list[Reading] = []

    async def run_round(steps: Sequence[Step]) -> list[Reading]:
        readings.extend(await engine.run(steps, Call()))
        return readings

    (answer,) = await drive(Plan(_CANARY, compiler, NO_FITS, 1), run_round)
    assert isinstance(answer, Estimate) and answer.read is not None
    return answer, answer.read, readings[0]


def _advance(
    flow: Flow[Answers], readings: Sequence[Reading] | None
) -> tuple[Sequence[Step], Answers | None]:
    try:
        return (next(flow) if readings is None else flow.send(readings)), None
    except StopIteration as finished:
        return (), finished.value
