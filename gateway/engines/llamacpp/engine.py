"""The engine for llama.cpp's llama-server."""

from collections.abc import Sequence

import httpx
import orjson

from gateway.concurrency import compute
from gateway.config.settings import MEBIBYTE, Settings
from gateway.core.errors import BackendUnavailableError, ConfigurationError
from gateway.core.model_info import ModelInfo
from gateway.core.reads import Reading, Step
from gateway.engines.base import Call
from gateway.engines.http.client import Client, read_reply
from gateway.engines.http.probes import Probes, failures_as_outages
from gateway.engines.llamacpp.capabilities import Capabilities, probe_capabilities
from gateway.engines.llamacpp.discovery import Card, read_card
from gateway.engines.llamacpp.errors import CHANGED, raise_for_status
from gateway.engines.llamacpp.replies import Body
from gateway.engines.llamacpp.salts import Salts
from gateway.engines.llamacpp.tokenize_calls import TokenizeCalls


class LlamaCppEngine:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = Client(settings)
        self._probes = Probes(self._client)
        self._salts = Salts(bool(settings.api_keys or settings.api_keys_file), settings.workers > 1)
        self._tokenize: TokenizeCalls | None = None
        self._found: Capabilities | None = None

    async def open(self) -> ModelInfo:
        self._forget()
        with failures_as_outages():
            card = await read_card(self._probes)
            self._tokenize = TokenizeCalls(self._client, card.vocabulary)
            self._found = await probe_capabilities(
                self._client, self._settings, card, self._tokenize, self._salts
            )
        await self.check()
        return self._found.model

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        found = self._require_open()
        readings = await found.reader.run(steps, call)
        # No reply says who made it, and a server can restart with another model between two health checks.
        await self._require_same(found.card)
        return readings

    async def check(self) -> None:
        await self._require_same(self._require_open().card)

    async def relay(self, body: bytes, call: Call) -> httpx.Response:
        """The caller closes the response, whatever its status."""
        with self._salts.chatting(call) as fields:
            if fields:
                body = await compute(lambda: _with(body, fields), heavy=len(body) > MEBIBYTE)
            response = await self._client.stream("/v1/chat/completions", body, call)
        if response.status_code == 503:
            raise_for_status(await read_reply(response, MEBIBYTE))
        return response

    async def close(self) -> None:
        self._forget()
        await self._client.close()

    async def _require_same(self, card: Card) -> None:
        """These routes don't wait for the model, and don't wake a server that sleeps."""
        try:
            with failures_as_outages():
                if await read_card(self._probes) != card:
                    raise BackendUnavailableError(CHANGED)
        except ConfigurationError as error:
            raise BackendUnavailableError(error.message) from None

    def _forget(self) -> None:
        if self._tokenize:
            self._tokenize.close()
        self._tokenize = self._found = None

    def _require_open(self) -> Capabilities:
        if self._found is None:
            raise BackendUnavailableError("The backend has not been probed yet.")
        return self._found


def _with(body: bytes, fields: Body) -> bytes:
    return orjson.dumps(orjson.loads(body) | fields)
