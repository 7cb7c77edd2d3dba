"""One model as it is served: its readiness, its profiles, admission and the deadline."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING

from gateway.concurrency import SMALL_SIZE, compute
from gateway.config.settings import Settings
from gateway.core.decision import Decision, Estimate, Outcome, Usage
from gateway.core.errors import (
    BackendUnavailableError,
    ConfigurationError,
    GatewayError,
    UnsupportedError,
)
from gateway.core.layers.heads import (
    HeadOutputs,
    answers_without_model,
    answers_without_reads,
    heads_wanted,
    require_head,
)
from gateway.core.model import Model
from gateway.core.plan import Plan
from gateway.core.views import view_of
from gateway.engines.base import Call
from gateway.learning import needing_extra
from gateway.profiles.store import ProfileStore
from gateway.runtime.admission import Admission, share_for
from gateway.runtime.deadline import Deadline
from gateway.runtime.driver import drive
from gateway.runtime.identity import Identity, identity_of
from gateway.runtime.rounds import Rounds
from gateway.runtime.supervisor import DOWN, Session, Supervisor

if TYPE_CHECKING:
    from gateway.learning.serving import Heads

log = logging.getLogger("gateway")

# About ten milliseconds of tokenizing.
_HEAVY_CHARACTERS = 24_000
# The work that an option or a read takes, as so much text.
_OPTION_CHARACTERS = 150
_READ_CHARACTERS = 90


class ModelRuntime:
    """A reload makes a new one, so that a request in flight keeps the settings and profiles that it began with."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        profiles: ProfileStore,
        supervisor: Supervisor,
        admission: Admission,
    ) -> None:
        self.settings = settings
        self.profiles = profiles
        self.heads = _load_heads(profiles, settings)
        self.supervisor = supervisor
        self.admission = admission
        # Requests that were routed here and have not ended.
        self.users = 0
        # Empty for the one model that flags describe.
        self.config_name = name
        self._near_misses: set[str] = set()
        self._checked: tuple[Session | None, ConfigurationError | None] = (None, None)

    @property
    def has_model(self) -> bool:
        return self.supervisor.engine is not None

    @property
    def problem(self) -> GatewayError | None:
        """Why it can't answer now, in words for the operator."""
        session = self.supervisor.session
        if not self.has_model:
            return None
        if session is None:
            return self.supervisor.problem or BackendUnavailableError(DOWN)
        if self._checked[0] is not session:
            self._checked = session, self._check_profiles(session.model)
        return self._checked[1]

    @property
    def model(self) -> Model:
        return self._session().model

    @property
    def name(self) -> str:
        """As callers know it."""
        return self.config_name or self.names[0]

    @property
    def names(self) -> list[str]:
        """Those that the one model of the flags answers to, the usual one first."""
        if model := self.supervisor.last_model:
            # An adapter's answers are not those of the checkpoint beneath it.
            return [model.name, model.adapter or model.source]
        if self.heads:
            return [self.settings.model or self.heads.name]
        return [self.model.name] if self.has_model else ["none"]

    @property
    def backend(self) -> str:
        return self.model.backend if self.has_model else "none"

    @property
    def identity(self) -> Identity:
        return identity_of(self.model if self.has_model else None, self.settings, self.profiles.fits)

    async def open(self) -> None:
        """Waits for the first probe, and raises what is wrong, if anything."""
        await self.supervisor.first_attempt()
        if problem := self.problem:
            # A copy, since one that is raised again and again keeps every traceback.
            kind = ConfigurationError if isinstance(problem, ConfigurationError) else BackendUnavailableError
            raise kind(problem.message)

    async def decide(
        self, decision: Decision, call: Call, *, show_prompts: bool = False, received: float | None = None
    ) -> Outcome:
        """The deadline counts from `received`, a `monotonic` time, or else from now."""
        # Heads answer while the backend is down, but not beside one that was refused.
        if self.has_model and (not self.heads or isinstance(self.problem, ConfigurationError)):
            self._session()
        with self.admission.request(call.low_priority):
            async with Deadline(self.settings.timeout, received):
                outcome = await self._decide(decision, call, show_prompts)
        self._log_near_misses(outcome)
        return outcome

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps a reload from closing the backend meanwhile."""
        self.users += 1
        try:
            yield
        finally:
            self.users -= 1

    def most_reads(self, decision: Decision) -> int:
        """It may wait for the backend's tokenizer, so call it from a thread."""
        return Plan(
            decision, self._session().compiler, self.profiles.fits, self.settings.max_reads
        ).most_reads

    def _session(self) -> Session:
        problem, session = self.problem, self.supervisor.session
        if not self.has_model:
            raise UnsupportedError(
                (), "this", "none", "It has no language model. Start the gateway with one."
            )
        if isinstance(problem, ConfigurationError):
            # The reason can name paths and other models, which are the operator's business.
            raise ConfigurationError(
                "The gateway has refused its backend. Its log says why, and so does `doctor`."
            )
        if session is None:
            raise BackendUnavailableError(DOWN)
        return session

    def _check_profiles(self, model: Model) -> ConfigurationError | None:
        try:
            self.profiles.check(identity_of(model, self.settings, self.profiles.fits), model.chat_templates)
        except ConfigurationError as error:
            log.warning("profile refused", extra={"fields": {"reason": error.message}})
            return error
        return None

    def _log_near_misses(self, outcome: Outcome) -> None:
        """Once for each fitted question. The metric counts them all."""
        for answer in outcome.answers if self.profiles.profiles else ():
            if (
                isinstance(answer, Estimate)
                and answer.near_miss
                and answer.near_miss not in self._near_misses
            ):
                self._near_misses.add(answer.near_miss)
                reason = "A request's question differs a little from this fitted one, so its answers all need review."
                log.warning("near miss", extra={"fields": {"question": answer.near_miss, "reason": reason}})

    async def _run_heads(self, decision: Decision, call: Call, size: int) -> HeadOutputs:
        fits, heavy = self.profiles.fits, size > _HEAVY_CHARACTERS
        wanted = (
            await compute(partial(heads_wanted, decision, fits), heavy=heavy, size=size) if self.heads else {}
        )
        for item in () if self.has_model else decision.items:
            require_head(decision, item, fits)
        return (
            await self.heads.run(decision.state, wanted, call.low_priority) if self.heads and wanted else {}
        )

    async def _decide(self, decision: Decision, call: Call, show_prompts: bool) -> Outcome:
        started, usage, size, fits = perf_counter(), Usage(), _characters(decision), self.profiles.fits
        heads = await self._run_heads(decision, call, size)
        if heads or not self.has_model:
            unread = (answers_without_reads if self.has_model else answers_without_model)(
                decision, fits, heads
            )
            if unread is not None:
                usage.total_seconds = perf_counter() - started
                return Outcome(self.name, "none", tuple(unread), (tuple(heads),), (), usage, engine="head")
        session = self._session()
        prepare = partial(Plan, decision, session.compiler, fits, self.settings.max_reads, heads)
        threads = session.model.planning_threads
        plan = await compute(prepare, heavy=size > _HEAVY_CHARACTERS, size=size, threads=threads)
        size = max(size, plan.most_reads * _READ_CHARACTERS)
        heavy = size > _HEAVY_CHARACTERS
        rounds = Rounds(self.supervisor, session, self.admission.limiter, call, usage)
        with self.admission.reads.holding(plan.most_reads, share_for(plan.most_reads, call.low_priority)):
            answers = await drive(plan, rounds.run, heavy=heavy, size=size, threads=threads)
        model = session.model
        views = (
            await compute(lambda: tuple(view_of(answer, model) for answer in answers), heavy=heavy, size=size)
            if show_prompts
            else ()
        )
        usage.total_seconds = perf_counter() - started
        name, groups = self.config_name or model.name, tuple(plan.groups)
        return Outcome(name, model.backend, tuple(answers), plan.stages, groups, usage, views, model.engine)


def _load_heads(profiles: ProfileStore, settings: Settings) -> "Heads | None":
    if not any(profile.encoder for profile in profiles.profiles.values()):
        return None
    with needing_extra("A profile with a head"):
        from gateway.learning.serving import Heads
    return Heads(profiles.profiles, settings.encoder)


def _characters(decision: Decision) -> int:
    """About how much there is to tokenize."""
    size = len(decision.state) + len(decision.context or "")
    if decision.media:
        size *= len(decision.items)
    # Each order is tokenized anew, and so is each canvas's listing of all the questions.
    listings = (decision.overrides.orders or 1) * (len(decision.items) if decision.shared_chunk_prompt else 1)
    for item in decision.items:
        size += listings * len(item.question.instructions or "")
        for option in item.question.options:
            size += listings * (_OPTION_CHARACTERS + len(option.name) + len(option.description or ""))
        if size > SMALL_SIZE:
            break
    return size
