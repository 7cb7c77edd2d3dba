"""Several models as one. Each question goes from stage to stage until an answer is sure enough."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from time import monotonic

from gateway.config.settings import Settings
from gateway.core.decision import HEAD_STAGE, Decision, Estimate, Outcome, StageCall, Usage, View
from gateway.core.dependencies import Answers, narrowed, rounds
from gateway.core.errors import (
    BackendUnavailableError,
    ConfigurationError,
    GatewayError,
    OverloadedError,
)
from gateway.core.guarantee import Guarantee
from gateway.core.layers.escalation import Escalation
from gateway.core.layers.heads import HeadOutputs, sure_heads
from gateway.core.layers.stages import stages_of
from gateway.core.layers.verdicts import is_plain
from gateway.engines.base import Call
from gateway.models.admission import Admission
from gateway.models.base import Runtime
from gateway.models.capacity import Capacity, least_of
from gateway.models.identity import Identity, cascade_identity
from gateway.models.remote import RemoteRuntime
from gateway.policy.store import ProfileStore

# Of the time that is left. A stalled stage must leave some for the others, or at least for the reply.
_SHARE_OF_TIME = 0.5
_LAST_SHARE_OF_TIME = 0.9


class CascadeRuntime(Runtime):
    backend = "cascade"

    def __init__(
        self,
        name: str,
        settings: Settings,
        profiles: ProfileStore,
        stages: Mapping[str, Runtime],
        admission: Admission,
    ) -> None:
        watchers = [watcher for stage in stages.values() for watcher in stage.watchers]
        super().__init__(name, settings, profiles, watchers, admission)
        self.stages = stages
        # Only the first stage gets all of the traffic, which its own thresholds were certified on.
        self.guarantees: Mapping[str, Guarantee] = {
            **next(iter(stages.values())).guarantees,
            **self.guarantees,
        }

    @property
    def names(self) -> list[str]:
        return [self.config_name]

    @property
    def description(self) -> str:
        return f"A cascade of {', then '.join(self.stages)}."

    @property
    def has_canvas(self) -> bool:
        return any(stage.has_canvas for stage in self.stages.values())

    @property
    def last_identity(self) -> Identity:
        stages = {name: stage.last_identity for name, stage in self.stages.items()}
        return cascade_identity(stages, self.settings, self.profiles.fits)

    async def capacity(self, decision: Decision) -> Capacity:
        capacities = [await super().capacity(decision)]
        for stage in self.stages.values():
            # One that refuses the questions will be passed over.
            with suppress(GatewayError):
                capacities.append(await stage.capacity(decision))
        return least_of(capacities)

    def has_spare_room(self, low_priority: bool) -> bool:
        return all(one.admission.has_spare_room(low_priority) for one in (self, *self.stages.values()))

    async def open(self) -> None:
        await super().open()
        for name, stage in self.stages.items():
            if isinstance(problem := stage.problem, ConfigurationError):
                raise ConfigurationError(f"{name}: {problem.message}")

    def _outage(self) -> GatewayError | None:
        problems = [stage.problem for stage in self.stages.values()]
        if all(problems):
            return BackendUnavailableError(f"No stage can answer. {problems[0]}")
        return None

    def _check_profiles(self) -> None:
        self.profiles.check_models({name: stage.last_identity for name, stage in self.stages.items()})

    async def _answer(
        self, decision: Decision, call: Call, heads: HeadOutputs, show_prompts: bool, size: int
    ) -> Outcome:
        run = _Run(self, decision, call, show_prompts)
        by_head = sure_heads(decision, self.profiles.fits, heads)
        run.answers.update({index: _from_head(answer) for index, answer in by_head.items()})
        run.answers.update(enumerate(decision.settled))
        for asked in rounds(decision, run.answers):
            await run.ask(asked)
        # A stage may have come back as another model meanwhile.
        if isinstance(self.problem, ConfigurationError):
            self.require_ready()
        positions = range(len(decision.items))
        return Outcome(
            self.name,
            self.backend,
            tuple(run.answers[index] for index in positions),
            tuple(stages_of(decision.items)),
            tuple((index,) for index in positions if isinstance(run.answers[index], Estimate)),
            run.usage,
            tuple(map(run.views.get, positions)) if show_prompts else (),
            "cascade",
            tuple(run.calls),
        )

    def _by_heads(self, answers: Sequence[Estimate]) -> Outcome:
        return super()._by_heads(list(map(_from_head, answers)))


class _Run:
    """One decision."""

    def __init__(self, cascade: CascadeRuntime, decision: Decision, call: Call, show_prompts: bool) -> None:
        self.answers: Answers = {}
        self.views: dict[int, View | None] = {}
        self.usage = Usage()
        self.calls: list[StageCall] = []
        self._cascade = cascade
        self._decision = decision
        self._call = call
        self._show_prompts = show_prompts
        # A stage that has failed gets no second try within one decision.
        self._errors: dict[str, GatewayError] = {}

    async def ask(self, asked: list[int]) -> None:
        ways = {index: self._way_of(index) for index in asked}
        is_last_round = len(self.answers) + len(asked) == len(self._decision.items)
        for name, stage in self._cascade.stages.items():
            due = {index: way for index, way in ways.items() if name in way.ahead}
            if due and name not in self._errors:
                is_last = is_last_round and all(
                    len(way.ahead) == (index in due) for index, way in ways.items()
                )
                await self._ask_stage(name, stage, due, _LAST_SHARE_OF_TIME if is_last else _SHARE_OF_TIME)
            for way in due.values() if name in self._errors else ():
                way.fail(name, _reason(name, self._errors[name]))
        for index, way in ways.items():
            if way.answer is None:
                # If any stage might answer at another time, the fault is not the caller's.
                errors = [self._errors[name] for name in way.failed]
                raise next((error for error in errors if error.status >= 429), errors[-1])
            self.answers[index] = way.answer

    def _way_of(self, index: int) -> Escalation:
        cascade, decision = self._cascade, self._decision
        item = decision.items[index]
        match = cascade.profiles.fits.match(item)
        able = [name for name, stage in cascade.stages.items() if stage.can_answer(decision, item)]
        covered = is_plain(decision, item) and not (decision.sampling and cascade.has_canvas)
        way = Escalation.of(
            item, match, able or list(cascade.stages), cascade.settings.escalate_below, covered
        )
        if item.answerer and item.answerer.stage:
            way.hold_to(item.answerer.stage)
        elif cascade.suspension(match, self._call):
            way.skip_to_last()
        return way

    async def _ask_stage(
        self, name: str, stage: Runtime, due: Mapping[int, Escalation], share: float
    ) -> None:
        items = {index: way.item_for(name) for index, way in due.items()}
        part = narrowed(self._decision, items, self.answers)
        started = monotonic()
        call = self._call.due_by(started + share * (self._call.deadline - started))
        # Another server has no prompts to show, and asking for them must not change who answers.
        show_prompts = self._show_prompts and not isinstance(stage, RemoteRuntime)
        try:
            outcome = await stage.decide(part, call, show_prompts=show_prompts)
        except GatewayError as error:
            if isinstance(error, OverloadedError) and self._call.low_priority:
                # Such a caller waits and asks again, and would sooner do that than keep a worse answer.
                raise
            self._errors[name] = error
        self.calls.append(StageCall(name, monotonic() - started, name in self._errors))
        if name in self._errors:
            return
        self.usage.add(outcome.usage)
        for position, (index, way) in enumerate(due.items(), len(part.settled)):
            answer = outcome.answers[position]
            assert isinstance(answer, Estimate)
            way.take(name, answer, stage.profiles.fits.match(way.item).key in stage.guarantees)
            self.views[index] = outcome.views[position] if outcome.views else None


def _reason(stage: str, error: GatewayError) -> str:
    return f"The stage {stage} could not answer: {error.message}"


def _from_head(answer: Estimate) -> Estimate:
    return answer._replace(answered_by=HEAD_STAGE)
