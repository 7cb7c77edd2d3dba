"""Answers the same questions about many states, each as if it had been sent alone."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from gateway.api.answering import call_for, check_request, routed, with_id
from gateway.api.requests import Submission
from gateway.concurrency import bounded_gather, compute
from gateway.core.decision import Decision, Outcome
from gateway.core.errors import (
    DeadlineExceededError,
    GatewayError,
    InvalidRequestError,
    PromptTooLongError,
)
from gateway.core.layers.occlusion import MOST_REMOVALS
from gateway.dialects.shared.batches import ParsedBatch, check_repetition, without_frames
from gateway.dialects.shared.requests import Json, RawRequest
from gateway.engines.base import Call
from gateway.models.backlog import Ticket
from gateway.models.registry import ModelRegistry
from gateway.models.served import ServedModel
from gateway.models.workload import HEAVY_CHARACTERS, characters_of, compute_for

ParseBatch = Callable[[RawRequest], ParsedBatch]
Results = list[Json | GatewayError]

_REFUSALS = (InvalidRequestError, PromptTooLongError)
_TOO_MANY_READS = "too_many_reads"
# These are committed together.
_RECORDS_AT_ONCE = 64


async def answer_batch(
    registry: ModelRegistry, submission: Submission, parse: ParseBatch
) -> tuple[Json, Results]:
    """The reply, and what became of each state. Anything but a state's own fault fails the whole call."""
    with routed(registry, submission) as (served, raw):
        batch = await submission.parse(partial(parse, raw), served.settings.timeout)
        check_request(registry, served, raw, batch.shared)
        submission.states = len(batch.decisions)
        run = _Run(served, submission, batch)
        await run.decide_all()
        # Only now, so that a call which fails leaves no records that nobody has the ids of.
        await run.record_all()
        name = served.name
    submission.outcomes = list(run.outcomes.values())
    heavy = len(batch.decisions) * characters_of(batch.shared.decision) > HEAVY_CHARACTERS
    results = await compute(run.results, heavy=heavy, size=submission.size)
    return batch.render(name, results), results


class _Run:
    def __init__(self, served: ServedModel, submission: Submission, batch: ParsedBatch) -> None:
        # All are by the state's position.
        self.outcomes: dict[int, Outcome] = {}
        self._faults: dict[int, GatewayError] = {}
        self._ids: dict[int, str | None] = {}
        self._decisions: dict[int, Decision] = {}
        for position, decision in enumerate(batch.decisions):
            if isinstance(decision, GatewayError):
                self._faults[position] = batch.blame(position, decision)
            else:
                self._decisions[position] = decision
        self._served = served
        self._submission = submission
        self._batch = batch
        self._low_priority = submission.low_priority or batch.shared.low_priority
        self._shared_is_sound = False

    async def decide_all(self) -> None:
        served, submission, count = self._served, self._submission, len(self._batch.decisions)
        timeout = served.settings.timeout
        try:
            async with served.deadline(timeout, submission.received):
                await self._check_limits()
                submission.charge(count)
                if not self._decisions:
                    await self._check_shared()
                    return
                shared = characters_of(self._batch.shared.decision)
                work = sum(shared + len(one.state) for one in self._decisions.values())
                due = submission.received + timeout
                async with served.admission.batch_in_time(work, due, self._low_priority) as ticket:
                    await self._decide_each(ticket)
        except DeadlineExceededError as error:
            if not self.outcomes:
                raise
            progress = f"It had answered {len(self.outcomes)} of the {count} {self._batch.field}"
            raise DeadlineExceededError(f"{error.message} {progress}, so fewer a call may help.") from None

    async def record_all(self) -> None:
        record, alone = self._submission.record, self._batch.alone
        if record is None or alone is None:
            return

        async def record_one(position: int) -> None:
            own = replace(self._submission, document=alone(position), outcome=self.outcomes[position])
            self._ids[position] = await record(own, self._served, self._decisions[position])
            assert own.outcome is not None
            self.outcomes[position] = own.outcome

        await bounded_gather(record_one, sorted(self.outcomes), _RECORDS_AT_ONCE)

    def results(self) -> Results:
        render = self._batch.shared.render
        return [
            self._faults.get(position) or with_id(render(self.outcomes[position]), self._ids.get(position))
            for position in range(len(self._batch.decisions))
        ]

    async def _check_limits(self) -> None:
        decision = self._batch.shared.decision
        reads = len(decision.items)
        # Heads may answer what the model refuses. If not, deciding raises the same.
        with suppress(GatewayError):
            reads = (await self._served.capacity(decision)).reads
        if decision.explain:
            # The answer, the intact state once more, and the removals.
            reads *= 2 + MOST_REMOVALS
        check = partial(check_repetition, self._batch, reads, self._served.settings)
        await compute_for(characters_of(decision), check)

    async def _decide_each(self, ticket: Ticket) -> None:
        """Windows are counted only once a state is split. So each state first gets an equal share of the cap
        on reads, and those that need more then take, one by one, from what is left.
        """
        settings = self._served.settings
        share = settings.max_reads // len(self._decisions)
        await self._served.fan_out(self._low_priority, partial(self._decide, ticket, share)).run(
            self._decisions
        )
        reads_left = settings.max_reads - sum(one.usage.reads for one in self.outcomes.values())
        for position in sorted(self._decisions.keys() - self.outcomes.keys() - self._faults.keys()):
            if reads_left > 0:
                reads_left -= await self._decide(ticket, reads_left, position)
            if position not in self.outcomes and position not in self._faults:
                reason = (
                    f"reading it in parts takes this call past the cap of {settings.max_reads} reads. Send fewer or "
                    f"shorter {self._batch.field}, or larger windows."
                )
                raise InvalidRequestError((self._batch.field, position), reason, _TOO_MANY_READS)

    async def _decide(self, ticket: Ticket, max_reads: int, position: int) -> int:
        """Returns the reads that it took. It leaves the state undecided if `max_reads` are too few."""
        try:
            outcome = await self._ask(replace(self._decisions[position], max_reads=max_reads))
        except _REFUSALS as error:
            await self._check_shared()
            if isinstance(error, InvalidRequestError) and error.code == _TOO_MANY_READS:
                return 0
            self._faults[position] = self._batch.blame(position, without_frames(error))
            reads = 0
        else:
            self._shared_is_sound = True
            self.outcomes[position], reads = outcome.without_reads(), outcome.usage.reads
        ticket.advance(1 / len(self._decisions))
        return reads

    async def _check_shared(self) -> None:
        """A refusal need not say whose fault it is, as when a prompt is too long. So try the questions alone."""
        if not self._shared_is_sound:
            try:
                await self._ask(self._batch.shared.decision)
            except _REFUSALS as error:
                raise self._batch.blame(None, error) from None
            self._shared_is_sound = True

    async def _ask(self, decision: Decision) -> Outcome:
        # Its own time starts now. With the batch's, it would pass every request that has arrived since.
        return await self._served.answer(decision, self._call(decision))

    def _call(self, decision: Decision) -> Call:
        return call_for(self._submission, self._batch.shared, self._batch.prefix or decision.state)
