"""Group commit: one thread stores all the records that wait, in one transaction, and then their replies go."""

import asyncio
import logging
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from gateway.records import queue, schema, store, teacher_queue
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.inserter import Inserter
from gateway.records.record import Record

log = logging.getLogger("gateway")

# The longest that a reply waits for its record.
WAIT_SECONDS = 2.0

_MOST_REMEMBERED_SETS = 10_000
_RETRY_SECONDS = 1.0


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._waiting: dict[asyncio.Future[bool], Record] = {}
        self._busy = False
        # The thread's: True wakes it, and False ends it.
        self._calls: SimpleQueue[bool] | None = None
        self._stored_sets: set[str] = set()
        # Why the last write failed, until one succeeds.
        self.problem: str | None = None
        self.failing_since: float | None = None
        # It is tried again, so that the end of an outage is noticed even with no traffic.
        self._last_failed: Record | None = None

    async def write(self, record: Record) -> bool:
        """True once the record is committed. False if it may not be."""
        loop = asyncio.get_running_loop()
        stored: asyncio.Future[bool] = loop.create_future()
        with self._lock:
            # During an outage one request at a time tries the database, and the rest don't wait for it.
            if self.problem and (self._busy or self._waiting):
                return False
            if not self._waiting:
                # After the other requests of this turn of the loop, so that they join the group.
                loop.call_soon(self._wake)
            self._waiting[stored] = record
        timer = loop.call_later(WAIT_SECONDS, self._give_up, stored)
        try:
            return await stored
        finally:
            timer.cancel()
            with self._lock:
                self._waiting.pop(stored, None)

    def close(self) -> None:
        """A later write starts a new thread."""
        calls, self._calls = self._calls, None
        if calls:
            calls.put(False)

    def _wake(self) -> None:
        if self._calls is None:
            self._calls = SimpleQueue()
            threading.Thread(target=self._run, args=[self._calls], name="records-writer", daemon=True).start()
        self._calls.put(True)

    def _give_up(self, stored: "asyncio.Future[bool]") -> None:
        with self._lock:
            # If the thread is idle, it was this loop that stalled, and the result is on its way.
            if stored.done() or not (self._busy or stored in self._waiting):
                return
            self._set_problem(f"it took over {WAIT_SECONDS:g} s to store a record")
        stored.set_result(False)

    def _run(self, calls: "SimpleQueue[bool]") -> None:
        with closing(Inserter(self._database)) as inserter:
            while True:
                with suppress(Empty):
                    if not calls.get(timeout=_RETRY_SECONDS if self._last_failed else None):
                        return
                if self._waiting or self._last_failed:
                    self._write_group(inserter)

    def _write_group(self, inserter: Inserter) -> None:
        with self._lock:
            group, self._waiting, self._busy = self._waiting, {}, True
        records = list(group.values()) or ([self._last_failed] if self._last_failed else [])
        problem, self._last_failed = None, None
        try:
            self._store(inserter, records)
        except RecordsUnavailableError as error:
            problem, self._last_failed = error.reason, records[-1] if records else None
        except Exception as error:
            # Its message may quote a caller.
            problem = type(error).__name__
        with self._lock:
            self._busy = False
            self._set_problem(problem)
        for loop in {stored.get_loop() for stored in group}:
            own = [stored for stored in group if stored.get_loop() is loop]
            # The loop may have closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(_resolve, own, problem is None)

    def _store(self, inserter: Inserter, records: Sequence[Record]) -> None:
        if len(self._stored_sets) > _MOST_REMEMBERED_SETS:
            self._stored_sets.clear()
        try:
            insert(inserter, records, self._stored_sets)
        except RecordsUnavailableError:
            # Questions are erased with their last record, and a connection dies when its server restarts.
            self._stored_sets.clear()
            insert(inserter, records)
        self._stored_sets.update(record.questions.digest for record in records)

    def _set_problem(self, problem: str | None) -> None:
        if problem and not self.problem:
            log.error("decisions are not being recorded", extra={"fields": {"reason": problem}})
            self.failing_since = time.monotonic()
        elif self.problem and not problem:
            log.warning("decisions are being recorded again")
            self.failing_since = None
        self.problem = problem


def insert(inserter: Inserter, records: Sequence[Record], stored_sets: Collection[str] = ()) -> None:
    sets = {
        (one.questions.digest, one.questions.text)
        for one in records
        if one.questions.digest not in stored_sets
    }
    inserter.insert(
        # In one order everywhere, so that two gateways can't deadlock.
        (schema.question_sets, sorted(sets)),
        (schema.decisions, [store.row_of(record) for record in records]),
        (schema.review_queue, queue.new_rows(records)),
        (schema.teacher_queue, teacher_queue.new_rows(records)),
    )


def _resolve(futures: list["asyncio.Future[bool]"], stored: bool) -> None:
    for future in futures:
        if not future.done():
            future.set_result(stored)
