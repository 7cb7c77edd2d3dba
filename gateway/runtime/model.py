"""Admission, the deadline, and the one loop that drives a plan against an engine."""

import asyncio
from collections.abc import Sequence
from functools import partial
from time import perf_counter

from gateway.concurrency import compute
from gateway.config.settings import Settings
from gateway.core.decision import Decision, Estimate, Outcome, Skipped, Usage
from gateway.core.errors import DeadlineExceededError
from gateway.core.flow import Flow
from gateway.core.plan import Plan
from gateway.core.reads import Read, Reading, Step
from gateway.core.views import view_of
from gateway.engines.base import Call
from gateway.runtime.admission import Quota, share_for
from gateway.runtime.priority_limiter import SLICE_READS, PriorityLimiter, slices
from gateway.runtime.supervisor import Session, Supervisor

# About ten milliseconds of tokenizing.
_HEAVY_CHARACTERS = 24_000
_OPTION_CHARACTERS = 150
_HEAVY_READS = 256

Answers = list[Estimate | Skipped]


class ModelRuntime:
    def __init__(self, supervisor: Supervisor, settings: Settings) -> None:
        self.supervisor = supervisor
        self.settings = settings
        self.requests = Quota(settings.max_pending_requests, "requests")
        self.reads = Quota(settings.max_pending_reads, "reads")
        self.limiter = PriorityLimiter(settings.max_backend_reads)

    async def decide(self, decision: Decision, call: Call, *, show_prompts: bool = False) -> Outcome:
        session = self.supervisor.session()
        self.requests.take(1, share_for(0, call.low_priority))
        try:
            async with asyncio.timeout(self.settings.timeout):
                return await self._decide(session, decision, call, show_prompts)
        except TimeoutError:
            raise DeadlineExceededError(
                f"No answer within the deadline of {self.settings.timeout:g} s. The backend is slow or stalled."
            ) from None
        finally:
            self.requests.give_back(1)

    async def _decide(self, session: Session, decision: Decision, call: Call, show_prompts: bool) -> Outcome:
        started = perf_counter()
        heavy = _is_heavy(decision)
        plan = await compute(
            partial(Plan, decision, session.compiler, session.fits, self.settings.max_reads), heavy=heavy
        )
        heavy = heavy or plan.most_reads > _HEAVY_READS
        usage = Usage()
        self.reads.take(plan.most_reads, share_for(plan.most_reads, call.low_priority))
        try:
            flow = plan.run()
            readings = None
            while True:
                steps, answers = await compute(partial(_advance, flow, readings), heavy=heavy)
                if answers is not None:
                    break
                readings = await self._run_round(session, steps, call, usage)
        finally:
            self.reads.give_back(plan.most_reads)
        model = session.model
        views = (
            await compute(lambda: tuple(view_of(answer, model) for answer in answers), heavy=heavy)
            if show_prompts
            else ()
        )
        usage.total_seconds = perf_counter() - started
        return Outcome(
            model.name,
            model.backend,
            tuple(answers),
            plan.stages,
            tuple(plan.groups),
            usage,
            views,
            model.engine,
        )

    async def _run_round(
        self, session: Session, steps: Sequence[Step], call: Call, usage: Usage
    ) -> list[Reading]:
        readings: list[Reading] = []
        for part in slices(steps, min(SLICE_READS, self.limiter.capacity)):
            queued = perf_counter()
            await self.limiter.enter(len(part), call.low_priority)
            entered = perf_counter()
            try:
                readings += await self.supervisor.run(session, part, call)
            finally:
                self.limiter.leave(len(part), call.low_priority)
            usage.queue_seconds += entered - queued
            usage.backend_seconds += perf_counter() - entered
        _count(usage, steps, readings)
        return readings


def _advance(
    flow: Flow[Answers], readings: Sequence[Reading] | None
) -> tuple[Sequence[Step], Answers | None]:
    try:
        return (next(flow) if readings is None else flow.send(readings)), None
    except StopIteration as finished:
        return (), finished.value


def _count(usage: Usage, steps: Sequence[Step], readings: Sequence[Reading]) -> None:
    usage.rounds += 1
    usage.reads += len(steps)
    for step, reading in zip(steps, readings, strict=True):
        usage.input_tokens += reading.prompt_tokens
        usage.longest_prompt = max(usage.longest_prompt, reading.prompt_tokens)
        if isinstance(step, Read):
            usage.output_tokens += step.canvas.slots[-1] + 1 if step.canvas else 1
        else:
            usage.output_tokens += len(reading.written)
            usage.thought_tokens += len(reading.written)


def _is_heavy(decision: Decision) -> bool:
    size = len(decision.state) + len(decision.context or "")
    if decision.media:
        size *= len(decision.items)
    # Each order is tokenized anew, and so is each canvas's listing of all the questions.
    listings = (decision.overrides.orders or 1) * (len(decision.items) if decision.shared_chunk_prompt else 1)
    for item in decision.items:
        size += listings * len(item.question.instructions or "")
        for option in item.question.options:
            size += listings * (_OPTION_CHARACTERS + len(option.name) + len(option.description or ""))
        if size > _HEAVY_CHARACTERS:
            return True
    return False
