"""A server's records: keeping each decision, and all that callers and reviewers ask of them."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from prometheus_client import CollectorRegistry

from gateway.api.alarms import AlarmWatch
from gateway.api.gateway import AsyncGateway
from gateway.api.keys import ApiKey
from gateway.api.quality import alarm_notices, quality_report
from gateway.api.record_upkeep import UNAUDITED, Health, Upkeep
from gateway.api.record_views import item_view, labels_view, record_view
from gateway.api.recording import RecordBuilder
from gateway.api.requests import Submission
from gateway.api.teacher_audits import TeacherAudits
from gateway.concurrency import compute
from gateway.core.decision import Decision, Estimate, Outcome
from gateway.core.errors import HttpError
from gateway.dialects.shared.requests import Json
from gateway.models.served import ServedModel
from gateway.records import queue, review, store
from gateway.records.counts import AnswerCounter
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.labels import Labels
from gateway.records.metrics import RecordMetrics
from gateway.records.queue import Access
from gateway.records.spelling import Label
from gateway.records.writer import WAIT_SECONDS, Writer

if TYPE_CHECKING:
    from gateway.api.label.desk import LabelDesk

T = TypeVar("T")

# The longest that a look-up, a label or a report waits for the database.
QUERY_SECONDS = 15.0

_THREADS = 4


class Records:
    def __init__(self, gateway: AsyncGateway, location: str, registry: CollectorRegistry) -> None:
        """Raises ConfigurationError for what the operator must fix. An outage doesn't stop a start."""
        self._gateway = gateway
        # Set by `label`, before the start.
        self.desk: LabelDesk | None = None
        self._metrics = metrics = RecordMetrics(registry)
        self._database = database = Database(location)
        self._builder = RecordBuilder(gateway.settings)
        self._writer = Writer(database)
        self._counter = AnswerCounter()
        self._alarms = AlarmWatch(gateway, database, metrics)
        self._teacher_audits = TeacherAudits(gateway, database, self._alarms, metrics)
        self._upkeep = Upkeep(database, self._alarms, self._counter, self._writer, metrics, gateway.settings)
        # Its own, so that a stalled database holds up nothing else.
        self._threads = ThreadPoolExecutor(_THREADS, "records")
        try:
            database.prepare()
            self._alarms.refresh()
        except RecordsUnavailableError as error:
            self._upkeep.report(error.reason)
        finally:
            # The parent of several workers builds an app too, and never serves with it.
            database.close()

    async def start(self) -> None:
        self._upkeep.start()
        self._teacher_audits.start()
        if self.desk:
            await self.desk.start(self._database)

    async def close(self) -> None:
        if self.desk:
            await self.desk.close()
        self._upkeep.stop()
        await asyncio.to_thread(self._teacher_audits.stop, WAIT_SECONDS)
        self._writer.close()
        with suppress(RecordsUnavailableError):
            await self._run(partial(self._counter.flush, self._database), WAIT_SECONDS)
        self._database.close()

    @property
    def health(self) -> Health:
        return self._upkeep.health

    def attach(self, submission: Submission, key: ApiKey, *, record: bool) -> None:
        """Alarms hold for every decision, even one that is not recorded."""
        submission.suspended = self._alarms.suspended
        if self.health == "suspended":
            unaudited = {one.key: UNAUDITED for one in self._alarms.guarantees.values()}
            submission.suspended = unaudited | dict(submission.suspended)
        submission.record = partial(self._record, key.name, record and not self.desk)

    async def look_up(self, key: ApiKey, decision_id: str) -> Json:
        def read() -> Json:
            with self._database.reading() as connection:
                return record_view(
                    Labels.read(connection, store.find(connection, decision_id, self._access(key).owner))
                )

        return await self._run(read)

    async def erase(self, key: ApiKey, decision_id: str) -> Json:
        await self._run(partial(review.erase, self._database, decision_id, self._access(key)))
        return {"decision_id": decision_id, "deleted": True}

    async def give_feedback(
        self,
        key: ApiKey,
        decision_id: str,
        given: Mapping[str, Label | None],
        complaint: bool,
        allows_new: bool,
    ) -> Json:
        owner, settles = self._access(key).owner, key.auditing and not complaint
        change = partial(
            review.give_feedback,
            self._database,
            decision_id,
            owner,
            given,
            key.name,
            settles=settles,
            allows_new=allows_new,
        )
        return {"decision_id": decision_id, **labels_view(await self._relabel(change))}

    async def next_item(self, key: ApiKey, token: str) -> Json:
        item, new_options, waiting = await self._run(
            partial(
                review.next_item,
                self._database,
                self._session(key, token),
                self.desk.source.deal if self.desk else None,
            )
        )
        return {
            "session": token,
            "waiting": waiting,
            "lease_seconds": queue.LEASE_SECONDS,
            "item": item and item_view(item, new_options),
            "alarms": alarm_notices(self._gateway, self._alarms),
            "is_from_file": self.desk is not None,
        }

    async def label_item(
        self,
        key: ApiKey,
        token: str,
        decision_id: str,
        given: Mapping[str, Label],
        overwrite: bool,
        allows_new: bool,
    ) -> Json:
        session = self._session(key, token)
        await self._relabel(
            partial(
                review.label,
                self._database,
                session,
                decision_id,
                given,
                overwrite=overwrite,
                allows_new=allows_new,
            )
        )
        return await self.next_item(key, token)

    async def skip_item(self, key: ApiKey, token: str, decision_id: str) -> Json:
        await self._run(partial(review.skip, self._database, self._session(key, token), decision_id))
        return await self.next_item(key, token)

    async def undo_item(self, key: ApiKey, token: str, decision_id: str) -> Json:
        await self._relabel(partial(review.undo, self._database, self._session(key, token), decision_id))
        return await self.next_item(key, token)

    async def progress(self, finish: bool) -> Json:
        if (desk := self.desk) is None:
            raise HttpError(
                404, "not_labelling", "This gateway labels no file. Start one with the label command."
            )
        if finish:
            desk.finish()

        def report() -> Json:
            with self._database.reading() as connection:
                return desk.source.progress(connection)

        return await self._run(report) | {"result": desk.result}

    async def quality(self, key: ApiKey, hours: int) -> Json:
        def report() -> Json:
            # A full database can still be read.
            with suppress(RecordsUnavailableError):
                self._counter.flush(self._database)
            self._alarms.refresh()
            found = quality_report(self._gateway, self._database, self._alarms, hours, self._access(key))
            return found | {"warnings": self._upkeep.warnings(self._access(key).owner)}

        return await self._run(report)

    def _access(self, key: ApiKey) -> Access:
        """A file's rows belong to no key."""
        return Access() if self.desk else Access(None if key.reviewer else key.name, key.reviews_draws)

    def _session(self, key: ApiKey, token: str) -> review.Session:
        return review.Session(key.name, token, self._access(key))

    async def _record(
        self, owner: str, keep: bool, submission: Submission, served: ServedModel, decision: Decision
    ) -> str | None:
        """Also marks the outcome's audits. With no record there is nothing to audit, and it is only counted."""
        outcome = submission.outcome
        assert outcome is not None
        build = partial(self._builder.build, owner, submission.document, served, decision, outcome)
        record = await compute(build, heavy=submission.heavy)
        stored = keep and await self._writer.write(record)
        self._counter.add(record, served.config_name, stored=stored)
        if keep:
            (self._metrics.stored if stored else self._metrics.lost).inc()
        if not stored:
            return None
        self._teacher_audits.remember(record, decision.state)
        for position, answer in enumerate(record.content.answers):
            if answer and answer.is_audit:
                submission.outcome = outcome = _with_audit(outcome, position)
        return record.id

    async def _relabel(self, change: Callable[[], T]) -> T:
        """An alarm that it raises holds in this process before it returns, and in others within a second."""

        def change_and_refresh() -> T:
            result = change()
            self._alarms.refresh()
            if self.desk:
                self.desk.source.changed()
            return result

        return await self._run(change_and_refresh)

    async def _run(self, work: Callable[[], T], seconds: float | None = None) -> T:
        seconds = seconds or QUERY_SECONDS
        try:
            try:
                return await asyncio.wait_for(asyncio.wrap_future(self._threads.submit(work)), seconds)
            except TimeoutError:
                raise RecordsUnavailableError(f"it gave no answer within {seconds:g} s") from None
        except RecordsUnavailableError as error:
            self._upkeep.report(error.reason)
            raise


def _with_audit(outcome: Outcome, position: int) -> Outcome:
    answers = list(outcome.answers)
    estimate = answers[position]
    assert isinstance(estimate, Estimate)
    answers[position] = estimate._replace(audit=True)
    return replace(outcome, answers=tuple(answers))
