"""The models that are served, by name, and their replacement on a reload."""

import asyncio
from collections.abc import Iterable, Mapping

from gateway.config.settings import BackendSettings, Settings
from gateway.config.sources import UNNAMED, Config
from gateway.core.errors import ConfigurationError, UnknownModelError, shorten
from gateway.profiles.store import ProfileStore
from gateway.runtime.admission import Admission
from gateway.runtime.engines import EngineFactory
from gateway.runtime.model import ModelRuntime
from gateway.runtime.supervisor import Supervisor

_DRAIN_POLL_SECONDS = 0.1


class ModelRegistry:
    def __init__(
        self, config: Config, build_engine: EngineFactory, profiles: Mapping[str, ProfileStore] | None = None
    ) -> None:
        self._build_engine = build_engine
        self.config = config
        self.runtimes: dict[str, ModelRuntime] = {}
        self.runtimes = self._build(config, profiles or {})
        # Replaced, and still answering the requests that they had.
        self.draining: list[ModelRuntime] = []
        self._drains: set[asyncio.Task[None]] = set()

    @property
    def default(self) -> ModelRuntime:
        return self.runtimes[self.config.default_model]

    def select(self, name: object) -> ModelRuntime:
        """The default for any name that isn't a model's. `require` refuses those, where a dialect wants that."""
        return (isinstance(name, str) and name and self.runtimes.get(name)) or self.default

    def require(self, name: str, runtime: ModelRuntime) -> None:
        if UNNAMED in self.runtimes:
            known = runtime.names
            listed = runtime.name
        else:
            known, listed = [runtime.name], shorten(", ".join(self.runtimes), 400)
        if name not in known:
            raise UnknownModelError(f"model: this gateway serves {listed}. Send such a name, or jev-latest.")

    async def replace(self, config: Config) -> None:
        """All or nothing. New backends are probed first, while the old ones go on serving."""
        # In a thread, since a profile and its encoder can take seconds to load.
        fresh = await asyncio.to_thread(self._build, config, {})
        try:
            await asyncio.gather(*(runtime.supervisor.first_attempt() for runtime in fresh.values()))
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
        return ModelRegistry(self.config, self._build_engine, profiles)

    async def close(self) -> None:
        for drain in self._drains:
            drain.cancel()
        for runtime in (*self.runtimes.values(), *self.draining):
            await runtime.supervisor.close()

    def _build(self, config: Config, loaded: Mapping[str, ProfileStore]) -> dict[str, ModelRuntime]:
        built = {}
        for name, settings in config.models.items():
            try:
                built[name] = self._runtime(
                    name, settings, loaded.get(name) or ProfileStore(settings.profile)
                )
            except ConfigurationError as error:
                raise ConfigurationError(f"{name}: {error.message}") if name else error from None
        return built

    def _runtime(self, name: str, settings: Settings, profiles: ProfileStore) -> ModelRuntime:
        old = self.runtimes.get(name)
        # An unchanged backend keeps its connections, its weights and its caches.
        if old and _engine_settings(old.settings) == _engine_settings(settings):
            supervisor = old.supervisor
        else:
            if settings.backend == "none" and (settings.upstream or settings.model):
                raise ConfigurationError(
                    "--backend none loads no language model. Drop it, or --upstream and --model."
                )
            engine = None if settings.backend == "none" else self._build_engine(settings)
            supervisor = Supervisor(engine, settings.result_cache, name)
        same_limits = old and _admission_settings(old.settings) == _admission_settings(settings)
        admission = old.admission if old and same_limits else Admission(settings)
        return ModelRuntime(name, settings, profiles, supervisor, admission)

    async def _drain(self, runtime: ModelRuntime) -> None:
        while runtime.users:  # noqa: ASYNC110 (an event would cost every request)
            await asyncio.sleep(_DRAIN_POLL_SECONDS)
        self.draining.remove(runtime)
        await asyncio.shield(self._close_unused([runtime]))

    async def _close_unused(self, runtimes: Iterable[ModelRuntime]) -> None:
        for runtime in runtimes:
            if all(
                runtime.supervisor is not other.supervisor
                for other in (*self.runtimes.values(), *self.draining)
            ):
                await runtime.supervisor.close()


def _engine_settings(settings: Settings) -> object:
    return settings.part(BackendSettings), settings.family, settings.prompt_version, settings.result_cache


def _admission_settings(settings: Settings) -> object:
    return settings.max_pending_requests, settings.max_pending_reads, settings.max_backend_reads
