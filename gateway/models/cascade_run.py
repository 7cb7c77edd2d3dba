"""One request in a cascade: asks each stage about the questions that have reached it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from time import monotonic

from gateway.concurrency import bounded_gather
from gateway.core.decision import Decision, Estimate, Neighbour, Outcome, StageCall, Usage, View
from gateway.core.dependencies import Answers, narrowed, rounds
from gateway.core.errors import GatewayError, OverloadedError
from gateway.engines.base import Call
from gateway.models.escalation import Escalation
from gateway.models.model import Model
from gateway.policy.policy import HEAD, OWN_MODEL

# Of the time that is left. A stalled stage must leave some for the others, or at least for the reply.
_SHARE_OF_TIME = 0.5
_LAST_SHARE_OF_TIME = 0.9
# These are parts of the served model itself. They have all of its time, and their failure is its own.
_OWN_STAGES = (HEAD, OWN_MODEL)
_PROMPTS_AT_ONCE = 16

Ways = Mapping[int, Escalation]


class CascadeRun:
    def __init__(
        self, name: str, members: Mapping[str, Model], failures: Counter[str], decision: Decision, call: Call
    ) -> None:
        """`failures` counts the requests that each stage has failed in a row, and outlives this one."""
        self._members = members
        self._failures = failures
        self._decision = decision
        self._call = call
        self._names_stages = any(stage not in _OWN_STAGES for stage in members)
        self._answers: Answers = dict(enumerate(decision.settled))
        # A stage that has failed gets no second try within one decision.
        self._errors: dict[str, GatewayError] = {}
        self._outcome = Outcome(name, "none", (), engine="head")
        self._groups: list[tuple[int, ...]] = []
        self._views: dict[tuple[int, str], View | None] = {}
        self._usage = Usage()
        self._calls: list[StageCall] = []

    async def answer(self, ways: Ways) -> Outcome:
        decision, own = self._decision, self._members.get(OWN_MODEL)
        if own and not any(way.policy.is_fitted for way in ways.values()):
            return self._flagged(await own.answer(decision, self._call), ways)
        if own and any(item.depends_on for item in decision.items):
            # It counts the reads of all the rounds, so that no limit stops the request half-way.
            await own.capacity(decision)
        for asked in rounds(decision, self._answers):
            await self._ask({index: ways[index] for index in asked})
        positions = range(len(decision.items))
        stages = {index: way.verdict.stage.model for index, way in ways.items() if way.verdict.stage}
        return replace(
            self._outcome,
            answers=tuple(self._answers[index] for index in positions),
            groups=tuple(self._groups),
            usage=self._usage,
            views=tuple(self._views.get((at, stages.get(at, ""))) for at in positions) if self._views else (),
            stage_calls=tuple(self._calls),
        )

    def _flagged(self, outcome: Outcome, ways: Ways) -> Outcome:
        answers = list(outcome.answers)
        for index, way in ways.items():
            if isinstance(read := answers[index], Estimate):
                way.take(read)
                answers[index] = way.result(names_stage=False)
        return replace(outcome, answers=tuple(answers))

    async def _ask(self, ways: Ways) -> None:
        is_last_round = len(self._answers) + len(ways) == len(self._decision.items)
        while waiting := {index: stage for index, way in ways.items() if (stage := way.next_stage)}:
            wanted = {stage.model for stage in waiting.values()}
            name = next(name for name in self._members if name in wanted)
            due = {index: ways[index] for index, stage in waiting.items() if stage.model == name}
            if name in _OWN_STAGES:
                await self._ask_stage(name, due, self._call)
            else:
                is_last = is_last_round and all(ways[at].policy.stages[-1].model == name for at in waiting)
                await self._try_stage(name, due, _LAST_SHARE_OF_TIME if is_last else _SHARE_OF_TIME)
        for index, way in ways.items():
            errors = [self._errors[name] for name in way.circumstances.failed if name in self._errors]
            if errors and not way.answers.keys() - {HEAD}:
                # If any stage might answer at another time, the fault is not the caller's.
                raise next((error for error in errors if error.status >= 429), errors[-1])
            self._answers[index] = way.result(self._names_stages)

    async def _try_stage(self, name: str, due: Ways, share_of_time: float) -> None:
        if name not in self._errors:
            started = monotonic()
            call = self._call.due_by(started + share_of_time * (self._call.deadline - started))
            try:
                await self._ask_stage(name, due, call)
            except GatewayError as error:
                if isinstance(error, OverloadedError) and self._call.low_priority:
                    # Such a caller waits and asks again, and would sooner do that than keep a worse answer.
                    raise
                self._errors[name] = error
            self._calls.append(StageCall(name, monotonic() - started, name in self._errors))
            self._outcome = replace(self._outcome, backend="cascade", engine="cascade")
        for way in due.values() if name in self._errors else ():
            way.fail(f"The stage {name} could not answer: {self._errors[name].message}")

    async def _ask_stage(self, name: str, due: Ways, call: Call) -> None:
        """Questions that are shown the same state and examples go together."""
        together: dict[tuple[str, tuple[Neighbour, ...]], dict[int, Escalation]] = {}
        for index, way in due.items():
            together.setdefault((way.state, way.examples), {})[index] = way
        started, parts = monotonic(), list(together.values())
        try:
            outcomes = await bounded_gather(partial(self._ask_part, name, call), parts, _PROMPTS_AT_ONCE)
        except GatewayError as error:
            # A low-priority request is turned away while live ones are still answered.
            self._failures[name] += error.status > 429 or (error.status == 429 and not call.low_priority)
            raise
        self._failures[name] = 0
        self._usage.add_concurrent([outcome.usage for outcome in outcomes], monotonic() - started)
        for part, outcome in zip(parts, outcomes, strict=True):
            self._take(name, part, outcome)

    async def _ask_part(self, name: str, call: Call, part: Ways) -> Outcome:
        member, decision, way = self._members[name], self._decision, next(iter(part.values()))
        asked = replace(
            narrowed(decision, {index: one.next_item for index, one in part.items()}, self._answers),
            state=way.state,
            structure=decision.structure if way.state is decision.state else None,
            examples=way.examples or decision.examples,
            # Asking for prompts must not change which stage answers.
            show_prompts=decision.show_prompts and (member.can_show_prompts or name == OWN_MODEL),
        )
        return await member.answer(asked, call)

    def _take(self, name: str, part: Ways, outcome: Outcome) -> None:
        indices = dict(enumerate(part, len(outcome.answers) - len(part)))
        for position, index in indices.items():
            read = outcome.answers[position]
            assert isinstance(read, Estimate)
            part[index].take(read)
            if outcome.views:
                self._views[index, name] = outcome.views[position]
        self._groups += [tuple(indices[position] for position in group) for group in outcome.groups]
        if name == OWN_MODEL:
            self._outcome = outcome
