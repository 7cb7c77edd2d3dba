"""From settings to an engine. The only place that names a concrete one."""

from collections.abc import Callable

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.engines.base import Engine

EngineFactory = Callable[[Settings], Engine]


def build_engine(settings: Settings) -> Engine:
    # Imported late, so that each kind of deployment loads only its own libraries.
    if settings.upstream:
        from gateway.engines.upstream import UpstreamEngine

        return UpstreamEngine(settings)
    if settings.workers > 1:
        raise ConfigurationError("--workers needs --upstream: the embedded engine already uses every core.")
    if settings.backend == "llamacpp" or (settings.model or "").lower().endswith(".gguf"):
        raise ConfigurationError(
            "A GGUF file is run by llama.cpp. Start `llama-server -m FILE.gguf`, and name it with --upstream URL."
        )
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
