"""The models that are served, by name, and their replacement on a reload."""

import asyncio
from collections.abc import Iterable, Mapping

from gateway.config.settings import BackendSettings, Settings
from gateway.config.sources import UNNAMED, Config
from gateway.core.decision import Decision, Estimate, Item, Question
from gateway.core.errors import ConfigurationError, UnknownModelError, shorten
from gateway.core.layers.calibration import question_key
from gateway.engines.base import Call
from gateway.models.admission import Admission
from gateway.models.backends import Backends
from gateway.models.base import Runtime
from gateway.models.cascade import CascadeRuntime
from gateway.models.heads_only import HeadsRuntime
from gateway.models.model import ModelRuntime
from gateway.models.remote import RemoteRuntime, RemoteSupervisor
from gateway.models.supervisor import Supervisor
from gateway.policy.store import ProfileStore, require_model

_DRAIN_POLL_SECONDS = 0.1


class ModelRegistry:
    def __init__(
        self, config: Config, backends: Backends, profiles: Mapping[str, ProfileStore] | None = None
    ) -> None:
        self._backends = backends
        self.config = config
        self.runtimes: dict[str, Runtime] = {}
        self.runtimes = self._build(config, profiles or {})
        # Replaced, and still answering the requests that they had.
        self.draining: list[Runtime] = []
        self._drains: set[asyncio.Task[None]] = set()

    @property
    def default(self) -> Runtime:
        return self.runtimes[self.config.default_model]

    def select(self, name: object) -> Runtime:
        """The default for any name that isn't a model's. `require` refuses those, where a dialect wants that."""
        return (isinstance(name, str) and name and self.runtimes.get(name)) or self.default

    def require(self, name: str, runtime: Runtime) -> None:
        if UNNAMED in self.runtimes:
            known = runtime.names
            listed = runtime.name
        else:
            known, listed = [runtime.name], shorten(", ".join(self.runtimes), 400)
        if name not in known:
            raise UnknownModelError(f"model: this gateway serves {listed}. Send such a name, or jev-latest.")

    async def ask_teacher(self, runtime: Runtime, state: str, question: Question, call: Call) -> Estimate:
        """What the teacher of a question that `runtime` answers says to it."""
        key = question_key(question)
        if key not in runtime.profiles.teachers and isinstance(runtime, CascadeRuntime):
            runtime = next(iter(runtime.stages.values()))
        fitted, fit = runtime.profiles.teachers[key], runtime.profiles.fits.by_question[key]
        teacher = runtime if fit.reads_teacher else self.runtimes.get(fitted.name)
        if teacher is None:
            raise ConfigurationError(
                f"The teacher {fitted.name} is not among the models. Add it to audit with it."
            )
        await teacher.first_attempt()
        # With a scoring config it is read past the profile, whose head would otherwise check itself.
        item = Item(0, question, scoring=fit.scoring if fit.reads_teacher else None)
        with teacher.in_use():
            (answer,) = (await teacher.decide(Decision(state, (item,)), call)).answers
        if not fit.reads_teacher:
            require_model(f"of {runtime.name}", fitted, teacher.identity, is_teacher=True)
        assert isinstance(answer, Estimate)
        return answer

    async def replace(self, config: Config) -> None:
        """All or nothing. New backends are probed first, while the old ones go on serving."""
        # In a thread, since a profile and its encoder can take seconds to load.
        fresh = await asyncio.to_thread(self._build, config, {})
        try:
            await asyncio.gather(*(runtime.first_attempt() for runtime in fresh.values()))
            for name, runtime in fresh.items():
                old, problem = self.runtimes.get(name), runtime.problem
                # A model that is down may be added, but may not take the place of one that works.
                if problem and (old.problem is None if old else isinstance(problem, ConfigurationError)):
                    raise ConfigurationError(f"{name}: {problem.message}" if name else problem.message)
        except BaseException:
            await self._close_unused(fresh.values())
            raise
        for old in self.runtimes.values():
            self.draining.append(old)
            self._drains.add(drain := asyncio.create_task(self._drain(old)))
            drain.add_done_callback(self._drains.discard)
        self.config, self.runtimes = config, fresh

    def unopened(self) -> "ModelRegistry":
        """The same models and profiles with new engines, for another event loop."""
        profiles = {name: runtime.profiles for name, runtime in self.runtimes.items()}
        return ModelRegistry(self.config, self._backends, profiles)

    async def close(self) -> None:
        for drain in self._drains:
            drain.cancel()
        for runtime in (*self.runtimes.values(), *self.draining):
            for watcher in runtime.watchers:
                await watcher.close()

    def _build(self, config: Config, loaded: Mapping[str, ProfileStore]) -> dict[str, Runtime]:
        built: dict[str, Runtime] = {}
        # A cascade comes after its stages.
        for name, settings in sorted(config.models.items(), key=lambda model: bool(model[1].cascade)):
            try:
                built[name] = self._runtime(
                    name, settings, loaded.get(name) or ProfileStore(settings.profile), built
                )
            except ConfigurationError as error:
                raise ConfigurationError(f"{name}: {error.message}") if name else error from None
        return {name: built[name] for name in config.models}

    def _runtime(
        self, name: str, settings: Settings, profiles: ProfileStore, others: Mapping[str, Runtime]
    ) -> Runtime:
        old = self.runtimes.get(name)
        same_limits = old and _admission_settings(old.settings) == _admission_settings(settings)
        admission = old.admission if old and same_limits else Admission(settings)
        if settings.cascade:
            stages = {stage: others[stage] for stage in settings.cascade}
            return CascadeRuntime(name, settings, profiles, stages, admission)
        if settings.backend == "none":
            return HeadsRuntime(name, settings, profiles, admission)
        # An unchanged backend keeps its connections, its weights and its caches.
        if old and _engine_settings(old.settings) != _engine_settings(settings):
            old = None
        if settings.backend == "systemone":
            kept = old.supervisor if isinstance(old, RemoteRuntime) else None
            remote = kept or RemoteSupervisor(self._backends.server(settings), name)
            return RemoteRuntime(name, settings, profiles, remote, admission)
        if isinstance(old, ModelRuntime):
            supervisor = old.supervisor
        else:
            supervisor = Supervisor(self._backends.engine(settings), settings.result_cache, name)
        return ModelRuntime(name, settings, profiles, supervisor, admission)

    async def _drain(self, runtime: Runtime) -> None:
        while runtime.users:  # noqa: ASYNC110 (an event would cost every request)
            await asyncio.sleep(_DRAIN_POLL_SECONDS)
        self.draining.remove(runtime)
        await asyncio.shield(self._close_unused([runtime]))

    async def _close_unused(self, runtimes: Iterable[Runtime]) -> None:
        used = {watcher for other in (*self.runtimes.values(), *self.draining) for watcher in other.watchers}
        for watcher in {watcher for runtime in runtimes for watcher in runtime.watchers} - used:
            await watcher.close()


def _engine_settings(settings: Settings) -> object:
    return settings.part(BackendSettings), settings.family, settings.prompt_version, settings.result_cache


def _admission_settings(settings: Settings) -> object:
    return settings.max_pending_requests, settings.max_pending_reads, settings.max_backend_reads
