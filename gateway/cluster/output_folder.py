"""A folder of Parquet parts. Each is named by its rows and written whole, so doing one twice doubles nothing."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from gateway.cluster.places import Place
from gateway.data import FileError
from gateway.data.folder import is_hidden
from gateway.jobs.batch.job import Job, difference

# Of the manifest, of the parts' names and metadata, and of their columns.
VERSION = 1

_FORMAT = "systemone-batch-folder"
# Readers of Parquet pass over names that start so.
_MANIFEST, _SUCCESS = "_batch.json", "_SUCCESS"
_PART = re.compile(r"part-(\d{12})-(\d{12})\.parquet")
_DRAFT = re.compile(rf"\.{_PART.pattern}\.\w+")
_METADATA = b"systemone"
_WAY_OUT = "Name another folder, or delete this one to start again."
# A part is big enough to be a useful file, while a small input still has some for each worker.
_FEWEST_PART_ROWS, _MOST_PART_ROWS, _FEWEST_PARTS = 256, 8192, 24
_READS_AT_ONCE = 16

# By kind.
Failures = Counter[str]


class Span(NamedTuple):
    """The numbers of a part's first and last rows."""

    first: int
    last: int

    @property
    def rows(self) -> int:
        return self.last - self.first + 1

    @property
    def name(self) -> str:
        return f"part-{self.first:012}-{self.last:012}.parquet"


@dataclass(frozen=True)
class OutputFolder:
    place: Place
    job: Job
    part_rows: int
    # Whether the parts on a disk are for their owner alone.
    private: bool = True

    @classmethod
    def found_at(cls, place: Place) -> "OutputFolder | None":
        """None if no run has begun there."""
        if place.is_file():
            raise FileError(place.name, "it is a file, and with --ray the output is a folder.")
        if (data := (place / _MANIFEST).read()) is None:
            if any(not is_hidden(path.name) for path in place.files()):
                raise FileError(place.name, "it holds other files. Name a new or an empty folder.")
            return None
        try:
            manifest = orjson.loads(data)
            if manifest["format"] == _FORMAT and manifest["version"] > VERSION:
                raise FileError(place.name, "a later release began it. Upgrade the gateway.")
            return cls(place, dict(manifest["job"]), int(manifest["part_rows"]))
        except (ValueError, TypeError, KeyError):
            raise FileError(place.name, f"its {_MANIFEST} is damaged. {_WAY_OUT}") from None

    @classmethod
    def begin(cls, place: Place, job: Job, rows: int) -> "OutputFolder":
        folder = cls(place, job, min(_MOST_PART_ROWS, max(_FEWEST_PART_ROWS, rows // _FEWEST_PARTS)))
        if place.is_local:
            with place.explained("written"):
                os.makedirs(place.path, exist_ok=True)
        (place / _MANIFEST).write(folder._manifest)
        return folder

    def check(self, job: Job) -> None:
        """Compares the parts that `job` has."""
        if change := difference(self.job, job):
            raise FileError(self.place.name, f"can't resume: {change}. {_WAY_OUT}")

    def written(self) -> dict[Span, Failures]:
        """A part that is damaged counts as missing."""
        spans = []
        for path in self.place.files():
            if part := _PART.fullmatch(str(path)):
                spans.append(Span(int(part[1]), int(part[2])))
            elif not any(map(is_hidden, path.parts)):
                raise FileError(
                    self.place.name, f"it holds {path}, which this run didn't write. Move that away."
                )
        with ThreadPoolExecutor(_READS_AT_ONCE) as threads:
            found = zip(spans, threads.map(self._failures_in, spans), strict=True)
            return {span: failures for span, failures in found if failures is not None}

    def check_visible(self) -> None:
        """On a node with no shared disk, the parts would land where nobody looks for them."""
        if (seen := (self.place / _MANIFEST).read()) is None or orjson.loads(seen) != orjson.loads(
            self._manifest
        ):
            reason = "a node can't see it, or another run has taken it."
            raise FileError(self.place.name, f"{reason} Use an object store, or a disk that all nodes share.")

    def write(self, span: Span, table: Any) -> None:
        failures = Counter(table["error_kind"].drop_null().to_pylist())
        data = pa.BufferOutputStream()
        with pq.ParquetWriter(data, table.schema, compression="zstd") as writer:
            writer.write_table(table)
            writer.add_key_value_metadata(
                {_METADATA: orjson.dumps({"run": self._digest, "failed": failures})}
            )
        self.check_visible()
        (self.place / span.name).write(data.getvalue(), self.private)

    def read(self, span: Span) -> Any:
        part = self.place / span.name
        with part.explained("read"), part.filesystem.open_input_file(str(part.path)) as file:
            return pq.ParquetFile(file).read()

    def mark_unfinished(self) -> None:
        if (mark := self.place / _SUCCESS).is_file():
            mark.delete()

    def finish(self, rows: int) -> Failures:
        """It goes by what is in the folder, and not by what the workers said."""
        written = self.written()
        if not covers(written, Span(1, rows)):
            raise FileError(
                self.place.name, "its parts don't hold each row once. Run the same command again."
            )
        for path in self.place.files():
            if _DRAFT.fullmatch(str(path)):
                (self.place / path).delete()
        (self.place / _SUCCESS).write(b"")
        return sum(written.values(), Counter())

    @property
    def _manifest(self) -> bytes:
        manifest = {"format": _FORMAT, "version": VERSION, "part_rows": self.part_rows, "job": self.job}
        return orjson.dumps(manifest, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS)

    @property
    def _digest(self) -> str:
        return hashlib.sha256(self._manifest).hexdigest()

    def _failures_in(self, span: Span) -> Failures | None:
        part = self.place / span.name
        with part.explained("read"), part.filesystem.open_input_file(str(part.path)) as file:
            try:
                footer = pq.read_metadata(file)
            except pa.ArrowInvalid:
                return None
        about = orjson.loads((footer.metadata or {}).get(_METADATA, b"{}"))
        if about.get("run") != self._digest or footer.num_rows != span.rows:
            raise FileError(
                part.name, "it is from another run, or has been edited. Delete it, to have it done again."
            )
        return Counter(about["failed"])


def covers(spans: Collection[Span], whole: Span) -> bool:
    """Whether they hold each of its rows once, and no others."""
    ordered = sorted(spans)
    return [*(one.first for one in ordered), whole.last + 1] == [
        whole.first,
        *(one.last + 1 for one in ordered),
    ]
