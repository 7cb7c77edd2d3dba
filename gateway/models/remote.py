"""Another System One server as a model. It gets plain questions: dependencies and profiles are applied here."""

from collections.abc import Sequence
from functools import partial
from time import perf_counter

from gateway.config.settings import Settings
from gateway.core.decision import ONLY_OPTION, Decision, Estimate, Item, Outcome, Usage
from gateway.core.dependencies import Answers, rounds
from gateway.core.errors import BackendUnavailableError, InvalidRequestError
from gateway.core.layers.heads import HeadOutputs, sure_heads
from gateway.core.layers.stages import stages_of
from gateway.core.remote import as_served, check_remote_features, stand_alone
from gateway.engines.base import Call
from gateway.engines.systemone.replies import Answered
from gateway.engines.systemone.server import RemoteModel, SystemOneServer
from gateway.models.admission import Admission, share_for
from gateway.models.base import Runtime
from gateway.models.identity import Identity, remote_identity
from gateway.models.watcher import DOWN, Watcher
from gateway.models.workload import compute_for
from gateway.policy.store import ProfileStore


class RemoteSupervisor(Watcher[RemoteModel]):
    def __init__(self, server: SystemOneServer, name: str) -> None:
        super().__init__(name)
        self.server = server

    async def ask(self, decision: Decision, items: Sequence[Item], call: Call) -> Answered:
        if (session := self.session) is None:
            raise BackendUnavailableError(DOWN)
        try:
            answered = await self.server.ask(decision.state, items, decision.media, call)
        except BackendUnavailableError as error:
            raise await self.diagnose(session, error) from None
        self._require_same(session)
        return answered

    async def _open(self) -> RemoteModel:
        model = await self.server.open()
        self._log_ready(model.name, "systemone")
        return model

    async def _check(self) -> None:
        await self.server.check()

    async def _prove(self, session: RemoteModel) -> None:
        await self.server.prove()

    async def _close(self) -> None:
        await self.server.close()


class RemoteRuntime(Runtime):
    backend = "systemone"

    def __init__(
        self,
        name: str,
        settings: Settings,
        profiles: ProfileStore,
        supervisor: RemoteSupervisor,
        admission: Admission,
    ) -> None:
        super().__init__(name, settings, profiles, [supervisor], admission)
        self.supervisor = supervisor

    @property
    def names(self) -> list[str]:
        model = self.supervisor.last_session
        return [*([model.name] if model else []), self.supervisor.server.asked_for]

    @property
    def description(self) -> str:
        return f"{self.names[0]}, on another System One server."

    @property
    def last_identity(self) -> Identity | None:
        model = self.supervisor.last_session
        return remote_identity(model, self.settings, self.profiles.fits) if model else None

    def _check_profiles(self) -> None:
        if identity := self.last_identity:
            self.profiles.check(identity, [identity["prompt_version"]])

    async def _answer(
        self, decision: Decision, call: Call, heads: HeadOutputs, show_prompts: bool, size: int
    ) -> Outcome:
        check_remote_features(decision, self.settings.media, show_prompts)
        self.require_ready()
        fits, usage, groups = self.profiles.fits, Usage(), []
        answers: Answers = sure_heads(decision, fits, heads) | dict(enumerate(decision.settled))
        unanswered = len(decision.items) - len(answers)
        if unanswered > self.settings.max_reads:
            reason = f"this request takes {unanswered} reads, and the cap is {self.settings.max_reads}. Send fewer."
            raise InvalidRequestError(("questions",), reason, "too_many_reads")

        def standing_alone(asked: Sequence[int]) -> list[Item]:
            return stand_alone(decision, asked, answers, self.settings.max_body_bytes)

        with self.admission.reads.holding(unanswered, share_for(unanswered, call.low_priority)):
            for due in rounds(decision, answers):
                asked = [index for index in due if len(decision.items[index].question.options) > 1]
                reads: dict[int, Estimate] = {}
                if asked:
                    items = await compute_for(size, partial(standing_alone, asked))
                    reads.update(zip(asked, await self._ask(decision, items, call, usage, size), strict=True))
                    groups.append(tuple(asked))
                for index in due:
                    item = decision.items[index]
                    read = reads.get(index, ONLY_OPTION)
                    answers[index] = as_served(decision, item, read, fits.match(item), heads.get(index))
        in_order = tuple(answers[index] for index in range(len(answers)))
        stages = tuple(stages_of(decision.items))
        return Outcome(self.name, self.backend, in_order, stages, tuple(groups), usage, engine=self.backend)

    async def _ask(
        self, decision: Decision, items: Sequence[Item], call: Call, usage: Usage, size: int
    ) -> list[Estimate]:
        """Each question counts as one read."""
        limiter, queued = self.admission.limiter, perf_counter()
        places = min(len(items), limiter.capacity)
        async with self.admission.in_time(size, call) as ticket:
            await limiter.enter(places, call.low_priority)
            entered = perf_counter()
            try:
                answered = await self.supervisor.ask(decision, items, call)
            finally:
                limiter.leave(places, call.low_priority)
            ticket.advance(1)
        # It may have been probed again meanwhile, and be another model than the profiles'.
        self.require_ready()
        usage.add(
            Usage(
                answered.input_tokens,
                answered.output_tokens,
                longest_prompt=answered.input_tokens,
                reads=len(items),
                rounds=1,
                queue_seconds=entered - queued,
                backend_seconds=perf_counter() - entered,
            )
        )
        return answered.estimates
