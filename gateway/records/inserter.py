"""The one write that every request pays for. SQLAlchemy's execution would cost more than all the rest of it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Table

from gateway.records.database import Database
from gateway.records.engines import POSTGRESQL_LIMITS

# Each row has a value for each of its table's columns, in their order.
Rows = Sequence[Sequence[object]]

_ROWS_A_STATEMENT = 64


class Inserter:
    """For one thread. It keeps a connection of the driver's, and replaces it after any fault."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: Any = None

    def insert(self, *tables: tuple[Table, Rows]) -> None:
        """In one transaction. A row that is there already is left alone, so it is safe to repeat."""
        mark = "?" if self._database.is_sqlite else "%s"
        # Not executemany, which gives up the interpreter for each row, and must then wait to get it back.
        statements = [
            (_insert_sql(table, len(part), mark), [value for row in part for value in row])
            for table, rows in tables
            for part in (
                rows[start : start + _ROWS_A_STATEMENT] for start in range(0, len(rows), _ROWS_A_STATEMENT)
            )
        ]
        if len(statements) > 1:
            begin = "BEGIN" if self._database.is_sqlite else f"BEGIN; {POSTGRESQL_LIMITS}"
            statements = [(begin, []), *statements, ("COMMIT", [])]
        with self._database.guarded(), self._database.one_writer:
            try:
                self._connection = self._connection or self._database.driver_connection()
                for sql, values in statements:
                    self._connection.execute(sql, values)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()


@lru_cache(maxsize=256)
def _insert_sql(table: Table, count: int, mark: str) -> str:
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    row = f"({', '.join([mark] * len(table.columns))})"
    return f"INSERT INTO {table.name} ({names}) VALUES {', '.join([row] * count)} ON CONFLICT DO NOTHING"
