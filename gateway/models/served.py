"""A model as it is served: under a name, with its profiles, its limits and a deadline."""

import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic, perf_counter
from typing import Any

from gateway.config.settings import Settings
from gateway.core.decision import Decision, Estimate, Outcome
from gateway.core.errors import BackendUnavailableError, ConfigurationError, GatewayError
from gateway.engines.base import Call
from gateway.models.admission import Admission
from gateway.models.deadline import SLOW_BACKEND, SLOW_HEAD, Deadline
from gateway.models.evidence import WithEvidence
from gateway.models.fan_out import FanOut
from gateway.models.identity import Identity, served_identity
from gateway.models.model import InBulk, Model, Wrapper
from gateway.models.watcher import DOWN
from gateway.policy.guarantee import Guarantee
from gateway.policy.policy import HEAD
from gateway.policy.store import ProfileStore

log = logging.getLogger("gateway")


class ServedModel(Wrapper):
    """A reload makes a new one, so that a request in flight keeps the settings and profiles that it began with."""

    def __init__(
        self,
        model: Model,
        name: str,
        settings: Settings,
        profiles: ProfileStore,
        admission: Admission,
        stages: Mapping[str, "ServedModel"],
    ) -> None:
        super().__init__(WithEvidence(model, profiles, settings.max_reads, self.fan_out))
        # Empty for the one model that flags describe.
        self.config_name = name
        self.settings = settings
        self.profiles = profiles
        self.admission = admission
        # The models of its `cascade` setting.
        self.stages = stages
        # Requests that were routed here and have not ended.
        self.users = 0
        self._guarantees = {**model.guarantees, **profiles.guarantees}
        self._near_misses: set[str] = set()
        self._checked: tuple[list[object], ConfigurationError | None] = ([], None)

    @property
    def name(self) -> str:
        """As callers know it."""
        if not (self.config_name or self.names):
            self.require_ready()
            raise BackendUnavailableError(DOWN)
        return self.config_name or self.names[0]

    @property
    def language_models(self) -> list["ServedModel"]:
        """Itself, or its stages, less any that has only heads."""
        return [model for model in self.stages.values() or [self] if model.watchers]

    @property
    def last_identity(self) -> Identity | None:
        identity = self.wrapped.last_identity
        return identity and served_identity(identity, self.settings, self.profiles)

    @property
    def identity(self) -> Identity:
        self.require_ready()
        identity = self.last_identity
        assert identity is not None
        return identity

    @property
    def guarantees(self) -> Mapping[str, Guarantee]:
        return self._guarantees

    @property
    def problem(self) -> GatewayError | None:
        if outage := self.wrapped.problem:
            return outage
        sessions = [watcher.session for watcher in self.watchers]
        if self._checked[0] != sessions:
            self._checked = sessions, self._refused_profile()
        return self._checked[1]

    @property
    def can_serve(self) -> bool:
        """With its backend down, it still can if heads answer all of its profiles' questions."""
        if (problem := self.problem) is None:
            return True
        stages = {stage.model for one in self.profiles.fitted.values() for stage in one.entry.policy.stages}
        return stages == {HEAD} and not isinstance(problem, ConfigurationError)

    def deadline(self, seconds: float, received: float) -> Deadline:
        return Deadline(seconds, received, SLOW_BACKEND if self.watchers else SLOW_HEAD)

    def fan_out(self, low_priority: bool, decide: Callable[[int], Awaitable[int]]) -> FanOut:
        """For a request that asks about many states."""
        admissions = [model.admission for model in (self, *self.stages.values())]
        return FanOut(
            decide, lambda: all(one.has_spare_room(low_priority) for one in admissions), self.settings.timeout
        )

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
        for name, stage in self.stages.items():
            if isinstance(problem := stage.problem, ConfigurationError):
                raise ConfigurationError(f"{name}: {problem.message}")

    async def answer(self, decision: Decision, call: Call, received: float | None = None) -> Outcome:
        """The deadline counts from `received`, a `monotonic` time, or else from now."""
        # Heads answer while the backend is down, but not beside one that was refused.
        if (problem := self.problem) and (
            isinstance(problem, ConfigurationError) or not self.profiles.has_heads
        ):
            self.require_ready()
        started, received = perf_counter(), received or monotonic()
        seconds = min(self.settings.timeout, call.deadline - received)
        with self.admission.request(call.low_priority):
            async with self.deadline(seconds, received):
                outcome = await self.wrapped.answer(decision, call.due_by(received + seconds))
        outcome.usage.total_seconds = perf_counter() - started
        if self.profiles.profiles:
            # A backend may have come back meanwhile as another model than the profiles'.
            if isinstance(self.problem, ConfigurationError):
                self.require_ready()
            self._log_near_misses(outcome)
        return outcome

    async def answer_in_bulk(self, decision: Decision, states: Sequence[Any], call: Call) -> InBulk:
        """It has no deadline, and yields to requests that have one."""
        if isinstance(self.problem, ConfigurationError):
            return None
        return await self.wrapped.answer_in_bulk(decision, states, call)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps a reload from closing the backend meanwhile."""
        self.users += 1
        try:
            yield
        finally:
            self.users -= 1

    def _refused_profile(self) -> ConfigurationError | None:
        try:
            self.check_profiles(self.profiles)
        except ConfigurationError as error:
            log.warning("profile refused", extra={"fields": {"reason": error.message}})
            return error
        return None

    def _log_near_misses(self, outcome: Outcome) -> None:
        """Once for each fitted question. The metric counts them all."""
        for answer in outcome.answers:
            if (
                isinstance(answer, Estimate)
                and answer.near_miss
                and answer.near_miss not in self._near_misses
            ):
                self._near_misses.add(answer.near_miss)
                reason = "A request's question differs a little from this fitted one, so its answers all need review."
                log.warning("near miss", extra={"fields": {"question": answer.near_miss, "reason": reason}})
