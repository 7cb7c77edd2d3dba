"""Notices that the server has died or been replaced, normally at no cost to the model."""

import asyncio
import time

from gateway.core.errors import BackendError, BackendUnavailableError, ConfigurationError, OverloadedError
from gateway.engines.base import Call
from gateway.engines.http.client import CountingClient
from gateway.engines.vllm import discovery
from gateway.engines.vllm.capabilities import Capabilities
from gateway.engines.vllm.fingerprints import ReplicaFingerprints
from gateway.engines.vllm.reader import VllmReader

PATIENCE_SECONDS = 6.0
# A busy server answers late. One that answers nothing for this long has hung.
SILENCE_SECONDS = 30.0


class HealthCheck:
    def __init__(
        self,
        client: CountingClient,
        fingerprints: ReplicaFingerprints,
        found: Capabilities,
        reader: VllmReader,
        connections: int,
    ) -> None:
        self._client = client
        self._fingerprints = fingerprints
        self._found = found
        self._reader = reader
        self._connections = connections
        self._silent_since: float | None = None
        # Set after a bad reply, which is how a restart behind a router shows.
        self.suspicious = False

    async def check(self) -> None:
        self._silent_since = self._silent_since or time.monotonic()
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._look()
        except TimeoutError:
            if self._silent_since is not None and time.monotonic() - self._silent_since >= SILENCE_SECONDS:
                raise BackendUnavailableError("The backend has stopped answering.") from None
            return
        except OverloadedError:
            pass
        except (BackendError, ConfigurationError) as error:
            raise BackendUnavailableError(error.message) from None
        self._silent_since = None

    async def _look(self) -> None:
        call = Call(session="probe")
        # A router's routes can fail while only one of its replicas is down, so a read has the last word.
        doubtful = (await self._client.get("/health", call)).status >= 500
        if not doubtful:
            # Whatever follows may wait in the model's queue, and that is no silence.
            self._silent_since = None
        models = await self._client.get("/v1/models", call)
        if models.status >= 500 or models.status == 429:
            doubtful = True
        else:
            self._fingerprints.require(discovery.read_card(models, self._found.card.name))

        # /metrics is costly to render, so it is read only when there may have been a restart.
        reconnected = self._client.connections != self._connections
        if self._found.metrics.started is None:
            doubtful |= reconnected
        elif reconnected or self.suspicious:
            started = discovery.read_metrics(await self._client.get("/metrics", call)).started
            if started:
                self._fingerprints.require(started)
        if doubtful:
            await self._reader.run([self._found.sample], call)
        self._connections, self.suspicious = self._client.connections, False
