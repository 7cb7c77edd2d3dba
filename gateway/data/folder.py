"""A folder of Parquet files that make one table, as Spark, DuckDB and pandas write them."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from gateway.data.detection import PARQUET_START
from gateway.data.errors import FileError
from gateway.data.source import open_source, reading

_NULL = "__HIVE_DEFAULT_PARTITION__"


class Folder:
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        with reading(self.name):
            # These keep the files of deleted rows too, and only their logs tell which.
            if (
                (path / "_delta_log").exists()
                or (path / ".hoodie").exists()
                or any(path.glob("metadata/*.avro"))
            ):
                raise FileError(
                    self.name, "it is a Delta, Hudi or Iceberg table. Export it as plain Parquet."
                )
            files = sorted(_files(path), key=_natural_order)
            self.parts = list(filter(_is_parquet, files))
            self.others = sorted(str(file.relative_to(path)) for file in {*files} - {*self.parts})
            self._stamps = self._current_stamps()
        if not self.parts:
            raise FileError(self.name, "it is a folder with no Parquet files. Name a file.")

    def partition_of(self, part: Path) -> dict[str, str | None]:
        """The columns that stand in its path, as in `year=2024/part-0.parquet`."""
        pairs = (name.partition("=") for name in part.relative_to(self._path).parent.parts)
        return {
            unquote(key): None if value == _NULL else unquote(value)
            for key, is_pair, value in pairs
            if is_pair
        }

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for part in self.parts:
            with open_source(part) as source:
                digest.update(os.fsencode(part.relative_to(self._path)) + b"\0" + source.sha256().encode())
        return digest.hexdigest()

    def check_unchanged(self) -> None:
        with reading(self.name):
            if self._current_stamps() != self._stamps:
                raise FileError(self.name, "a file in it changed while it was being read.")

    def _current_stamps(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self.parts)]


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        # Such as _SUCCESS and checksums.
        if path.name.startswith(("_", ".")) and "=" not in path.name:
            continue
        if path.is_dir():
            yield from _files(path)
        else:
            yield path


def _is_parquet(path: Path) -> bool:
    """Hive's parts have no suffix. One that has it and is damaged must not be passed over."""
    if path.suffix.lower() == ".parquet":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(PARQUET_START)) == PARQUET_START


def _natural_order(path: Path) -> tuple[str, Path]:
    """So that part 10 follows part 9."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(path)), path
