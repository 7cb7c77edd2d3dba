"""What a gateway with records does between requests: it follows the alarms, sets gauges and erases old records."""

import logging
import threading
import time

from gateway.api.alarms import AlarmWatch
from gateway.api.quality import guaranteed_questions
from gateway.records.counts import AnswerCounter
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.metrics import RecordMetrics
from gateway.records.queue import count_waiting
from gateway.records.retention import erase_expired
from gateway.records.times import DAY
from gateway.records.writer import Writer

log = logging.getLogger("gateway")

POLL_SECONDS = 1.0
GAUGE_SECONDS = 30.0
RETENTION_SECONDS = 60.0

# With fewer, the mix of answers moves a long way by chance alone.
_ANSWERS_FOR_A_MIX = 100


class Upkeep:
    def __init__(
        self,
        database: Database,
        alarms: AlarmWatch,
        counter: AnswerCounter,
        writer: Writer,
        metrics: RecordMetrics,
        days: float,
    ) -> None:
        self._database, self._alarms, self._counter = database, alarms, counter
        self._writer, self._metrics, self._days = writer, metrics, days
        self._stopping: threading.Event | None = None
        self._gauges_due = self._retention_due = 0.0
        self._problem: str | None = None

    def start(self) -> None:
        if self._stopping is None:
            self._stopping = threading.Event()
            threading.Thread(
                target=self._run, args=[self._stopping], name="records-upkeep", daemon=True
            ).start()

    def stop(self) -> None:
        if self._stopping:
            self._stopping.set()
            self._stopping = None

    def report(self, problem: str | None) -> None:
        if problem and not self._problem:
            log.error(
                "records unavailable", extra={"fields": {"records": self._database.name, "reason": problem}}
            )
        elif self._problem and not problem:
            log.warning("records available again")
        self._problem = problem
        self._metrics.down.set(bool(problem or self._writer.problem))

    def _run(self, stopping: threading.Event) -> None:
        while not stopping.wait(POLL_SECONDS):
            try:
                self._round()
            except RecordsUnavailableError as error:
                self.report(error.reason)
            except Exception as error:
                # If this thread ended, no later alarm would arrive.
                self.report(type(error).__name__)
            else:
                self.report(None)

    def _round(self) -> None:
        self._alarms.refresh()
        now = time.monotonic()
        # Before the other writes, since on a full disk it is what makes room.
        if now >= self._retention_due and erase_expired(
            self._database, time.time() - self._days * DAY, POLL_SECONDS
        ):
            self._retention_due = now + RETENTION_SECONDS
        self._counter.flush(self._database)
        if now >= self._gauges_due:
            self._gauges_due = now + GAUGE_SECONDS
            self._set_gauges()

    def _set_gauges(self) -> None:
        metrics = self._metrics
        with self._database.reading() as connection:
            metrics.waiting.set(count_waiting(connection, None))
        found = guaranteed_questions(self._database, self._alarms, 24, None)
        reports = {(subject.model, report["id"]): report for subject, report in found.items()}
        for gauge, field in (
            (metrics.max_error, "max_error"),
            (metrics.automated, "automated"),
            (metrics.audits, "audits"),
            (metrics.audit_errors, "audit_errors"),
        ):
            gauge.set({labels: report[field] for labels, report in reports.items()})
        metrics.mix_shift.set(
            {
                labels: (report["mix_shift"] or 0) if report["volume"] >= _ANSWERS_FOR_A_MIX else 0
                for labels, report in reports.items()
            }
        )
