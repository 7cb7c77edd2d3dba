"""The engine for --upstream. The server may be down at first, or replaced, so each `open` asks what it is."""

from collections.abc import Sequence

import httpx

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.core.model_info import ModelInfo
from gateway.core.reads import Reading, Step
from gateway.engines.base import Call
from gateway.engines.detection import UNKNOWN_SERVER, Server, detect, served_card
from gateway.engines.http.client import Client
from gateway.engines.http.probes import Probes, failures_as_outages
from gateway.engines.llamacpp.engine import LlamaCppEngine
from gateway.engines.tuned_models import TunedForDecisionsError, is_listed_as_tuned
from gateway.engines.vllm.engine import VllmEngine


class UpstreamEngine:
    def __init__(self, settings: Settings) -> None:
        self._backend = settings.backend
        self._wanted = settings.model
        self._client = Client(settings)
        self._vllm = VllmEngine(settings)
        self._llamacpp = LlamaCppEngine(settings)
        self._engine: VllmEngine | LlamaCppEngine = self._vllm

    async def open(self) -> ModelInfo:
        try:
            with failures_as_outages():
                server = await self._detect(Probes(self._client))
        finally:
            await self._client.close()
        flagged = "llamacpp" if self._backend == "llamacpp" else "vllm"
        if server and self._backend != "auto" and server != flagged:
            name, fix = ("llama-server", "llamacpp") if server == "llamacpp" else ("vLLM", "auto")
            raise ConfigurationError(
                f"--backend is {self._backend}, but --upstream leads to {name}. Use --backend {fix}."
            )
        self._engine = self._llamacpp if (server or flagged) == "llamacpp" else self._vllm
        try:
            return await self._engine.open()
        except ConfigurationError as error:
            if server:
                raise
            raise ConfigurationError(f"{error.message} {UNKNOWN_SERVER}") from None

    async def _detect(self, probes: Probes) -> Server | None:
        listing = await probes.get("/v1/models")
        server = await detect(probes, listing)
        if self._backend == "auto" and is_listed_as_tuned(served_card(listing.json(), self._wanted)):
            raise TunedForDecisionsError
        return server

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        return await self._engine.run(steps, call)

    async def check(self) -> None:
        await self._engine.check()

    async def relay(self, body: bytes, call: Call) -> httpx.Response:
        return await self._engine.relay(body, call)

    async def close(self) -> None:
        await self._vllm.close()
        await self._llamacpp.close()
