"""A language model whose prompts the gateway writes, and whose scores an engine reads."""

from functools import partial

from gateway.config.settings import Settings
from gateway.core.decision import Decision, Item, Outcome, Question, Sampling, ScoringConfig, Usage
from gateway.core.errors import BackendUnavailableError
from gateway.core.features import draws_noise
from gateway.core.plan import Plan
from gateway.core.views import view_of
from gateway.engines.base import Call
from gateway.models.admission import Admission, share_for
from gateway.models.capacity import Capacity, capacity_of
from gateway.models.driver import drive
from gateway.models.identity import Identity, identity_of
from gateway.models.model import Model
from gateway.models.rounds import Rounds
from gateway.models.scoring_search import Search, scorings_to_try
from gateway.models.supervisor import Session, Supervisor
from gateway.models.watcher import DOWN
from gateway.models.workload import HEAVY_CHARACTERS, READ_CHARACTERS, characters_of, compute_for
from gateway.policy.store import ProfileStore


class LanguageModel(Model):
    def __init__(self, name: str, settings: Settings, supervisor: Supervisor, admission: Admission) -> None:
        self.watchers = [supervisor]
        self._name = name
        self._settings = settings
        self._supervisor = supervisor
        self._admission = admission

    @property
    def supervisor(self) -> Supervisor:
        return self._supervisor

    @property
    def names(self) -> list[str]:
        if session := self._supervisor.last_session:
            # An adapter's answers are not those of the checkpoint beneath it.
            return [session.model.name, session.model.adapter or session.model.source]
        return [self._settings.model] if self._settings.model else []

    @property
    def backend(self) -> str:
        return self._session().model.backend

    @property
    def description(self) -> str:
        served = f"{self.names[0]}, read" if self._name else "Read"
        return f"{served} through the {self.backend} backend."

    @property
    def has_canvas(self) -> bool:
        session = self._supervisor.last_session
        return session is not None and session.model.canvas is not None

    @property
    def last_identity(self) -> Identity | None:
        session = self._supervisor.last_session
        return identity_of(session.model, self._settings) if session else None

    def unfitted_field(self, decision: Decision, item: Item) -> str | None:
        session = self._supervisor.last_session
        if decision.sampling and decision.sampling != Sampling() and session and draws_noise(session.model):
            return "samples, steps or seed"
        return super().unfitted_field(decision, item)

    def check_profiles(self, profiles: ProfileStore) -> None:
        if session := self._supervisor.session:
            profiles.check(identity_of(session.model, self._settings), session.model.chat_templates)

    def scorings(self, question: Question, search: Search) -> list[ScoringConfig]:
        return scorings_to_try(question, self._session().model, search)

    async def capacity(self, decision: Decision) -> Capacity:
        # Heads answer while the backend is down.
        if (session := self._supervisor.session) is None:
            return await super().capacity(decision)
        questions = decision.about("")

        def measure() -> Capacity:
            reads = Plan(questions, session.compiler, self._settings.max_reads).most_reads
            return capacity_of(session.model, questions, reads)

        return await compute_for(characters_of(questions), measure, session.model.planning_threads)

    async def answer(self, decision: Decision, call: Call) -> Outcome:
        session, admission, usage, size = self._session(), self._admission, Usage(), characters_of(decision)
        model, threads = session.model, session.model.planning_threads
        plan = await compute_for(
            size, partial(Plan, decision, session.compiler, self._settings.max_reads), threads
        )
        size = max(size, plan.most_reads * READ_CHARACTERS)
        with admission.reads.holding(plan.most_reads, share_for(plan.most_reads, call.low_priority)):
            async with admission.in_time(size, call) as ticket:
                rounds = Rounds(self._supervisor, session, admission.limiter, call, usage, ticket)
                answers = await drive(
                    plan, rounds.run, heavy=size > HEAVY_CHARACTERS, size=size, threads=threads
                )
        views = (
            await compute_for(
                size, lambda: tuple(view_of(one, model, bool(decision.examples)) for one in answers)
            )
            if decision.show_prompts
            else ()
        )
        name, groups = self._name or model.name, tuple(plan.groups)
        return Outcome(name, model.backend, tuple(answers), groups, usage, views, model.engine)

    def _session(self) -> Session:
        if (session := self._supervisor.session) is None:
            self.require_ready()
            raise BackendUnavailableError(DOWN)
        return session
