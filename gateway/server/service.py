"""Everything that one process's routes share."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from gateway.concurrency import compute
from gateway.core.errors import ConfigurationError
from gateway.dialects.shared.requests import RawRequest
from gateway.engines.base import Call
from gateway.runtime.model import ModelRuntime
from gateway.server.body.reader import LIGHT_BYTES, BodyReader, decode
from gateway.server.context import RequestContext
from gateway.server.keys import Keyring
from gateway.server.middleware.metrics import Metrics

if TYPE_CHECKING:
    from gateway.server.middleware.tracing import Tracing

T = TypeVar("T")

_GAUGE_SECONDS = 0.5


class Service:
    def __init__(self, runtime: ModelRuntime) -> None:
        self.runtime = runtime
        self.settings = runtime.settings
        self.keys = Keyring(self.settings)
        self.bodies = BodyReader(self.settings)
        self.metrics = Metrics(runtime, self.settings.workers)
        self.tracing = _tracing() if self.settings.otel else None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.runtime.supervisor.start()
        sampler = asyncio.create_task(self._sample_gauges())
        try:
            yield
        finally:
            sampler.cancel()
            await self.runtime.supervisor.close()
            if self.tracing:
                await asyncio.to_thread(self.tracing.close)

    async def receive(self, context: RequestContext, parse: Callable[[RawRequest], T]) -> T:
        context.api_key.spend()
        body = await self.bodies.read(context)
        supervisor = self.runtime.supervisor
        # While unready this is a guess, and the decider then refuses the request.
        has_canvas = supervisor.ready and supervisor.session().model.canvas is not None
        work = partial(self._parse, body, context.headers.get(b"content-type", b""), has_canvas, parse)
        # References let a small schema be much work.
        return await compute(work, heavy=len(body) > LIGHT_BYTES or b'"$ref"' in body)

    def call_for(
        self, context: RequestContext, affinity: str, salt: str | None = None, low_priority: bool = False
    ) -> Call:
        """`affinity` is the text whose reads should meet one replica's cache."""
        own = context.api_key.salt
        if salt:
            own = hashlib.sha256(f"{own}:{salt}".encode()).hexdigest()[:32]
        session = hashlib.sha256(f"{own}:{affinity[:LIGHT_BYTES]}".encode()).hexdigest()[:32]
        low_priority = low_priority or context.headers.get(b"x-priority", b"").lower() == b"low"
        return Call(own, session, context.request_id, context.traceparent, low_priority)

    def _parse(
        self, body: bytes, content_type: bytes, has_canvas: bool, parse: Callable[[RawRequest], T]
    ) -> T:
        document, attachments = decode(body, content_type, self.settings)
        return parse(RawRequest(document, self.settings, has_canvas, attachments))

    async def _sample_gauges(self) -> None:
        """A scrape reaches one worker, and the others' gauges must be fresh too."""
        while self.settings.workers > 1:
            self.metrics.sample_gauges()
            await asyncio.sleep(_GAUGE_SECONDS)


def _tracing() -> "Tracing":
    try:
        from gateway.server.middleware.tracing import Tracing
    except ImportError:
        raise ConfigurationError("--otel needs an extra: pip install 'systemone-gateway[otel]'") from None
    return Tracing()
