"""A stand-in with the vLLM engine opened on it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from gateway.config.settings import Settings
from gateway.core.model_info import ModelInfo
from gateway.engines.vllm.engine import VllmEngine
from tests.support.standin.server import StandIn


@asynccontextmanager
async def opened(url: str, **settings: Any) -> AsyncIterator[tuple[VllmEngine, ModelInfo]]:
    engine = VllmEngine(Settings(upstream=url, **settings))
    try:
        yield engine, await engine.open()
    finally:
        await engine.close()


@asynccontextmanager
async def connected(
    mode: str = "ar", settings: dict[str, Any] | None = None, **options: Any
) -> AsyncIterator[tuple[StandIn, VllmEngine, ModelInfo]]:
    """The probes are cleared from the stand-in's calls."""
    with StandIn(mode, **options) as backend:
        async with opened(backend.url, **settings or {}) as (engine, model):
            backend.calls.clear()
            yield backend, engine, model
