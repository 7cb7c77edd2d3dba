"""What every served model has, whatever answers behind it: readiness, profiles and heads, admission, a deadline."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from time import monotonic, perf_counter
from typing import TYPE_CHECKING, Any

from gateway.config.settings import Settings
from gateway.core.decision import Decision, Estimate, Item, Outcome
from gateway.core.errors import BackendUnavailableError, ConfigurationError, GatewayError
from gateway.core.guarantee import Guarantee
from gateway.core.layers.heads import HeadOutputs, heads_wanted, held_to_answerer, sure_heads
from gateway.core.layers.matching import Match
from gateway.core.layers.verdicts import under_suspension
from gateway.engines.base import Call
from gateway.extras import needing_extra
from gateway.models.admission import Admission
from gateway.models.capacity import Capacity
from gateway.models.deadline import Deadline
from gateway.models.evidence import decide_with_evidence
from gateway.models.fan_out import FanOut
from gateway.models.identity import Identity
from gateway.models.variants import Variants
from gateway.models.watcher import DOWN, Watcher
from gateway.models.workload import characters_of, compute_for
from gateway.policy.store import ProfileStore

if TYPE_CHECKING:
    from gateway.learners.serving import Heads

log = logging.getLogger("gateway")


class Runtime(ABC):
    """A reload makes a new one, so that a request in flight keeps the settings and profiles that it began with."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        profiles: ProfileStore,
        watchers: Sequence[Watcher[Any]],
        admission: Admission,
    ) -> None:
        profiles.check_stages(settings.cascade)
        self.settings = settings
        self.profiles = profiles
        self.heads = _load_heads(profiles, settings)
        # By question_key.
        self.guarantees: Mapping[str, Guarantee] = profiles.guarantees
        # Of the backends that it answers with. There is none with --backend none.
        self.watchers = watchers
        self.has_model = bool(watchers)
        self.admission = admission
        # Requests that were routed here and have not ended.
        self.users = 0
        # Empty for the one model that flags describe.
        self.config_name = name
        self._near_misses: set[str] = set()
        self._checked: tuple[list[object], ConfigurationError | None] = ([], None)

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Those that the one model of the flags answers to, the usual one first."""

    @property
    @abstractmethod
    def backend(self) -> str: ...

    @property
    @abstractmethod
    def description(self) -> str:
        """For while it is ready."""

    @property
    @abstractmethod
    def last_identity(self) -> Identity | None:
        """Still known while the backend is down. None if it has never been up."""

    @abstractmethod
    def _check_profiles(self) -> None:
        """Raises ConfigurationError if they were fitted to another model."""

    @abstractmethod
    async def _answer(
        self, decision: Decision, call: Call, heads: HeadOutputs, show_prompts: bool, size: int
    ) -> Outcome:
        """For what the heads can't answer alone. `size` is about how many characters the decision has."""

    @property
    def name(self) -> str:
        """As callers know it."""
        return self.config_name or self.names[0]

    @property
    def has_canvas(self) -> bool:
        return False

    @property
    def identity(self) -> Identity:
        self.require_ready()
        identity = self.last_identity
        assert identity is not None
        return identity

    @property
    def problem(self) -> GatewayError | None:
        """Why it can't answer now, in words for the operator."""
        if outage := self._outage():
            return outage
        sessions = [watcher.session for watcher in self.watchers]
        if self._checked[0] != sessions:
            self._checked = sessions, self._refused_profile()
        return self._checked[1]

    def require_ready(self) -> None:
        """Raises the problem, in words for a caller."""
        if isinstance(problem := self.problem, ConfigurationError):
            # The reason can name paths and other models, which are the operator's business.
            raise ConfigurationError(
                "The gateway has refused its backend. Its log says why, and so does `doctor`."
            )
        if problem:
            raise BackendUnavailableError(DOWN)

    def can_answer(self, decision: Decision, item: Item) -> bool:
        return True

    async def capacity(self, decision: Decision) -> Capacity:
        return Capacity(len(decision.items))

    def fan_out(self, low_priority: bool, decide: Callable[[int], Awaitable[int]]) -> FanOut:
        """For a request that asks about many states."""
        return FanOut(decide, partial(self.has_spare_room, low_priority), self.settings.timeout)

    def has_spare_room(self, low_priority: bool) -> bool:
        return self.admission.has_spare_room(low_priority)

    def start(self) -> None:
        for watcher in self.watchers:
            watcher.start()

    async def first_attempt(self) -> None:
        self.start()
        for watcher in self.watchers:
            await watcher.first_attempt()

    async def open(self) -> None:
        """Waits for the first probe, and raises what is wrong, if anything."""
        await self.first_attempt()
        if problem := self.problem:
            # A copy, since one that is raised again and again keeps every traceback.
            kind = ConfigurationError if isinstance(problem, ConfigurationError) else BackendUnavailableError
            raise kind(problem.message)

    async def decide(
        self, decision: Decision, call: Call, *, show_prompts: bool = False, received: float | None = None
    ) -> Outcome:
        """The deadline counts from `received`, a `monotonic` time, or else from now."""
        # Heads answer while the backend is down, but not beside one that was refused.
        if not self.heads or isinstance(self.problem, ConfigurationError):
            self.require_ready()
        started, received = perf_counter(), received or monotonic()
        seconds = min(self.settings.timeout, call.deadline - received)
        with self.admission.request(call.low_priority):
            async with Deadline(seconds, received):
                outcome = await self._decide(decision, call.due_by(received + seconds), show_prompts)
        outcome.usage.total_seconds = perf_counter() - started
        self._log_near_misses(outcome)
        return self._with_suspensions(decision, call, outcome) if call.suspended else outcome

    def suspension(self, match: Match, call: Call) -> str | None:
        """Why the question's guarantee doesn't hold at present."""
        guarantee = self.profiles.guarantees.get(match.key)
        return call.suspended.get(guarantee.key) if guarantee else None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps a reload from closing the backend meanwhile."""
        self.users += 1
        try:
            yield
        finally:
            self.users -= 1

    def _outage(self) -> GatewayError | None:
        for watcher in self.watchers:
            if watcher.session is None:
                return watcher.problem or BackendUnavailableError(DOWN)
        return None

    def _refused_profile(self) -> ConfigurationError | None:
        try:
            self._check_profiles()
        except ConfigurationError as error:
            log.warning("profile refused", extra={"fields": {"reason": error.message}})
            return error
        return None

    async def _decide(self, decision: Decision, call: Call, show_prompts: bool) -> Outcome:
        if decision.windows or decision.explain:
            variants = Variants(
                decision,
                await self.capacity(decision),
                decision.max_reads or self.settings.max_reads,
                lambda plain, shown: self._decide(plain, call, shown),
                partial(self.fan_out, call.low_priority),
            )
            return await decide_with_evidence(variants, self.profiles.fits, show_prompts)
        size = characters_of(decision)
        heads = await self._run_heads(decision, call, size)
        if heads and len(sure := sure_heads(decision, self.profiles.fits, heads)) == len(decision.items):
            return self._by_heads([sure[index] for index in range(len(sure))])
        return await self._answer(decision, call, heads, show_prompts, size)

    def _by_heads(self, answers: Sequence[Estimate]) -> Outcome:
        return Outcome(self.name, "none", tuple(answers), (tuple(range(len(answers))),), engine="head")

    async def _run_heads(self, decision: Decision, call: Call, size: int) -> HeadOutputs:
        if not self.heads:
            return {}
        fits = self.profiles.fits
        wanted = await compute_for(size, partial(heads_wanted, decision, fits))
        for index in list(wanted) if call.suspended else ():
            match = fits.match(decision.items[index])
            # Such a question goes past the head, to the stage that is trusted most.
            if match.fit and (match.fit.stages or match.fit.reads_teacher) and self.suspension(match, call):
                del wanted[index]
        heads = await self.heads.run(decision.state, wanted, call.low_priority) if wanted else {}
        return {index: held_to_answerer(decision.items[index], head) for index, head in heads.items()}

    def _with_suspensions(self, decision: Decision, call: Call, outcome: Outcome) -> Outcome:
        answers = list(outcome.answers)
        for index, (item, answer) in enumerate(zip(decision.items, outcome.answers, strict=True)):
            match = self.profiles.fits.match(item)
            if isinstance(answer, Estimate) and match.fit and (reason := self.suspension(match, call)):
                answers[index] = under_suspension(answer, match.fit, reason)
        return replace(outcome, answers=tuple(answers))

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


def _load_heads(profiles: ProfileStore, settings: Settings) -> "Heads | None":
    if not any(profile.encoder for profile in profiles.profiles.values()):
        return None
    with needing_extra("learn", "A profile with a head"):
        from gateway.learners.serving import Heads
    return Heads(profiles.profiles, settings.encoder)
