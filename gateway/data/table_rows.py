"""Rows of text under a header: what sheets share with CSV and TSV, and then those two."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

from gateway.data.errors import FileError
from gateway.data.layout import Header, find_layout
from gateway.data.records import DelimitedRecord, records
from gateway.data.row import ReadOptions, Row, RowReader, TypedCell
from gateway.data.source import Source

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?")
_DIGIT = re.compile(r"\d")


class Table(RowReader):
    def __init__(self, name: str, header: Header) -> None:
        super().__init__()
        self._name = name
        self._header = header
        self.notes += header.notes
        self._names = [_LINE_END.sub("\n", name) for name in header.names]
        self._name_columns(self._names)
        self._unnamed = [column for column, name in zip(self.columns, header.names, strict=True) if not name]

    def doubts(self, first: Row, second: Row | None, last: Row) -> list[str]:
        """Rows that may not be data. They are kept, since a real row can look the same."""
        if second is None:
            return []
        notes = []
        if not first.problem and not second.problem:
            filled = {column: cell for column, cell in first.data.items() if cell.strip()}
            if len(filled) < len(second.data) and all(
                len(cell) <= 10 and not _DIGIT.search(cell) and _DIGIT.search(second.data.get(column, ""))
                for column, cell in filled.items()
            ):
                notes.append(f"Line {first.line} looks like units, and is read as a row.")
        if not last.problem and any(_TOTAL.fullmatch(cell.strip()) for cell in last.data.values()):
            notes.append(f"Line {last.line} looks like totals, and is read as a row.")
        return notes

    def _is_data(self, record: DelimitedRecord) -> bool:
        # Files that were joined repeat their header. In one column it could as well be a value.
        return not record.empty and not (len(self._names) > 1 and _plain_cells(record) == self._names)

    def _sound_row(
        self, number: int, record: DelimitedRecord, typed: Mapping[str, TypedCell] | None = None
    ) -> Row:
        cells = _plain_cells(record)
        original = None if cells == record.cells else self._by_column(record.cells)
        return Row(
            self._name, number, record.line, self._by_column(cells), None, record.size, original, typed
        )

    def _by_column(self, cells: list[str]) -> dict[str, str]:
        data = dict(zip(self.columns, cells, strict=False))
        for column in self._unnamed:
            if not data[column].strip():
                del data[column]
        return data


class Delimited(Table):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source = source
        self._dialect, header = find_layout(source, options)
        super().__init__(source.name, header)
        if self._dialect.delimiter == "\t" and options.quotes is None:
            self._settle_quotes()

    def rows(self) -> Iterator[Row]:
        numbers = count(1)
        for record in filter(self._is_data, self._records()):
            yield self._row(next(numbers), record)

    def _records(self) -> Iterator[DelimitedRecord]:
        return records(self._source.lines(as_typed=True), self._dialect, self._header.first_line)

    def _row(self, number: int, record: DelimitedRecord) -> Row:
        name, width = self._name, len(self.columns)
        if record.too_long:
            raise self._source.limits.row_too_long(name, record.line)
        if record.broken and len(record.lines) > 1:
            # Nothing tells how many rows it has swallowed, so this is more than one bad row.
            reason = (
                'a quote opens in this row and is not closed properly. Write a quote inside quotes as "".'
            )
            raise FileError(
                name, f"{reason} If quotes are ordinary text here, pass --quotes no.", record.line
            )
        if record.broken:
            problem = 'its quotes don\'t pair up. Write a quote inside quotes as "".'
        elif len(record.cells) < width:
            problem = f"it has {len(record.cells)} of the header's {width} columns."
        elif record.width > width:
            problem = (
                f"it has {record.width} cells for {width} columns. A cell with the delimiter needs quotes."
            )
        else:
            return self._sound_row(number, record)
        return Row(name, number, record.line, record.text, problem, record.size)

    def _settle_quotes(self) -> None:
        """Spreadsheets quote TSV as they do CSV, while most programs write quotes as they come."""
        tabs = len(self.columns) - 1
        doubtful = None
        for record in self._records():
            each_line_fits = all(line.count("\t") == tabs for line in record.lines if line.strip())
            if not each_line_fits and not record.broken and len(record.cells) == tabs + 1:
                return
            if record.broken and each_line_fits:
                note = f"Quotes are read as ordinary text, since those on line {record.line} don't pair up."
                self.notes.append(note)
                self._dialect = replace(self._dialect, quotes=False)
                return
            if tabs and len(record.lines) > 1 and each_line_fits:
                doubtful = doubtful or record
        if doubtful:
            reason = (
                f"these {len(doubtful.lines)} lines could be one row with a quoted cell, or a row each. "
                "Pass --quotes yes or --quotes no."
            )
            raise FileError(self._source.name, reason, doubtful.line)


def _plain_cells(record: DelimitedRecord) -> list[str]:
    return (
        [_LINE_END.sub("\n", cell) for cell in record.cells]
        if "\r" in "".join(record.cells)
        else record.cells
    )
