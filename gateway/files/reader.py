"""A file of rows in any format, streamed."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from gateway.files import json_rows
from gateway.files.encoding import WINDOWS
from gateway.files.errors import FileError
from gateway.files.row import ReadOptions, Row, find_name, matching_names
from gateway.files.source import Source, open_source
from gateway.files.table_rows import Table, doubts
from gateway.strict_json import FENCE

MAX_COLUMNS = 1000

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
# "[id],[text]" is a header, as SQL Server writes it.
_JSON_START = re.compile(r'\{\s*["}\']|\[\s*[\[\]{"\d-]')


class RowFile:
    """Opening reads the file through once, so what would stop a run is raised before it starts.

    A fault that concerns one row only is that row's `problem`. It can be iterated any number of times.
    """

    def __init__(self, source: Source, options: ReadOptions, suffix: str) -> None:
        self.source = source
        self.name = source.name
        self.notes: list[str] = []  # what was inferred and should be shown to the user
        self.columns: tuple[str, ...] = ()  # for JSON, the keys of all rows
        self.tabular = True  # whether `columns` covers every sound row
        self.count = 0
        if source.encoding == WINDOWS and not options.encoding:
            self.notes.append("It is not UTF-8 and is read as Windows-1252; --encoding names another.")
        self.is_table = self._is_table(options, suffix)
        self._rows = self._table(options) if self.is_table else self._json(options)
        self._survey()
        if suffix not in (".jsonl", ".ndjson") and options.format != "jsonl":
            self._refuse_wrapper()

    def __iter__(self) -> Iterator[Row]:
        try:
            yield from self._rows()
        except (OSError, UnicodeError) as error:
            self.source.check_unchanged()
            raise FileError(self.name, f"can't read it: {error}.") from None

    def column(self, name: str) -> str:
        """The file's spelling of a column named in any case. Raises FileError."""
        try:
            return find_name(name, self.columns)
        except LookupError as error:
            raise FileError(self.name, str(error)) from None

    def select(self, given: Sequence[str]) -> tuple[str, ...]:
        """For `Row.state`: the names given, split at commas and known to exist. Raises FileError."""
        names: list[str] = []
        for text in given:
            names += [text] if matching_names(text, self.columns) else map(str.strip, text.split(","))
        for name in names:
            # Rows of JSON may each spell a key in their own case.
            if self.is_table or (len(self.columns) <= MAX_COLUMNS and not matching_names(name, self.columns)):
                self.column(name)
        return tuple(dict.fromkeys(names))

    def _is_table(self, options: ReadOptions, suffix: str) -> bool:
        text, head, line = self.source.text(), "", 1
        while not head and (chunk := text.read(4096)):
            head = chunk.lstrip()
            line += chunk.count("\n", 0, len(chunk) - len(head))
        if not head:
            raise FileError(self.name, "it is empty.")
        if head.startswith("```"):
            raise FileError(self.name, FENCE, line)
        if head.startswith(("//", "/*")) and suffix in _JSON_SUFFIXES:
            raise FileError(self.name, "not valid JSON: comments are not allowed.", line)
        if options.format:
            return options.format in ("csv", "tsv")
        if head.startswith("{") and suffix not in _TABLE_SUFFIXES:
            return False
        return suffix not in _JSON_SUFFIXES and not _JSON_START.match(head)

    def _table(self, options: ReadOptions) -> Callable[[], Iterator[Row]]:
        table = Table(self.source, options)
        self.columns = table.columns
        self.notes += table.notes
        return table.rows

    def _json(self, options: ReadOptions) -> Callable[[], Iterator[Row]]:
        by_line = options.format == "jsonl" or json_rows.is_one_value_a_line(self.source)
        return partial(json_rows.line_rows if by_line else json_rows.value_rows, self.source)

    def _survey(self) -> None:
        columns = dict.fromkeys(self.columns)
        sound = False
        first: list[Row] = []
        for row in self:
            self.count += 1
            if self.count <= 2:
                first.append(row)
            sound = sound or not row.problem
            if self.is_table or row.problem:
                continue
            if isinstance(row.data, dict) and len(columns) <= MAX_COLUMNS:
                columns.update(dict.fromkeys(row.data))
            else:
                self.tabular = False
        self.columns = tuple(columns)
        if not first:
            raise FileError(self.name, "it has no rows.")
        if not sound:
            raise first[0].error(f"{first[0].problem} No row of the file can be read.")
        if self.is_table and self.count > 1:
            self.notes += doubts(first[0], first[1], row)

    def _refuse_wrapper(self) -> None:
        row = next(iter(self))
        if self.count > 1 or not isinstance(row.data, dict) or self._is_array():
            return
        for key, value in row.data.items():
            if isinstance(value, list) and len(value) > 1 and all(isinstance(item, dict) for item in value):
                raise row.error(
                    f"this could be one row, or {len(value)} rows under {key[:40]!r}. "
                    "Make the file an array of its rows."
                )

    def _is_array(self) -> bool:
        return self.source.text().read(4096).lstrip().startswith("[")


@contextmanager
def open_rows(
    path: str | Path, options: ReadOptions | None = None, *, spool_folder: Path | None = None
) -> Iterator[RowFile]:
    """CSV, TSV, JSON Lines or a JSON array. The path `-` is standard input."""
    options = options or ReadOptions()
    with open_source(path, options.encoding, spool_folder) as source:
        yield RowFile(source, options, Path(path).suffix.lower())
