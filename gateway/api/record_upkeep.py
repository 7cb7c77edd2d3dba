"""What a gateway with records does between requests: it follows the alarms, sets gauges and erases old records."""

import logging
import threading
import time
from typing import Literal

from gateway.api.alarms import AlarmWatch
from gateway.api.quality import guaranteed_questions
from gateway.config.settings import Settings
from gateway.records.audits import any_settled_since
from gateway.records.counts import AnswerCounter
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.metrics import RecordMetrics
from gateway.records.queue import Access, count_draws_before, count_waiting
from gateway.records.retention import Retention, erase_expired, set_retention
from gateway.records.times import DAY, HOUR
from gateway.records.writer import Writer

log = logging.getLogger("gateway")

POLL_SECONDS = 1.0
GAUGE_SECONDS = 30.0
RETENTION_SECONDS = 60.0

# With fewer, the mix of answers moves a long way by chance alone.
_ANSWERS_FOR_A_MIX = 100

UNAUDITED = "Automation is off until the records' database is back, since no audit can check the bound."

# While it is failing, answers are still automated for --records-grace seconds.
Health = Literal["ok", "failing", "suspended"]


class Upkeep:
    def __init__(
        self,
        database: Database,
        alarms: AlarmWatch,
        counter: AnswerCounter,
        writer: Writer,
        metrics: RecordMetrics,
        settings: Settings,
    ) -> None:
        self._database, self._alarms, self._counter = database, alarms, counter
        self._writer, self._metrics, self._settings = writer, metrics, settings
        self._stopping: threading.Event | None = None
        self._gauges_due = self._retention_due = self._warning_due = 0.0
        self._has_set_retention = False
        self._problem: str | None = None
        self._failing_since: float | None = None
        self._was_suspended = False

    @property
    def health(self) -> Health:
        starts = [since for since in (self._failing_since, self._writer.failing_since) if since is not None]
        if not starts:
            return "ok"
        is_long = time.monotonic() - min(starts) >= self._settings.records_grace
        return "suspended" if is_long and self._settings.audit_rate else "failing"

    def warnings(self, owner: str | None) -> list[str]:
        """What keeps audits from checking the bounds."""
        return [one for one in (self.health == "suspended" and UNAUDITED, self._unsettled(owner)) if one]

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
            self._failing_since = time.monotonic()
        elif self._problem and not problem:
            log.warning("records available again")
            self._failing_since = None
        self._problem = problem
        health = self.health
        if health == "suspended" and not self._was_suspended:
            log.error("automation suspended", extra={"fields": {"reason": UNAUDITED}})
        self._was_suspended = health == "suspended"
        self._metrics.down.set(health != "ok")
        self._metrics.suspended.set(self._was_suspended)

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
        if not self._has_set_retention:
            given = Retention(self._settings.records_days, self._settings.labels_days)
            log.info("retention", extra={"fields": set_retention(self._database, given)._asdict()})
            self._has_set_retention = True
        # Before the other writes, since on a full disk it is what makes room.
        if now >= self._retention_due and erase_expired(self._database, POLL_SECONDS):
            self._retention_due = now + RETENTION_SECONDS
        self._counter.flush(self._database)
        if now >= self._gauges_due:
            self._gauges_due = now + GAUGE_SECONDS
            self._set_gauges()
            if now >= self._warning_due and (warning := self._unsettled(None)):
                self._warning_due = now + DAY
                log.warning("nothing settles audits", extra={"fields": {"reason": warning}})

    def _unsettled(self, owner: str | None) -> str | None:
        now = time.time()
        with self._database.reading() as connection:
            # Reviewers get an hour to begin, and may then pause for a day.
            waiting = count_draws_before(connection, now - HOUR, owner)
            if not waiting or any_settled_since(connection, now - DAY):
                return None
        return (
            f"Random draws wait for a label ({waiting:,}), and none has had one in the last day, so nothing checks "
            "the bounds. Label them at /review. Feedback settles an audit only from a key in --auditing-keys."
        )

    def _set_gauges(self) -> None:
        metrics = self._metrics
        with self._database.reading() as connection:
            metrics.waiting.set(count_waiting(connection, Access()))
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
                labels: (report["mix_shift"] or 0)
                if report["volume"] - report["unrecorded"] >= _ANSWERS_FOR_A_MIX
                else 0
                for labels, report in reports.items()
            }
        )
