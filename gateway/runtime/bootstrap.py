"""Settings to engine to decider. The only place that names a concrete engine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.engines.base import Engine
from gateway.profiles.format import fits_for, load_profiles
from gateway.runtime.model import ModelRuntime
from gateway.runtime.supervisor import Supervisor


def build_engine(settings: Settings) -> Engine:
    # Imported late, so that each kind of deployment loads only its own libraries.
    if settings.upstream:
        from gateway.engines.vllm.engine import VllmEngine

        return VllmEngine(settings)
    if settings.backend in ("ar", "gemma") or settings.media:
        flag = "--media" if settings.media else f"--backend {settings.backend}"
        raise ConfigurationError(f"{flag} describes a vLLM server. Name it with --upstream URL.")
    if settings.backend != "auto" and not settings.model:
        raise ConfigurationError(
            f"--backend {settings.backend} needs a model. Name a vLLM server with --upstream URL, "
            "or a Nemotron-Labs-Diffusion checkpoint with --model."
        )
    from gateway.engines.embedded.engine import EmbeddedEngine

    return EmbeddedEngine(settings)


def build_runtime(settings: Settings, engine: Engine | None = None) -> ModelRuntime:
    profiles = load_profiles(settings.profile)
    supervisor = Supervisor(
        engine or build_engine(settings), settings, lambda model: fits_for(profiles, model)
    )
    return ModelRuntime(supervisor, settings)


@asynccontextmanager
async def ready_runtime(settings: Settings, engine: Engine | None = None) -> AsyncIterator[ModelRuntime]:
    """For commands that need the backend now, and fail without it."""
    runtime = build_runtime(settings, engine)
    try:
        if problem := await runtime.supervisor.first_attempt():
            raise problem
        yield runtime
    finally:
        await runtime.supervisor.close()
