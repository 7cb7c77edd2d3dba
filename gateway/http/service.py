"""What one app's routes and middleware share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from gateway.api.gateway import AsyncGateway
from gateway.extras import needing_extra
from gateway.http.body.reader import BodyReader
from gateway.http.middleware.metrics import Metrics
from gateway.http.origins import OriginCheck
from gateway.http.reply_writer import ReplyWriter

if TYPE_CHECKING:
    from gateway.api.records import Records
    from gateway.http.middleware.tracing import Tracing

# A backend that answers is probed before the first request. A slow load goes on behind /health.
HEAD_START_SECONDS = 15.0
_GAUGE_SECONDS = 0.5


class Service:
    def __init__(self, gateway: AsyncGateway) -> None:
        self.gateway = gateway
        self.bodies = BodyReader(gateway.settings, gateway.longest_timeout)
        self.origins = OriginCheck(gateway.settings)
        self.replies = ReplyWriter(gateway.settings)
        self.metrics = Metrics(gateway)
        self.records = _records(gateway, self.metrics)
        self.tracing = _tracing() if gateway.settings.otel else None
        # The loop on which the models were started for this app.
        self._started_on: asyncio.AbstractEventLoop | None = None

    @property
    def started(self) -> bool:
        loop = self._started_on
        return loop is not None and loop is self.gateway.loop and loop.is_running()

    async def start(self, seconds: float = HEAD_START_SECONDS) -> None:
        if self.records:
            await self.records.start()
        await self.gateway.start(seconds)
        self._started_on = self.gateway.loop

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        """A gateway that was open already is left open, for whoever opened it."""
        was_open = self.gateway.loop is not None
        sampler = asyncio.create_task(self._sample_gauges())
        try:
            await self.start(0 if was_open else HEAD_START_SECONDS)
            yield
        finally:
            sampler.cancel()
            if self.records:
                await self.records.close()
            if not was_open:
                await self.gateway.close()
            if self.tracing:
                await asyncio.to_thread(self.tracing.flush)

    async def _sample_gauges(self) -> None:
        """A scrape reaches one worker, and the others' gauges must be fresh too."""
        while self.gateway.settings.workers > 1:
            self.metrics.sample_gauges()
            await asyncio.sleep(_GAUGE_SECONDS)


def _records(gateway: AsyncGateway, metrics: Metrics) -> "Records | None":
    if gateway.settings.records is None:
        return None
    with needing_extra("records", "--records"):
        from gateway.api.records import Records
    return Records(gateway, gateway.settings.records, metrics.registry)


def _tracing() -> "Tracing":
    with needing_extra("otel", "--otel"):
        from gateway.http.middleware.tracing import Tracing
    return Tracing()
