"""A bounded map on disk, which several runs may use at once."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from gateway.config.settings import MEBIBYTE
from gateway.core.errors import ConfigurationError

# In the file's name, so that releases with different formats can share a folder.
FORMAT_VERSION = 1
MAX_BYTES = 1024 * MEBIBYTE

_LOCK_SECONDS = 30.0


def default_folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (home if home.is_absolute() else Path.home() / ".cache") / "systemone-gateway"


def digest(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value).encode()).digest()


class Store:
    """JSON values by digest. If the disk fails during a run, `warn` is told and the run goes on without."""

    def __init__(self, database: sqlite3.Connection, warn: Callable[[str], None]) -> None:
        self._database = database
        self._warn = warn
        self._working = True

    def get(self, key: bytes) -> Any:
        if self._working:
            with self._tolerating():
                found = self._database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
                return json.loads(found[0]) if found else None
        return None

    def put(self, entries: Mapping[bytes, Any]) -> None:
        if self._working:
            rows = [(key, json.dumps(value, separators=(",", ":"))) for key, value in entries.items()]
            with self._tolerating(), self._database:
                self._database.executemany("REPLACE INTO entries VALUES (?, ?)", rows)

    def trim(self, max_bytes: int) -> None:
        """Drops the entries that were written first. Later ones reuse their pages."""
        with self._tolerating(), self._database:
            pages, free, size = (
                self._database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            if (used := (pages - free) * size) > max_bytes:
                (count,) = self._database.execute("SELECT count(*) FROM entries").fetchone()
                self._database.execute(
                    "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries ORDER BY rowid LIMIT ?)",
                    (int(count * (1 - 0.75 * max_bytes / used)),),
                )

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError) as error:
            if self._working:
                self._warn(f"The cache failed ({error}), so the run goes on without it.")
            self._working = False


@contextmanager
def open_store(folder: Path, warn: Callable[[str], None], max_bytes: int = MAX_BYTES) -> Iterator[Store]:
    path = folder.expanduser() / f"reads-v{FORMAT_VERSION}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Answers and thoughts say something about the rows.
        path.touch(mode=0o600)
        database = _connect(path)
    except (OSError, sqlite3.Error) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise ConfigurationError(
            f"The cache {path} can't be used: {reason}. Delete it, or pass --cache-dir or --no-cache."
        ) from None
    with closing(database):
        store = Store(database, warn)
        store.trim(max_bytes)
        yield store


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=_LOCK_SECONDS)
    try:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value TEXT NOT NULL)")
    except sqlite3.Error:
        database.close()
        raise
    return database
