"""Group commit: one thread stores all the records that wait, in one transaction, and then their replies go."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy.exc import IntegrityError

from gateway.records import queue, store
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.record import Record

log = logging.getLogger("gateway")

# The longest that a reply waits for its record.
WAIT_SECONDS = 2.0

_MOST_REMEMBERED_SETS = 10_000


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._changed = threading.Condition(threading.Lock())
        self._waiting: dict[asyncio.Future[bool], Record] = {}
        self._busy = False
        self._thread: threading.Thread | None = None
        self._stored_sets: set[str] = set()
        # Why the last write failed, until one succeeds.
        self.problem: str | None = None

    async def write(self, record: Record) -> bool:
        """True once the record is committed. False if it may not be."""
        loop = asyncio.get_running_loop()
        stored: asyncio.Future[bool] = loop.create_future()
        with self._changed:
            # During an outage one request at a time tries the database, and the rest don't wait for it.
            if self.problem and (self._busy or self._waiting):
                return False
            self._waiting[stored] = record
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="records-writer", daemon=True)
                self._thread.start()
            self._changed.notify()
        timer = loop.call_later(WAIT_SECONDS, self._give_up, stored)
        try:
            return await stored
        finally:
            timer.cancel()
            with self._changed:
                self._waiting.pop(stored, None)

    def close(self) -> None:
        """A later write starts a new thread."""
        with self._changed:
            self._thread = None
            self._changed.notify_all()

    def _give_up(self, stored: "asyncio.Future[bool]") -> None:
        with self._changed:
            # If the thread is idle, it was this loop that stalled, and the result is on its way.
            if stored.done() or not (self._busy or stored in self._waiting):
                return
            self._set_problem(f"it took over {WAIT_SECONDS:g} s to store a record")
        stored.set_result(False)

    def _run(self) -> None:
        while self._write_next_group():
            pass

    def _write_next_group(self) -> bool:
        with self._changed:
            while not self._waiting:
                if self._thread is not threading.current_thread():
                    return False
                self._changed.wait()
            group, self._waiting, self._busy = self._waiting, {}, True
        problem = None
        try:
            self._store(list(group.values()))
        except RecordsUnavailableError as error:
            problem = error.reason
        except Exception as error:
            # Its message may quote a caller.
            problem = type(error).__name__
        with self._changed:
            self._busy = False
            self._set_problem(problem)
        for loop in {stored.get_loop() for stored in group}:
            own = [stored for stored in group if stored.get_loop() is loop]
            # The loop may have closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(_resolve, own, problem is None)
        return True

    def _store(self, records: Sequence[Record]) -> None:
        try:
            self._commit(records)
        except RecordsUnavailableError as error:
            # Questions are erased with their last record, and a connection dies when its server restarts.
            cause = error.__cause__
            if not isinstance(cause, IntegrityError) and not getattr(cause, "connection_invalidated", False):
                raise
            self._stored_sets.clear()
            self._commit(records)

    def _commit(self, records: Sequence[Record]) -> None:
        new = {
            one.questions.digest: one.questions
            for one in records
            if one.questions.digest not in self._stored_sets
        }
        with self._database.writing() as connection:
            if new:
                store.insert_question_sets(connection, new.values())
            store.insert_records(connection, records)
            queue.enqueue(connection, records)
        if len(self._stored_sets) > _MOST_REMEMBERED_SETS:
            self._stored_sets.clear()
        self._stored_sets.update(new)

    def _set_problem(self, problem: str | None) -> None:
        if problem and not self.problem:
            log.error("decisions are not being recorded", extra={"fields": {"reason": problem}})
        elif self.problem and not problem:
            log.warning("decisions are being recorded again")
        self.problem = problem


def _resolve(futures: list["asyncio.Future[bool]"], stored: bool) -> None:
    for future in futures:
        if not future.done():
            future.set_result(stored)
