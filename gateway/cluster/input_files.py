"""Which files of a folder or a pattern hold the rows, and how a worker opens one."""

import glob
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gateway.cluster.places import Place
from gateway.data import FileError
from gateway.data.folder import is_hidden, natural_order, partition_of, refuse_logged_table
from gateway.data.limits import Limits
from gateway.data.privacy import any_is_private
from gateway.data.row import listed
from gateway.data.source import Source, open_source, spooling

PARQUET = (".parquet", ".pq")
_TEXT = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".txt")
# Arrow unpacks these by their names.
_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")


class InputFile(NamedTuple):
    place: Place
    # From the input's folder.
    path: PurePosixPath

    @contextmanager
    def opened(self, encoding: str | None) -> Iterator[Source]:
        """The readers go through a file more than once, so one that is remote or compressed is copied first."""
        place = self.place
        with ExitStack() as stack:
            if place.is_local and place.path.suffix not in _COMPRESSED:
                if not place.is_file():
                    raise FileError(
                        place.name, "a node can't see it. Use an object store, or a disk that all share."
                    )
                source = stack.enter_context(open_source(str(place.path), encoding))
            else:
                with (
                    spooling(place.name, None, stack) as spool,
                    place.explained("read"),
                    place.filesystem.open_input_stream(str(place.path)) as stream,
                ):
                    shutil.copyfileobj(stream, spool, 8 << 20)
                source = Source(spool, place.name, encoding, Limits())
            source.suffix, source.partition = _suffix(self.path), partition_of(self.path)
            yield source


class InputFiles(NamedTuple):
    name: str
    folder: Place
    files: list[InputFile]
    notes: list[str]

    @property
    def is_private(self) -> bool:
        places = [self.folder, *(one.place for one in self.files)]
        return not self.folder.is_local or any_is_private(Path(one.path) for one in places)


def find_files(given: Place, out: Place) -> InputFiles:
    if given.is_file():
        return InputFiles(given.name, given.parent, [InputFile(given, PurePosixPath(given.path.name))], [])
    folder = given
    while "*" in str(folder.path):
        folder = folder.parent
    pattern = given.path.relative_to(folder.path)
    if folder.holds(out) and _matches(out.path.relative_to(folder.path) / "part-1.parquet", pattern):
        raise FileError(out.name, "it would become a part of the input. Put it in another folder.")
    everything = folder.files()
    refuse_logged_table(given.name, everything)
    paths = [path for path in everything if _matches(path, pattern) and not any(map(is_hidden, path.parts))]
    # Hive's parts have no suffix.
    wanted = ("", *(PARQUET if any(_suffix(path) in PARQUET for path in paths) else _TEXT))
    if not (chosen := sorted((path for path in paths if _suffix(path) in wanted), key=natural_order)):
        raise FileError(given.name, "there is no Parquet, CSV or JSON Lines file there.")
    others = sorted(map(str, {*paths} - {*chosen}))
    notes = [f"Files of other kinds are left out: {listed(others)}."] if others else []
    return InputFiles(given.name, folder, [InputFile(folder / path, path) for path in chosen], notes)


def _matches(path: PurePosixPath, pattern: PurePosixPath) -> bool:
    """Only * is special. A pattern that matches a folder takes all that is in it."""
    return len(path.parts) >= len(pattern.parts) and all(
        fnmatchcase(name, "*".join(map(glob.escape, wanted.split("*"))))
        for name, wanted in zip(path.parts, pattern.parts, strict=False)
    )


def _suffix(path: PurePosixPath) -> str:
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix.lower()
