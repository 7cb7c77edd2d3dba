"""The connection to the records: transactions, and what SQLite and PostgreSQL do differently."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from gateway.core.errors import ConfigurationError, GatewayError, shorten
from gateway.records.engines import LOCK_SECONDS, engine_for
from gateway.records.migrations import migrate, newest_version, stored_version

_PASSING_SQLITE_FAULTS = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR")
_RETRY_SECONDS = 0.01


class RecordsUnavailableError(GatewayError):
    status = 503
    kind = "records_unavailable"
    retry_after = 2.0

    def __init__(self, reason: str) -> None:
        # For the operator: it can name hosts and paths.
        self.reason = reason
        super().__init__("The records' database can't be used just now. The gateway's log says why.")


class Database:
    def __init__(self, location: str, *, read_only: bool = False) -> None:
        self._engine, self.name = engine_for(location, read_only=read_only)
        self.is_sqlite = self._engine.dialect.name == "sqlite"
        self._faults: tuple[type[Exception], ...] = (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error)
        self._prepared = read_only
        # SQLite's own wait for its lock polls, so a busy writer would starve the other threads.
        self.one_writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()

    def prepare(self) -> None:
        """Raises ConfigurationError for what the operator must fix, and RecordsUnavailableError for an outage."""
        try:
            with self._engine.connect() as connection:
                if stored_version(connection, self.name) != newest_version():
                    with self._transaction() as migrating:
                        migrate(migrating, self.name)
                if self.is_sqlite:
                    _switch_to_wal(connection)
        except SQLAlchemyError as error:
            if self._may_pass(error):
                raise RecordsUnavailableError(reason_of(error)) from None
            raise ConfigurationError(
                f"The records in {self.name} can't be used: {reason_of(error)}."
            ) from None
        self._prepared = True

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.guarded(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.guarded(), self._transaction() as connection:
            yield connection

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Prepares the schema if an outage had kept it from that, and gives every fault one type."""
        try:
            if not self._prepared:
                self.prepare()
            yield
        except ConfigurationError as error:
            raise RecordsUnavailableError(error.message) from None
        except self._faults as error:
            raise RecordsUnavailableError(reason_of(error)) from None

    def driver_connection(self) -> Any:
        """One outside the pool, that commits each statement unless told to BEGIN. The caller closes it."""
        pooled = self._engine.raw_connection()
        connection: Any = pooled.driver_connection
        pooled.detach()
        if not self.is_sqlite:
            connection.autocommit = True
        return connection

    def overwrite_erased(self) -> None:
        """SQLite's write-ahead log would go on holding the erased text."""
        if self.is_sqlite:
            with self.one_writer, self.reading() as connection:
                # This holds up other writers while it waits for readers, so it waits only briefly.
                usual = connection.exec_driver_sql("PRAGMA busy_timeout").scalar()
                connection.exec_driver_sql("PRAGMA busy_timeout = 200")
                try:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {usual}")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self.one_writer, self._engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _may_pass(self, error: SQLAlchemyError) -> bool:
        if not isinstance(error, OperationalError):
            return False
        return not self.is_sqlite or getattr(error.orig, "sqlite_errorname", "").startswith(
            _PASSING_SQLITE_FAULTS
        )


def _switch_to_wal(connection: Connection) -> None:
    """SQLite doesn't wait for this lock by itself, and a gateway that starts at the same time may hold it."""
    give_up = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except OperationalError as error:
            if getattr(error.orig, "sqlite_errorname", "") != "SQLITE_BUSY" or time.monotonic() > give_up:
                raise
        time.sleep(_RETRY_SECONDS)


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that has the `on_conflict` methods."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def reason_of(error: Exception) -> str:
    """Only the first line, since later ones can quote a row."""
    return shorten(str(getattr(error, "orig", error)).strip().partition("\n")[0], 300).rstrip(".")
