"""The models that are served, by name, and their replacement on a reload."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from gateway.config.settings import BackendSettings, Settings
from gateway.config.sources import UNNAMED, Config
from gateway.core.decision import Decision, Estimate, Item
from gateway.core.errors import ConfigurationError, UnknownModelError, shorten
from gateway.core.layers.orders import canonical_order, reorder
from gateway.engines.base import Call
from gateway.models.admission import Admission
from gateway.models.backends import Backends
from gateway.models.cascade import Cascade, ConfiguredCascade
from gateway.models.language import LanguageModel
from gateway.models.learned import LearnedModel
from gateway.models.model import Model
from gateway.models.remote import RemoteModel, RemoteWatcher
from gateway.models.served import ServedModel
from gateway.models.supervisor import Supervisor
from gateway.models.tags import WithTags
from gateway.models.upstream import UpstreamModel, UpstreamWatcher
from gateway.policy.guarantee import Guarantee
from gateway.policy.policy import HEAD, OWN_MODEL
from gateway.policy.store import ProfileStore, require_model

_DRAIN_POLL_SECONDS = 0.1

# May refuse the models of a reload, by raising.
ModelsCheck = Callable[[Collection[ServedModel]], None]


class ModelRegistry:
    def __init__(
        self, config: Config, backends: Backends, profiles: Mapping[str, ProfileStore] | None = None
    ) -> None:
        self._backends = backends
        self.config = config
        self.models: dict[str, ServedModel] = {}
        self.models = self._build(config, profiles or {})
        # Replaced, and still answering the requests that they had.
        self.draining: list[ServedModel] = []
        self._drains: set[asyncio.Task[None]] = set()

    @property
    def default(self) -> ServedModel:
        return self.models[self.config.default_model]

    def select(self, name: object) -> ServedModel:
        """The default for any name that isn't a model's. `require` refuses those, where a dialect wants that."""
        return (isinstance(name, str) and name and self.models.get(name)) or self.default

    def require(self, name: str, model: ServedModel) -> None:
        if UNNAMED in self.models:
            known = model.names
            listed = model.name
        else:
            known, listed = [model.name], shorten(", ".join(self.models), 400)
        if name not in known:
            raise UnknownModelError(f"model: this gateway serves {listed}. Send such a name, or jev-latest.")

    async def ask_teacher(self, guarantee: Guarantee, state: str, call: Call) -> Estimate:
        """What the teacher of a guarantee's question says to it, with the options in canonical order."""
        fitted, scoring = guarantee.teacher, guarantee.teacher_scoring
        assert fitted is not None
        # One that is the profile's own model has been checked with the profile.
        is_own = (one for one in self.models.values() if guarantee in one.profiles.guarantees.values())
        teacher = next(is_own, None) if scoring else self.models.get(fitted.name)
        if teacher is None:
            raise ConfigurationError(
                f"The teacher {fitted.name} is not among the models. Add it to audit with it."
            )
        await teacher.first_attempt()
        item = Item(0, reorder(guarantee.question, canonical_order(guarantee.question)), scoring=scoring)
        with teacher.in_use():
            (answer,) = (await teacher.answer(Decision(state, (item,)), call)).answers
        if not scoring:
            require_model(f"of {guarantee.name}", fitted, teacher.identity, is_teacher=True)
        assert isinstance(answer, Estimate)
        return answer

    async def replace(self, config: Config, check: ModelsCheck = lambda _: None) -> None:
        """All or nothing. New backends are probed first, while the old ones go on serving."""
        # In a thread, since a profile and its encoder can take seconds to load.
        fresh = await asyncio.to_thread(self._build, config, {})
        try:
            await asyncio.gather(*(model.first_attempt() for model in fresh.values()))
            for name, model in fresh.items():
                old, problem = self.models.get(name), model.problem
                # A model that is down may be added, but may not take the place of one that works.
                if problem and (old.problem is None if old else isinstance(problem, ConfigurationError)):
                    raise ConfigurationError(f"{name}: {problem.message}" if name else problem.message)
            check(fresh.values())
        except BaseException:
            await self._close_unused(fresh.values())
            raise
        for old in self.models.values():
            self.draining.append(old)
            self._drains.add(drain := asyncio.create_task(self._drain(old)))
            drain.add_done_callback(self._drains.discard)
        self.config, self.models = config, fresh

    def unopened(self) -> "ModelRegistry":
        """The same models and profiles with new engines, for another event loop."""
        profiles = {name: model.profiles for name, model in self.models.items()}
        return ModelRegistry(self.config, self._backends, profiles)

    async def close(self) -> None:
        for drain in self._drains:
            drain.cancel()
        for model in (*self.models.values(), *self.draining):
            for watcher in model.watchers:
                await watcher.close()

    def _build(self, config: Config, loaded: Mapping[str, ProfileStore]) -> dict[str, ServedModel]:
        built: dict[str, ServedModel] = {}
        # A cascade comes after its stages.
        for name, settings in sorted(config.models.items(), key=lambda named: bool(named[1].cascade)):
            try:
                built[name] = self._served(
                    name, settings, loaded.get(name) or ProfileStore(settings.profile), built
                )
            except ConfigurationError as error:
                raise ConfigurationError(f"{name}: {error.message}") if name else error from None
        return {name: built[name] for name in config.models}

    def _served(
        self, name: str, settings: Settings, profiles: ProfileStore, others: Mapping[str, ServedModel]
    ) -> ServedModel:
        old = self.models.get(name)
        same_limits = old and _admission_settings(old.settings) == _admission_settings(settings)
        admission = old.admission if old and same_limits else Admission(settings)
        stages = {stage: others[stage] for stage in settings.cascade}
        profiles.check_stages(settings.cascade)
        if old:
            profiles.check_ids(old.profiles)
        if settings.backend == "none":
            _check_heads_alone(settings, profiles)
        heads = LearnedModel(name, profiles, settings)
        model: Model
        if stages:
            model = ConfiguredCascade(name, settings, stages, heads, profiles)
        elif settings.backend == "none":
            model = Cascade(name, heads, {HEAD: heads}, profiles)
        else:
            backend = self._backend(name, settings, admission, old)
            model = WithTags(backend, settings.max_reads, settings.max_body_bytes)
            if profiles.profiles:
                model = Cascade(name, model, {HEAD: heads, OWN_MODEL: model}, profiles)
        return ServedModel(model, name, settings, profiles, admission, stages)

    def _backend(self, name: str, settings: Settings, admission: Admission, old: ServedModel | None) -> Model:
        # An unchanged backend keeps its connections, its weights and its caches.
        unchanged = old and not old.stages and _engine_settings(old.settings) == _engine_settings(settings)
        kept: Any = old.watchers[0] if old and unchanged else None

        def own_route() -> RemoteWatcher:
            return RemoteWatcher(self._backends.server(settings), name)

        def prompts() -> Supervisor:
            return Supervisor(self._backends.engine(settings), settings.result_cache, name)

        if settings.backend == "systemone":
            return RemoteModel(name, settings, kept or own_route(), admission)
        if settings.backend == "auto" and settings.upstream:
            return UpstreamModel(name, settings, kept or UpstreamWatcher(prompts(), own_route()), admission)
        return LanguageModel(name, settings, kept or prompts(), admission)

    async def _drain(self, model: ServedModel) -> None:
        while model.users:  # noqa: ASYNC110 (an event would cost every request)
            await asyncio.sleep(_DRAIN_POLL_SECONDS)
        self.draining.remove(model)
        await asyncio.shield(self._close_unused([model]))

    async def _close_unused(self, models: Iterable[ServedModel]) -> None:
        used = {watcher for other in (*self.models.values(), *self.draining) for watcher in other.watchers}
        for watcher in {watcher for model in models for watcher in model.watchers} - used:
            await watcher.close()


def _check_heads_alone(settings: Settings, profiles: ProfileStore) -> None:
    if settings.upstream or settings.model:
        raise ConfigurationError(
            "--backend none loads no language model. Drop it, or --upstream and --model."
        )
    profiles.check_alone()


def _engine_settings(settings: Settings) -> object:
    return settings.part(BackendSettings), settings.family, settings.prompt_version, settings.result_cache


def _admission_settings(settings: Settings) -> object:
    return settings.max_pending_requests, settings.max_pending_reads, settings.max_backend_reads
