"""Has a teacher label the answers that were drawn at random, in the background."""

import asyncio
import logging
import threading
import time
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from itertools import islice

from cachetools import TTLCache

from gateway.api.alarms import AlarmWatch
from gateway.api.gateway import AsyncGateway
from gateway.config.settings import MEBIBYTE
from gateway.core.decision import Estimate
from gateway.core.errors import GatewayError, HttpError
from gateway.core.layers.orders import canonical_order, reindexed
from gateway.dialects.shared.wire import text_of
from gateway.engines.base import Call
from gateway.policy.guarantee import Guarantee
from gateway.records import review, teacher_queue
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.metrics import RecordMetrics
from gateway.records.record import Record
from gateway.records.teacher_queue import Audit
from gateway.records.times import DAY, HOUR

log = logging.getLogger("gateway")

# The waits before each new attempt, while the teacher is busy or down. The last one repeats.
RETRY_SECONDS = (1.0, 5.0, 30.0, 120.0)

_AT_ONCE = 4
_POLL_SECONDS = 0.25
_GIVE_UP_SECONDS = 7 * DAY
_LEASE_MARGIN_SECONDS = 30.0
_MOST_STATE_BYTES = 32 * MEBIBYTE
_ENTRY_BYTES = 4096
_MOST_IDS_A_QUERY = 500


class TeacherAudits:
    """They wait in the database. Which are dropped owes nothing to which are wrong."""

    def __init__(
        self, gateway: AsyncGateway, database: Database, alarms: AlarmWatch, metrics: RecordMetrics
    ) -> None:
        self._gateway, self._database, self._alarms, self._metrics = gateway, database, alarms, metrics
        self._lock = threading.Lock()
        # By decision, the states that --records-state none keeps off the disk.
        self._states: TTLCache[str, str] = TTLCache(
            _MOST_STATE_BYTES, HOUR, getsizeof=lambda state: min(len(state) + _ENTRY_BYTES, _MOST_STATE_BYTES)
        )
        self._asked: list[Future[Estimate]] = []
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._expiry_due = 0.0
        self._failing = False

    def start(self) -> None:
        if self._thread is None:
            self._stopping = threading.Event()
            self._thread = threading.Thread(
                target=self._run, args=[self._stopping], name="teacher", daemon=True
            )
            self._thread.start()

    def stop(self, seconds: float) -> None:
        """Waits at most so long to hand back the audits that it had begun."""
        thread, self._thread = self._thread, None
        with self._lock:
            self._stopping.set()
            for asked in self._asked:
                asked.cancel()
        if thread:
            thread.join(seconds)

    def remember(self, record: Record, state: str) -> None:
        if record.content.state is None and teacher_queue.new_rows([record]):
            with self._lock:
                self._states[record.id] = state

    def _run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            worked = False
            try:
                worked = self._round(stopping)
            except RecordsUnavailableError:
                # The upkeep reports it, and the leases run out by themselves.
                pass
            except Exception as error:
                self._warn(type(error).__name__)
            if not worked:
                stopping.wait(_POLL_SECONDS)

    def _round(self, stopping: threading.Event) -> bool:
        taught = {one.key: one for one in self._alarms.guarantees.values() if one.teacher}
        if not taught or (loop := self._gateway.loop) is None:
            return False
        self._drop_expired()
        seconds = self._gateway.longest_timeout() + _LEASE_MARGIN_SECONDS
        with self._lock:
            states = dict(islice(self._states.items(), _MOST_IDS_A_QUERY))
        audits = teacher_queue.lease(self._database, list(taught), list(states), _AT_ONCE, seconds)
        guarantees = [taught[audit.record.answers[audit.position].guarantee or ""] for audit in audits]
        with self._lock:
            self._asked = [
                asyncio.run_coroutine_threadsafe(self._ask(audit.record, guarantee, states), loop)
                for audit, guarantee in zip(audits, guarantees, strict=True)
            ]
            for asked in self._asked if stopping.is_set() else ():
                asked.cancel()
        results = [self._settle(*one, seconds) for one in zip(audits, guarantees, self._asked, strict=True)]
        # A teacher that is down is not asked about the whole queue as fast as it can refuse.
        return any(results)

    async def _ask(self, record: Record, guarantee: Guarantee, states: dict[str, str]) -> Estimate:
        state = states[record.id] if record.content.state is None else text_of(record.content.state)
        # With its own salt, it shares nothing that is cached with any key.
        call = Call(record.id, record.id, low_priority=True)
        return await self._gateway.registry.ask_teacher(guarantee, state or "", call)

    def _settle(self, audit: Audit, guarantee: Guarantee, asked: Future[Estimate], seconds: float) -> bool:
        assert guarantee.teacher is not None
        try:
            picked = asked.result(seconds).picked
        except (CancelledError, TimeoutError):
            with self._database.writing() as connection:
                teacher_queue.postpone(connection, audit, 0)
            return False
        except GatewayError as error:
            self._fail(audit, error)
            return False
        # The guarantee lists its options in canonical order, and the caller may have listed them otherwise.
        order = canonical_order(audit.record.questions.items[audit.position].question)
        option = reindexed(picked, order.__getitem__)
        # The record may have been erased meanwhile.
        with suppress(HttpError):
            review.give_teachers_label(self._database, audit, option, guarantee.teacher.name)
        self._alarms.refresh()
        self._forget(audit.record)
        self._metrics.taught.inc()
        self._failing = False
        return True

    def _fail(self, audit: Audit, error: GatewayError) -> None:
        may_pass = error.status == 429 or error.status >= 500
        with self._database.writing() as connection:
            if may_pass:
                wait = RETRY_SECONDS[min(audit.failures, len(RETRY_SECONDS) - 1)]
                teacher_queue.postpone(connection, audit._replace(failures=audit.failures + 1), wait)
            else:
                teacher_queue.remove(connection, audit)
        self._forget(audit.record)
        (self._metrics.postponed if may_pass else self._metrics.untaught).inc()
        # A refusal's message can quote the caller's question.
        self._warn(error.message if may_pass else error.kind)

    def _forget(self, record: Record) -> None:
        if record.content.state is None:
            with self._database.reading() as connection:
                waits = teacher_queue.holds(connection, record.id)
            if not waits:
                with self._lock:
                    self._states.pop(record.id, None)

    def _drop_expired(self) -> None:
        if time.monotonic() >= self._expiry_due:
            self._expiry_due = time.monotonic() + HOUR
            with self._database.writing() as connection:
                dropped = teacher_queue.remove_older(connection, time.time() - _GIVE_UP_SECONDS)
            self._metrics.untaught.inc(dropped)

    def _warn(self, reason: str) -> None:
        if not self._failing:
            log.warning("the teacher's audits are failing", extra={"fields": {"reason": reason}})
        self._failing = True
