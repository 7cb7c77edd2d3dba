"""Creates the schema, or brings an older one up to date."""

import time
from collections.abc import Callable

from sqlalchemy import Connection, func, inspect, select

from gateway.config.settings import DEFAULT_RECORDS_DAYS
from gateway.core.errors import ConfigurationError
from gateway.records.schema import alarms, decisions, fits, metadata, retention, schema_version, teacher_queue
from gateway.records.times import DAY, seconds_of


def _to_version_2(connection: Connection) -> None:
    for table in (fits, teacher_queue, retention):
        table.create(connection)
    for column in (alarms.c.since, alarms.c.audits, alarms.c.errors):
        kind = column.type.compile(connection.dialect)
        connection.exec_driver_sql(f"ALTER TABLE alarms ADD COLUMN {column.name} {kind}")
    # Records that have outlived the default show that a longer limit was set, but not which.
    oldest = connection.scalar(select(func.min(decisions.c.id)))
    outlived = oldest and time.time() - seconds_of(oldest) > (DEFAULT_RECORDS_DAYS + 1) * DAY
    connection.execute(retention.insert().values(records_days=None if outlived else DEFAULT_RECORDS_DAYS))


# Step N takes version N to N + 1. Gateways of the last release may still be writing, so a step only adds.
STEPS: list[Callable[[Connection], object]] = [_to_version_2]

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
