"""Creates the schema, or brings an older one up to date."""

import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import Column, Connection, func, inspect, select

from gateway.config.settings import DEFAULT_RECORDS_DAYS
from gateway.core.errors import ConfigurationError
from gateway.records.schema import (
    alarms,
    decisions,
    fits,
    labelling,
    labels,
    metadata,
    new_options_index,
    retention,
    schema_version,
    teacher_queue,
)
from gateway.records.times import DAY, seconds_of


def _to_version_2(connection: Connection) -> None:
    for table in (fits, teacher_queue, retention):
        table.create(connection)
    _add_columns(connection, alarms.c.since, alarms.c.audits, alarms.c.errors)
    # Records that have outlived the default show that a longer limit was set, but not which.
    oldest = connection.scalar(select(func.min(decisions.c.id)))
    outlived = oldest and time.time() - seconds_of(oldest) > (DEFAULT_RECORDS_DAYS + 1) * DAY
    connection.execute(retention.insert().values(records_days=None if outlived else DEFAULT_RECORDS_DAYS))


def _to_version_3(connection: Connection) -> None:
    _add_columns(connection, labels.c.tags, labels.c.new_options, alarms.c.bound, fits.c.renamed)
    new_options_index.create(connection)
    labelling.create(connection)


def _add_columns(connection: Connection, *columns: Column[Any]) -> None:
    for column in columns:
        # A table that an earlier step has just created has them all.
        if not has_column(connection, column):
            kind = column.type.compile(connection.dialect)
            connection.exec_driver_sql(f"ALTER TABLE {column.table.name} ADD COLUMN {column.name} {kind}")


def has_column(connection: Connection, column: Column[Any]) -> bool:
    inspector, table = inspect(connection), column.table.name
    return inspector.has_table(table) and any(
        one["name"] == column.name for one in inspector.get_columns(table)
    )


# Step N takes version N to N + 1. Gateways of the last release may still be writing, so a step only adds.
STEPS: list[Callable[[Connection], object]] = [_to_version_2, _to_version_3]

_ADVISORY_LOCK = 0x5359_5354_454D_31


def newest_version() -> int:
    return len(STEPS) + 1


def stored_version(connection: Connection, name: str) -> int | None:
    """None where there are no records yet. Refuses a version that this release doesn't know."""
    if not inspect(connection).has_table(schema_version.name):
        return None
    version = connection.scalar(select(func.max(schema_version.c.version)))
    if not isinstance(version, int) or version < 1:
        raise ConfigurationError(
            f"{name} has a schema_version table that is not the gateway's. Name another database."
        )
    if version > newest_version():
        raise ConfigurationError(
            f"The records in {name} have schema version {version}, and this release reads up to version "
            f"{newest_version()}. Upgrade the gateway."
        )
    return version


def migrate(connection: Connection, name: str) -> None:
    """Call it in a write transaction, so that it happens whole or not at all, and in one gateway at a time."""
    is_sqlite = connection.dialect.name == "sqlite"
    if not is_sqlite:
        connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    version = stored_version(connection, name)
    if version is None:
        if is_sqlite and inspect(connection).get_table_names():
            raise ConfigurationError(f"{name} is another program's database. Name a new file.")
        metadata.create_all(connection, checkfirst=False)
        connection.execute(retention.insert().values(records_days=DEFAULT_RECORDS_DAYS))
        connection.execute(schema_version.insert().values(version=newest_version()))
    elif version < newest_version():
        for step in STEPS[version - 1 :]:
            step(connection)
        connection.execute(schema_version.update().values(version=newest_version()))
