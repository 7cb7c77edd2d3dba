"""Has a teacher label the answers that were drawn at random, in the background."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from gateway.config.settings import MEBIBYTE
from gateway.core.errors import GatewayError
from gateway.records.metrics import RecordMetrics

log = logging.getLogger("gateway")

# The waits before each new attempt, while the teacher or the database is busy or down.
RETRY_SECONDS = (1.0, 5.0, 30.0, 120.0)

_AT_ONCE = 4
_MOST_WAITING_BYTES = 32 * MEBIBYTE
_AUDIT_BYTES = 4096

Audit = Callable[[], Awaitable[None]]


class TeacherAudits:
    """They wait in memory, since the records may keep no state. Which are dropped owes nothing to which are wrong."""

    def __init__(self, metrics: RecordMetrics) -> None:
        self._metrics = metrics
        self._waiting: deque[tuple[Audit, int]] = deque()
        self._bytes = 0
        self._workers: set[asyncio.Task[None]] = set()
        self._failing = False

    def add(self, audit: Audit, state_size: int) -> None:
        size = state_size + _AUDIT_BYTES
        if self._bytes + size > _MOST_WAITING_BYTES:
            self._drop("The teacher can't keep up. Lower --audit-rate.")
            return
        self._bytes += size
        self._waiting.append((audit, size))
        self._workers = {worker for worker in self._workers if not worker.done()}
        if len(self._workers) < _AT_ONCE:
            self._workers.add(asyncio.create_task(self._work()))

    def close(self) -> None:
        self._waiting.clear()
        self._bytes = 0
        for worker in self._workers:
            # The models may live on another loop than the server, and it may have closed.
            with suppress(RuntimeError):
                worker.get_loop().call_soon_threadsafe(worker.cancel)

    async def _work(self) -> None:
        while self._waiting:
            audit, size = self._waiting.popleft()
            self._bytes -= size
            try:
                await _with_retries(audit)
            except GatewayError as error:
                # A refusal's message can quote the caller's question.
                self._drop(error.message if error.status > 500 else error.kind)
            else:
                self._metrics.taught.inc()
                self._failing = False

    def _drop(self, reason: str) -> None:
        self._metrics.untaught.inc()
        if not self._failing:
            log.warning("teacher's audits are being dropped", extra={"fields": {"reason": reason}})
        self._failing = True


async def _with_retries(audit: Audit) -> None:
    for seconds in RETRY_SECONDS:
        try:
            return await audit()
        except GatewayError as error:
            if error.status not in (429, 502, 503, 504):
                raise
        await asyncio.sleep(seconds)
    return await audit()
