"""The one loop that drives a plan against an engine, and the canary decision that ends every start-up."""

import random
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

from gateway.concurrency import compute
from gateway.core.canary import CANARY
from gateway.core.compiler import Compiler
from gateway.core.decision import Estimate, Skipped
from gateway.core.flow import Flow
from gateway.core.plan import Plan
from gateway.core.reads import Reading, Step
from gateway.engines.base import Call, Engine

Answers = list[Estimate | Skipped]


async def drive(
    plan: Plan,
    run_round: Callable[[Sequence[Step]], Awaitable[list[Reading]]],
    *,
    heavy: bool = False,
    size: int = 0,
    threads: Executor | None = None,
) -> Answers:
    flow, readings = plan.run(), None
    while True:
        steps, answers = await compute(
            partial(_advance, flow, readings), heavy=heavy, size=size, threads=threads
        )
        if answers is not None:
            return answers
        readings = await run_round(steps)


async def read_canary(
    engine: Engine, compiler: Compiler, *, uncached: bool = False
) -> tuple[Estimate, Step, Reading]:
    """It takes one read, and proves the whole path. `uncached` makes it a read that no cache has seen."""
    canary = replace(CANARY, state=f"Sky {random.randrange(10**9)} is blue.") if uncached else CANARY
    readings: list[Reading] = []

    async def run_round(steps: Sequence[Step]) -> list[Reading]:
        readings.extend(await engine.run(steps, Call()))
        return readings

    threads = compiler.model.planning_threads
    plan = await compute(partial(Plan, canary, compiler, 1), heavy=False, threads=threads)
    (answer,) = await drive(plan, run_round, threads=threads)
    assert isinstance(answer, Estimate) and answer.read is not None
    return answer, answer.read, readings[0]


def _advance(
    flow: Flow[Answers], readings: Sequence[Reading] | None
) -> tuple[Sequence[Step], Answers | None]:
    try:
        return (next(flow) if readings is None else flow.send(readings)), None
    except StopIteration as finished:
        return (), finished.value
