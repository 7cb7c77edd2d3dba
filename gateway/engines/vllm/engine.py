"""The engine for a vLLM server, or a router in front of several."""

from collections.abc import Sequence

import httpx

from gateway.config.settings import Settings
from gateway.core.errors import BackendFault, BackendUnavailable
from gateway.core.model import Model
from gateway.core.reads import Reading, Step
from gateway.engines.base import Call
from gateway.engines.http.client import Client, CountingClient
from gateway.engines.vllm.capabilities import survey
from gateway.engines.vllm.fingerprints import Identities
from gateway.engines.vllm.health_check import Watch
from gateway.engines.vllm.probe_client import Prober
from gateway.engines.vllm.reader import Reader
from gateway.engines.vllm.vocabulary import TokenizerCache
from gateway.engines.vllm.wire import CHAT


class VllmEngine:
    def __init__(self, settings: Settings, transport: httpx.AsyncBaseTransport | None = None) -> None:
        self._settings = settings
        self._client = Client(settings, transport)
        self._watch_client = CountingClient(settings, transport)
        self._tokenizers = TokenizerCache()
        self._identities = Identities()
        self._opened: tuple[Reader, Watch] | None = None

    async def open(self) -> Model:
        prober = Prober(self._client, self._identities.session)
        try:
            # The watch's connection is made first, so that a restart during the probes is noticed too.
            await Prober(self._watch_client, "").get("/health")
            connections = self._watch_client.connections
            found = await survey(prober, self._settings, self._tokenizers)
        except TimeoutError:
            raise BackendUnavailable("The backend did not answer a probe in time.") from None
        except BackendFault as fault:
            raise BackendUnavailable(f"A probe failed. {fault}") from None
        model = found.model
        self._identities.admit(
            prober.marks | {found.card, found.metrics.started},
            (found.served, model.canvas, model.tokenizer.digest, model.frame),
        )
        lists = not self._settings.one_prompt_per_call
        reader = Reader(self._client, found.served, self._identities.require, lists=lists)
        self._opened = reader, Watch(self._watch_client, self._identities, found, reader, connections)
        return model

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        reader, watch = self._require_open()
        try:
            return await reader.run(steps, call)
        except BackendFault:
            watch.suspicious = True
            raise

    async def check(self) -> None:
        _, watch = self._require_open()
        await watch.check()

    async def relay(self, body: bytes, call: Call) -> httpx.Response:
        """Sends a chat request as it is. The caller closes the response, whatever its status."""
        return await self._client.stream(CHAT, body, call)

    async def close(self) -> None:
        self._opened = None
        await self._client.close()
        await self._watch_client.close()

    def _require_open(self) -> tuple[Reader, Watch]:
        if self._opened is None:
            raise BackendUnavailable("The backend has not been probed yet.")
        return self._opened
