"""The engine for a vLLM server, or a router in front of several."""

import asyncio
from collections.abc import Sequence

import httpx

from gateway.config.settings import MEBIBYTE, Settings
from gateway.core.canary import CANARY_SECONDS
from gateway.core.errors import BackendError, BackendUnavailableError
from gateway.core.model_info import ModelInfo
from gateway.core.reads import Reading, Step
from gateway.engines.base import Call
from gateway.engines.errors import CallFailedError
from gateway.engines.http.client import Client, CountingClient, read_reply
from gateway.engines.http.probes import failures_as_outages
from gateway.engines.vllm.capabilities import probe_capabilities
from gateway.engines.vllm.cut_canvases import require_whole_seed
from gateway.engines.vllm.errors import is_busy
from gateway.engines.vllm.fingerprints import ReplicaFingerprints
from gateway.engines.vllm.health_check import HealthCheck
from gateway.engines.vllm.probe_client import ProbeClient
from gateway.engines.vllm.reader import VllmReader
from gateway.engines.vllm.vocabulary import TokenizerCache
from gateway.engines.vllm.wire import CHAT


class VllmEngine:
    def __init__(self, settings: Settings, transport: httpx.AsyncBaseTransport | None = None) -> None:
        self._settings = settings
        self._client = Client(settings, transport)
        self._health_client = CountingClient(settings, transport)
        self._tokenizers = TokenizerCache()
        self._fingerprints = ReplicaFingerprints()
        self._opened: tuple[VllmReader, HealthCheck] | None = None

    async def open(self) -> ModelInfo:
        probe_client = ProbeClient(self._client, self._fingerprints.session)
        with failures_as_outages():
            # The health check's connection is made first, so that a restart during the probes is noticed too.
            await ProbeClient(self._health_client, "").get("/health")
            connections = self._health_client.connections
            found = await probe_capabilities(probe_client, self._settings, self._tokenizers)
        model = found.model
        self._fingerprints.admit(
            probe_client.marks | {found.card, found.metrics.started},
            (found.served, model.canvas, model.tokenizer.digest, model.chat_template),
        )
        lists = not self._settings.one_prompt_per_call
        reader = VllmReader(self._client, found.served, self._fingerprints.require, lists=lists)
        with failures_as_outages():
            async with asyncio.timeout(CANARY_SECONDS):
                await require_whole_seed(reader, model, probe_client.call)
        self._opened = (
            reader,
            HealthCheck(self._health_client, self._fingerprints, found, reader, connections),
        )
        return model

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        reader, health = self._require_open()
        try:
            return await reader.run(steps, call)
        except (BackendError, CallFailedError):
            health.suspicious = True
            raise

    async def check(self) -> None:
        _, health = self._require_open()
        await health.check()

    async def relay(self, body: bytes, call: Call) -> httpx.Response:
        """Sends a chat request as it is. The caller closes the response, whatever its status."""
        reader, _ = self._require_open()
        await reader.recordings.require_whole_in(body, call)
        response = await self._client.stream(CHAT, body, call)
        if response.status_code == 503 and not is_busy(await read_reply(response, MEBIBYTE)):
            raise CallFailedError("The backend answered 503.")
        return response

    async def close(self) -> None:
        self._opened = None
        await self._client.close()
        await self._health_client.close()

    def _require_open(self) -> tuple[VllmReader, HealthCheck]:
        if self._opened is None:
            raise BackendUnavailableError("The backend has not been probed yet.")
        return self._opened
