"""A language model whose prompts the gateway writes, and whose scores an engine reads."""

from functools import partial

from gateway.config.settings import Settings
from gateway.core.decision import Decision, Outcome, Usage
from gateway.core.errors import BackendUnavailableError
from gateway.core.layers.heads import HeadOutputs
from gateway.core.model_info import ModelInfo
from gateway.core.plan import Plan
from gateway.core.views import view_of
from gateway.engines.base import Call
from gateway.models.admission import Admission, share_for
from gateway.models.base import Runtime
from gateway.models.capacity import Capacity, capacity_of
from gateway.models.driver import drive
from gateway.models.identity import Identity, identity_of
from gateway.models.rounds import Rounds
from gateway.models.supervisor import Session, Supervisor
from gateway.models.watcher import DOWN
from gateway.models.workload import HEAVY_CHARACTERS, READ_CHARACTERS, characters_of, compute_for
from gateway.policy.store import ProfileStore


class ModelRuntime(Runtime):
    def __init__(
        self,
        name: str,
        settings: Settings,
        profiles: ProfileStore,
        supervisor: Supervisor,
        admission: Admission,
    ) -> None:
        super().__init__(name, settings, profiles, [supervisor], admission)
        self.supervisor = supervisor

    @property
    def model(self) -> ModelInfo:
        return self._session().model

    @property
    def names(self) -> list[str]:
        if session := self.supervisor.last_session:
            # An adapter's answers are not those of the checkpoint beneath it.
            return [session.model.name, session.model.adapter or session.model.source]
        return [self.settings.model or self.heads.name] if self.heads else [self.model.name]

    @property
    def backend(self) -> str:
        return self.model.backend

    @property
    def description(self) -> str:
        served = f"{self.model.name}, read" if self.config_name else "Read"
        return f"{served} through the {self.backend} backend."

    @property
    def has_canvas(self) -> bool:
        session = self.supervisor.last_session
        return session is not None and session.model.canvas is not None

    @property
    def last_identity(self) -> Identity | None:
        session = self.supervisor.last_session
        return identity_of(session.model, self.settings, self.profiles.fits) if session else None

    def most_reads(self, decision: Decision) -> int:
        """It may wait for the backend's tokenizer, so call it from a thread."""
        return Plan(
            decision, self._session().compiler, self.profiles.fits, self.settings.max_reads
        ).most_reads

    async def capacity(self, decision: Decision) -> Capacity:
        # Heads answer while the backend is down.
        if self.problem:
            return await super().capacity(decision)
        model, questions = self.model, decision.about("")
        return await compute_for(
            characters_of(questions),
            lambda: capacity_of(model, questions, self.most_reads(questions)),
            model.planning_threads,
        )

    def _session(self) -> Session:
        self.require_ready()
        if (session := self.supervisor.session) is None:
            raise BackendUnavailableError(DOWN)
        return session

    def _check_profiles(self) -> None:
        if (session := self.supervisor.session) and (identity := self.last_identity):
            self.profiles.check(identity, session.model.chat_templates)

    async def _answer(
        self, decision: Decision, call: Call, heads: HeadOutputs, show_prompts: bool, size: int
    ) -> Outcome:
        session, usage = self._session(), Usage()
        model, threads = session.model, session.model.planning_threads
        prepare = partial(
            Plan, decision, session.compiler, self.profiles.fits, self.settings.max_reads, heads
        )
        plan = await compute_for(size, prepare, threads)
        size = max(size, plan.most_reads * READ_CHARACTERS)
        with self.admission.reads.holding(plan.most_reads, share_for(plan.most_reads, call.low_priority)):
            async with self.admission.in_time(size, call) as ticket:
                rounds = Rounds(self.supervisor, session, self.admission.limiter, call, usage, ticket)
                answers = await drive(
                    plan, rounds.run, heavy=size > HEAVY_CHARACTERS, size=size, threads=threads
                )
        views = (
            await compute_for(size, lambda: tuple(view_of(one, model) for one in answers))
            if show_prompts
            else ()
        )
        name, groups = self.config_name or model.name, tuple(plan.groups)
        return Outcome(name, model.backend, tuple(answers), plan.stages, groups, usage, views, model.engine)
