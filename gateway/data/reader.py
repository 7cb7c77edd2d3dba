"""A file of rows in any format, streamed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO

from gateway.core.errors import shorten
from gateway.data.detection import binary_format, is_delimited
from gateway.data.errors import FileError, NoRowsError
from gateway.data.folder import Folder, folder_of
from gateway.data.json_rows import JsonRows
from gateway.data.limits import Limits
from gateway.data.privacy import is_private
from gateway.data.row import TEXT_FORMATS, ReadOptions, Row, RowReader, find_name, matching_names
from gateway.data.source import STANDARD_INPUT, Source, open_source, spooling
from gateway.data.table_rows import Delimited
from gateway.extras import needing_extra

MAX_COLUMNS = 1000


class Rows:
    """Making one reads the rows through once, so what would stop a run is raised before it starts.

    A fault that concerns one row only is that row's `problem`. It can be iterated any number of times.
    """

    def __init__(self, name: str, reader: RowReader, limits: Limits) -> None:
        self.reader = reader
        self.name = name
        self.is_table = reader.is_table
        self.notes = list(reader.notes)  # what was inferred and should be shown to the user
        self.all_columns = reader.columns  # for JSON, the keys of all rows
        self.tabular = True  # whether they cover every sound row
        self.count = 0
        self.splits: dict[str, str] = {}  # see Folder.splits
        self.columns: tuple[str, ...] = ()  # those that can be a state or a label
        self.private = True  # unless it is a file that everyone may read
        self._survey(limits)

    def __iter__(self) -> Iterator[Row]:
        return self.reader.rows()

    def column(self, name: str) -> str:
        """The file's spelling of a column named in any case. Raises FileError."""
        try:
            return find_name(name, self.columns)
        except LookupError as error:
            for unseen in matching_names(name, self.reader.unseen):
                reason = (
                    f"the column {unseen!r} holds {self.reader.unseen[unseen]}, which a model can't read."
                )
                raise FileError(self.name, reason) from None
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

    def _survey(self, limits: Limits) -> None:
        columns = dict.fromkeys(self.all_columns)
        # A column with no name and no value is in no row.
        absent = set(self.all_columns)
        sound = False
        first: list[Row] = []
        characters = 0
        for row in self:
            self.count += 1
            characters += row.size
            if row.size > limits.row_characters:
                raise limits.row_too_long(self.name, row.line)
            limits.check_total(self.name, self.count, characters)
            if self.count <= 2:
                first.append(row)
            sound = sound or not row.problem
            if absent and not row.problem:
                absent -= row.data.keys()
            if self.is_table or row.problem:
                continue
            if isinstance(row.data, dict) and len(columns) <= MAX_COLUMNS:
                columns.update(dict.fromkeys(row.data))
            else:
                self.tabular = False
        self.all_columns = tuple(columns)
        self.columns = tuple(name for name in columns if name not in absent)
        if not first:
            raise NoRowsError(self.name, "it has no rows.")
        if not sound:
            raise first[0].error(f"{first[0].problem} No row of the file can be read.")
        self.notes += self.reader.doubts(first[0], first[1] if self.count > 1 else None, row)


class RowFile(Rows):
    def __init__(self, source: Source | Folder, reader: RowReader, limits: Limits, private: bool) -> None:
        self.source = source
        super().__init__(source.name, reader, limits)
        self.private = private
        if isinstance(source, Folder):
            self.splits = source.splits()

    def __iter__(self) -> Iterator[Row]:
        try:
            yield from self.reader.rows()
        except (OSError, UnicodeError) as error:
            self.source.check_unchanged()
            raise FileError(self.name, f"can't read it: {error}.") from None


@contextmanager
def open_rows(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    spool_folder: Path | None = None,
    limits: Limits | None = None,
) -> Iterator[RowFile]:
    """CSV, TSV, JSON Lines, a JSON array, xlsx, Parquet or a folder of it. The path `-` is standard input."""
    options, limits = options or ReadOptions(), limits or Limits()
    with ExitStack() as stack:
        source: Source | Folder
        if str(path) != STANDARD_INPUT and (folder := folder_of(path)):
            source = Folder(Path(path), folder)
        else:
            source = stack.enter_context(open_source(path, options.encoding, spool_folder, limits))
        reader = reader_for(source, options, limits, stack, spool_folder)
        yield RowFile(source, reader, limits, is_private(path))


def reader_for(
    source: Source | Folder,
    options: ReadOptions,
    limits: Limits,
    stack: ExitStack,
    spool_folder: Path | None = None,
) -> RowReader:
    """It lasts as long as `stack`."""
    if isinstance(source, Folder) or (found := binary_format(source)) == "parquet":
        return _parquet(source, options, limits)
    if found == "xlsx":
        with spooling(source.name, spool_folder, stack) as spool:
            return _sheet(source, options, spool)
    limits.check_total(source.name, 0, source.size)
    return _text(source, options, source.suffix)


def _parquet(source: Source | Folder, options: ReadOptions, limits: Limits) -> RowReader:
    _check_options(source.name, "Parquet", options, ["parquet"], [])
    with needing_extra("tables", "Reading Parquet"):
        from gateway.data.parquet.rows import Parquet
    return Parquet(source, limits)


def _sheet(source: Source, options: ReadOptions, spool: IO[bytes]) -> RowReader:
    _check_options(source.name, "a workbook", options, ["xlsx"], ["sheet", "header_line"])
    with needing_extra("tables", "Reading a workbook"):
        from gateway.data.xlsx.sheet import Sheet
    return Sheet(source, options, spool)


def _text(source: Source, options: ReadOptions, suffix: str) -> RowReader:
    guessed = not source.encoding.startswith("utf") and not options.encoding
    flags = ["encoding", "delimiter", "header_line", "quotes"]
    _check_options(source.name, "text", options, TEXT_FORMATS, flags)
    delimited = is_delimited(source, options.format, suffix)
    reader = Delimited(source, options) if delimited else JsonRows(source, options.format, suffix)
    if guessed:
        reader.notes.insert(0, _about_guess(source))
    return reader


def _about_guess(source: Source) -> str:
    """With a word to judge it by."""
    words = (word for line in source.lines() if not line.isascii() for word in line.split(" "))
    word = shorten(next((word for word in words if not word.isascii()), "").strip(), 40)
    return f"It is not UTF-8. Read as {source.encoding}, it has {word!r}: if that is wrong, pass --encoding."


def _check_options(
    name: str, what: str, options: ReadOptions, formats: Sequence[str], flags: Sequence[str]
) -> None:
    for option, value in asdict(options).items():
        if value is not None and not (value in formats if option == "format" else option in flags):
            flag = f"--format {value}" if option == "format" else f"--{option.replace('_', '-')}"
            raise FileError(name, f"it is {what}, so {flag} doesn't apply. Leave it out.")
