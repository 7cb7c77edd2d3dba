"""Turns the value of --records into a SQLAlchemy engine."""

import re
import sqlite3
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from gateway.core.errors import ConfigurationError

LOCK_SECONDS = 5

# A gateway that stops half-way through a transaction must not keep its locks. They are set for each transaction,
# since behind a pooler such as PgBouncer a session's settings would go on to other clients.
POSTGRESQL_LIMITS = (
    "SET LOCAL statement_timeout = '30s'; SET LOCAL idle_in_transaction_session_timeout = '30s'"
)

# libpq's form, host1:port1,host2:port2, which SQLAlchemy takes only as parameters.
_SEVERAL_HOSTS = re.compile(r"(?P<start>[^/]*//(?:[^@]*@)?)(?P<hosts>[^@/?]*,[^@/?]*)(?P<end>[/?][^@]*)?")
_HOW = "--records takes a SQLite file, or a URL such as postgresql://user@host/database."
# Without these, a host that has gone silent would hold a connection for a quarter of an hour.
_TCP_LIMITS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "15000",
    "keepalives_idle": "5",
    "keepalives_interval": "5",
    "keepalives_count": "2",
}
# An error's parameters would quote a caller.
_OPTIONS: dict[str, Any] = {"hide_parameters": True, "poolclass": QueuePool, "pool_size": 8}


def engine_for(location: str, *, read_only: bool) -> tuple[Engine, str]:
    """Also gives a name for it that holds no password."""
    if "://" in location:
        return _postgresql(location, read_only)
    if location.strip() in ("", ":memory:") or location.lower().startswith(
        ("postgres:", "postgresql:", "host=")
    ):
        raise ConfigurationError(_HOW)
    return _sqlite(Path(location).expanduser(), read_only), location


def _sqlite(path: Path, read_only: bool) -> Engine:
    try:
        # One that exists is not opened here, since closing it would drop the locks that this process has on it.
        if not read_only and not path.exists():
            # SQLite would let every user read it.
            path.touch(0o600)
        if stat.S_ISDIR(path.stat().st_mode):
            raise ConfigurationError(f"{path} is a folder. Name a file for the records.")
    except OSError as error:
        raise ConfigurationError(f"The records in {path} can't be opened: {error.strerror}.") from None
    uri = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"

    def connect() -> sqlite3.Connection:
        # The driver's own transactions begin too late to take the write lock first, so they are off.
        connection = sqlite3.connect(
            uri, LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        # With less than FULL, a power cut loses commits that callers were told of.
        for pragma in () if read_only else ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return create_engine("sqlite://", creator=connect, **_OPTIONS)


def _postgresql(location: str, read_only: bool) -> tuple[Engine, str]:
    url, hosts = _parse_url(location)
    limits = {name: value for name, value in _TCP_LIMITS.items() if name not in url.query}
    # A pooler gives each transaction another connection, which would lack a prepared statement.
    arguments = limits | {"prepare_threshold": None}
    engine = create_engine(url.set(drivername="postgresql+psycopg"), connect_args=arguments, **_OPTIONS)
    if not read_only:
        event.listen(engine, "begin", _limit_transaction)
    return engine, f"postgresql://{hosts}/{url.database or ''}"


def _parse_url(location: str) -> tuple[URL, str]:
    """Any driver that it names is ignored. Also gives its hosts and ports."""
    # The rest of such a password would be taken for the host, and be shown in errors.
    if location.partition("?")[0].count("@") > 1:
        raise ConfigurationError("The URL of --records has two @. Write the one in the password as %40.")
    several = _SEVERAL_HOSTS.fullmatch(location)
    with suppress(ArgumentError, ValueError):
        url = make_url(several["start"] + (several["end"] or "") if several else location)
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise ConfigurationError(_HOW)
        if not several:
            return url, URL.create("", host=url.host, port=url.port).render_as_string().removeprefix("://")
        places = [make_url(f"postgresql://{place}") for place in several["hosts"].split(",")]
        hosts, ports = (one.host or "" for one in places), (str(one.port or 5432) for one in places)
        return url.update_query_dict({"host": ",".join(hosts), "port": ",".join(ports)}), several["hosts"]
    raise ConfigurationError(_HOW)


def _limit_transaction(connection: Connection) -> None:
    connection.exec_driver_sql(POSTGRESQL_LIMITS)
