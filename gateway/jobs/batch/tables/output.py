"""A table is written whole, once every row has its answers. Until then, they collect in a journal beside it."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from gateway.data import FileError, RowFile
from gateway.data.privacy import copy_access
from gateway.extras import needing_extra
from gateway.jobs.batch import resume_state
from gateway.jobs.batch.columns import Failure, OutputColumns
from gateway.jobs.batch.formats import AnswerLines
from gateway.jobs.batch.journal import CHANGED, WAY_OUT, Journal, explained, not_known
from gateway.jobs.batch.resume_state import Written
from gateway.jobs.replies import CheckedReply

SUFFIXES = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
VERSION = 1

Results = Iterator[CheckedReply | Failure]


class Writer(Protocol):
    def check(self, name: str, rows: RowFile, columns: OutputColumns) -> None:
        """Raises FileError for what the format is already known not to hold."""

    def write(self, path: Path, rows: RowFile, columns: OutputColumns, results: Results) -> list[str]:
        """May keep other files beside `path`. Returns warnings."""


def writer_for(kind: str) -> Writer:
    with needing_extra("tables", f"Writing {'Parquet' if kind == 'parquet' else 'a workbook'}"):
        if kind == "parquet":
            from gateway.jobs.batch.tables import parquet

            return parquet
        from gateway.jobs.batch.tables import xlsx

        return xlsx


class TableOutput:
    def __init__(self, journal: Journal, writer: Writer) -> None:
        self._path = path = journal.output
        self._journal = journal
        self._writer = writer
        self._found = self._fingerprint()
        known = journal.written
        if self._found is None:
            # As with any output, to delete it is to start again.
            if known and known.sha256:
                journal.discard()
        elif known is None:
            raise not_known(path, f"{path.name}.resume and {journal.path.name}")
        elif self._found not in (known.sha256, known.next_sha256):
            raise FileError(str(path), f"{CHANGED} {WAY_OUT}")

    def check(self, rows: RowFile, columns: OutputColumns) -> None:
        self._writer.check(str(self._path), rows, columns)

    def update(self, rows: RowFile, columns: OutputColumns, say: Callable[[str], None]) -> None:
        """Whole or not at all."""
        if self._journal.written == Written(sha256=self._found, answers=self._journal.done.sha256):
            return
        say(f"Writing {self._path}.")
        # The journal's lock makes this folder ours, and the next run clears what a kill leaves in it.
        folder = self._path.with_name(f".{self._path.name}.draft")
        draft = folder / self._path.name
        with explained(self._path):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(0o700)
            try:
                with self._journal.path.open("rb") as answers:
                    warnings = self._writer.write(draft, rows, columns, AnswerLines.results(answers))
                rows.source.check_unchanged()
                with draft.open("rb") as file:
                    os.fsync(file.fileno())
                    sha256 = hashlib.file_digest(file, "sha256").hexdigest()
                if (now := self._fingerprint()) not in (self._found, None):
                    # So that its absence won't be taken for a wish to start again.
                    self._journal.record(Written(sha256=None))
                    reason = "another program wrote it during the run. The answers are saved:"
                    raise FileError(str(self._path), f"{reason} move it away, and run the same command.")
                copy_access(self._path if self._path.exists() else self._journal.path, draft)
                self._journal.record(Written(sha256=now, next_sha256=sha256))
                resume_state.replace(draft, self._path)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
        self._journal.record(Written(sha256=sha256, answers=self._journal.done.sha256))
        for warning in warnings:
            say(warning)

    def _fingerprint(self) -> str | None:
        with explained(self._path):
            if not self._path.exists() or not self._path.stat().st_size:
                return None
            with self._path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
