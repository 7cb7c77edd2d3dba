"""Another System One server as a model. It gets plain questions: dependencies are resolved here."""

from collections.abc import Sequence
from functools import partial
from time import perf_counter

from gateway.config.settings import Settings
from gateway.core.decision import (
    ONLY_OPTION,
    Decision,
    Estimate,
    Item,
    Outcome,
    Question,
    ScoringConfig,
    Usage,
)
from gateway.core.dependencies import Answers, rounds
from gateway.core.errors import BackendUnavailableError, ConfigurationError, InvalidRequestError
from gateway.core.remote import as_served, check_remote_features, stand_alone
from gateway.engines.base import Call
from gateway.engines.systemone.replies import Answered
from gateway.engines.systemone.server import RemoteInfo, SystemOneServer
from gateway.models.admission import Admission, share_for
from gateway.models.identity import Identity, remote_identity
from gateway.models.model import Model
from gateway.models.scoring_search import Search
from gateway.models.watcher import DOWN, Watcher
from gateway.models.workload import characters_of, compute_for
from gateway.policy.store import ProfileStore


class RemoteWatcher(Watcher[RemoteInfo]):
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

    async def _open(self) -> RemoteInfo:
        model = await self.server.open()
        self._log_ready(model.name, "systemone")
        return model

    async def _check(self) -> None:
        await self.server.check()

    async def _prove(self, session: RemoteInfo) -> None:
        await self.server.prove()

    async def _close(self) -> None:
        await self.server.close()


class RemoteModel(Model):
    backend = "systemone"
    can_show_prompts = False

    def __init__(self, name: str, settings: Settings, watcher: RemoteWatcher, admission: Admission) -> None:
        self.watchers = [watcher]
        self._name = name
        self._settings = settings
        self._watcher = watcher
        self._admission = admission

    @property
    def names(self) -> list[str]:
        model = self._watcher.last_session
        return [*([model.name] if model else []), self._watcher.server.asked_for]

    @property
    def description(self) -> str:
        return f"{self.names[0]}, on another System One server."

    @property
    def last_identity(self) -> Identity | None:
        model = self._watcher.last_session
        return remote_identity(model) if model else None

    def check_profiles(self, profiles: ProfileStore) -> None:
        if identity := self.last_identity:
            profiles.check(identity, [identity["prompt_version"]])

    def scorings(self, question: Question, search: Search) -> list[ScoringConfig]:
        if search:
            raise ConfigurationError(
                "A System One server can't be told how to read. "
                "Leave out --read, --layout, --variants, --orders and --prior."
            )
        return super().scorings(question, search)

    async def answer(self, decision: Decision, call: Call) -> Outcome:
        check_remote_features(decision, self._settings.media)
        self.require_ready()
        size, usage, groups = characters_of(decision), Usage(), []
        answers: Answers = dict(enumerate(decision.settled))
        unanswered = len(decision.items) - len(answers)
        if unanswered > self._settings.max_reads:
            reason = f"this request takes {unanswered} reads, and the cap is {self._settings.max_reads}. Send fewer."
            raise InvalidRequestError(("questions",), reason, "too_many_reads")

        def standing_alone(asked: Sequence[int]) -> list[Item]:
            return stand_alone(decision, asked, answers, self._settings.max_body_bytes)

        with self._admission.reads.holding(unanswered, share_for(unanswered, call.low_priority)):
            for due in rounds(decision, answers):
                asked = [index for index in due if len(decision.items[index].question.options) > 1]
                reads: dict[int, Estimate] = {}
                if asked:
                    items = await compute_for(size, partial(standing_alone, asked))
                    reads.update(zip(asked, await self._ask(decision, items, call, usage, size), strict=True))
                    groups.append(tuple(asked))
                for index in due:
                    answers[index] = as_served(decision.items[index], reads.get(index, ONLY_OPTION))
        in_order = tuple(answers[index] for index in range(len(answers)))
        return Outcome(
            self._name or self.names[0], self.backend, in_order, tuple(groups), usage, engine=self.backend
        )

    async def _ask(
        self, decision: Decision, items: Sequence[Item], call: Call, usage: Usage, size: int
    ) -> list[Estimate]:
        """Each question counts as one read."""
        limiter, queued = self._admission.limiter, perf_counter()
        places = min(len(items), limiter.capacity)
        async with self._admission.in_time(size, call) as ticket:
            await limiter.enter(places, call.low_priority)
            entered = perf_counter()
            try:
                answered = await self._watcher.ask(decision, items, call)
            finally:
                limiter.leave(places, call.low_priority)
            ticket.advance(1)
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
