"""Takes one request's rounds of reads to the backend: in slices, shared where possible, and within the limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

from gateway.core.decision import Usage
from gateway.core.reads import Read, Reading, Step
from gateway.engines.base import Call
from gateway.models.backlog import Ticket
from gateway.models.priority_limiter import SLICE_READS, PriorityLimiter, slices
from gateway.models.supervisor import Session, Supervisor


@dataclass(slots=True)
class Rounds:
    supervisor: Supervisor
    session: Session
    limiter: PriorityLimiter
    call: Call
    usage: Usage
    ticket: Ticket
    _queue_seconds: float = 0.0

    async def run(self, steps: Sequence[Step]) -> list[Reading]:
        readings: list[Reading] = []
        for part in slices(steps, min(SLICE_READS, self.limiter.capacity)):
            started, self._queue_seconds = perf_counter(), 0.0
            readings += await self.session.single_flight.run(part, self.call, self._send)
            self.ticket.advance(len(part) / len(steps))
            self.usage.queue_seconds += self._queue_seconds
            self.usage.backend_seconds += perf_counter() - started - self._queue_seconds
        _count(self.usage, steps, readings)
        return readings

    async def _send(self, steps: Sequence[Step]) -> list[Reading]:
        """The reads hold their own places, since they outlive this request if another has joined them."""
        queued, low_priority = perf_counter(), self.call.low_priority
        await self.limiter.enter(len(steps), low_priority)
        try:
            self._queue_seconds = perf_counter() - queued
            return await self.supervisor.run(self.session, steps, self.call)
        finally:
            self.limiter.leave(len(steps), low_priority)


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
