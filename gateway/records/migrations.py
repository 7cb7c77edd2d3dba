"""Creates the schema, or brings an older one up to date."""

from collections.abc import Callable

from sqlalchemy import Connection, func, inspect, select

from gateway.core.errors import ConfigurationError
from gateway.records.schema import fits, metadata, schema_version

# Step N takes version N to N + 1. Gateways of the last release may still be writing, so a step only adds.
STEPS: list[Callable[[Connection], object]] = [fits.create]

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
        connection.execute(schema_version.insert().values(version=newest_version()))
    elif version < newest_version():
        for step in STEPS[version - 1 :]:
            step(connection)
        connection.execute(schema_version.update().values(version=newest_version()))
