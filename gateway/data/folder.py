"""A folder of Parquet files that make one table, as Spark, DuckDB and pandas write them."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path, PurePath
from urllib.parse import unquote

from gateway.data.detection import PARQUET_START
from gateway.data.errors import FileError
from gateway.data.row import listed
from gateway.data.source import open_source, reading

_NULL = "__HIVE_DEFAULT_PARTITION__"


# Hugging Face's shards, as in train-00000-of-00002.parquet.
_SHARD = re.compile(r"(?!(?:part|data|shard|chunk)-)(\w+)-\d{5}-of-\d{5}.*")
_USUAL_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval|holdout)(?![a-z])")


def folder_of(path: str | Path) -> Path | None:
    """The folder that `path` names, or the one in which a pattern such as `data/train-*` chooses."""
    path = Path(path)
    if os.path.isdir(path):
        return path
    if "*" in str(path) and not os.path.lexists(path):
        return next(parent for parent in path.parents if "*" not in str(parent))
    return None


class Folder:
    def __init__(self, given: Path, path: Path) -> None:
        """`path` is the folder of `given`."""
        self.name = str(given)
        self.path = path
        with reading(self.name):
            refuse_logged_table(
                self.name, (one.relative_to(path) for one in chain(path.iterdir(), path.glob("metadata/*")))
            )
            self._is_pattern = given != path
            chosen = (
                path.glob(re.sub(r"\*+", "*", str(given.relative_to(path)))) if self._is_pattern else None
            )
            files = sorted(_files(path.iterdir() if chosen is None else chosen), key=natural_order)
            self.parts = list(filter(_is_parquet, files))
            self.others = sorted(str(file.relative_to(path)) for file in {*files} - {*self.parts})
            self._stamps = self._current_stamps()
        if not self.parts:
            what = (
                "no Parquet file matches it" if self._is_pattern else "it is a folder with no Parquet files"
            )
            raise FileError(self.name, f"{what}. Name a file.")

    def splits(self) -> dict[str, str]:
        """Such as train and test, each with a pattern for its files. Empty if there is one, or a pattern chose."""
        found: dict[str, str] = {}
        for part in () if self._is_pattern else self.parts:
            *folders, name = part.relative_to(self.path).parts
            if shard := _SHARD.fullmatch(name):
                found.setdefault(shard[1], str(part.with_name(f"{shard[1]}-*")))
            elif usual := _USUAL_SPLIT.search("/".join([*folders, name]).lower()):
                depth = usual.string.count("/", 0, usual.start())
                pattern = part.with_name(f"{name[: len(name) - len(usual.string) + usual.end()]}*")
                whole = self.path.joinpath(*folders[: depth + 1])
                found.setdefault(usual[0], str(whole if depth < len(folders) else pattern))
        return found if len(found) > 1 else {}

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for part in self.parts:
            with open_source(part) as source:
                digest.update(os.fsencode(part.relative_to(self.path)) + b"\0" + source.sha256().encode())
        return digest.hexdigest()

    def check_unchanged(self) -> None:
        with reading(self.name):
            if self._current_stamps() != self._stamps:
                raise FileError(self.name, "a file in it changed while it was being read.")

    def _current_stamps(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, self.parts)]


def refuse_logged_table(name: str, paths: Iterable[PurePath]) -> None:
    """These keep the files of deleted rows too, and only their logs tell which. `paths` start from the folder."""
    for path in paths:
        if {"_delta_log", ".hoodie"} & {*path.parts} or path.match("metadata/*.avro"):
            raise FileError(name, "it is a Delta, Hudi or Iceberg table. Export it as plain Parquet.")


def require_same_columns(before: Collection[str], columns: Collection[str], name: str) -> None:
    if sorted(columns) != sorted(before):
        odd = listed(sorted({*columns} ^ {*before}))
        raise FileError(name, f"it differs from the parts before it in the columns {odd}.")


def partition_of(part: PurePath) -> dict[str, str | None]:
    """The columns that stand in its path within its folder, as in `year=2024/part-0.parquet`."""
    pairs = (name.partition("=") for name in part.parent.parts)
    return {
        unquote(key): None if value == _NULL else unquote(value) for key, is_pair, value in pairs if is_pair
    }


def is_hidden(name: str) -> bool:
    """Such as _SUCCESS and checksums."""
    return name.startswith(("_", ".")) and "=" not in name


def natural_order(path: PurePath) -> tuple[str, PurePath]:
    """So that part 10 follows part 9."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(path)), path


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if is_hidden(path.name):
            continue
        if path.is_dir():
            yield from _files(path.iterdir())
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
