"""Rows from CSV and TSV."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from gateway.files.errors import FileError
from gateway.files.layout import Layout, find_layout
from gateway.files.records import TOO_LONG, Record, records
from gateway.files.row import ReadOptions, Row, distinct_names, listed
from gateway.files.source import Source

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?")
_DIGIT = re.compile(r"\d")


class Table:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source = source
        self.layout = find_layout(source, options)
        if self.layout.dialect.delimiter == "\t" and options.quotes is None:
            self.layout = self._settle_quotes(self.layout)
        names = self.layout.names
        given = [name or f"column {index}" for index, name in enumerate(names, 1)]
        self.columns = distinct_names(given)
        self._unnamed = [column for column, name in zip(self.columns, names, strict=True) if not name]
        self.notes = list(self.layout.notes)
        if repeated := {
            name: None for name, column in zip(given, self.columns, strict=True) if name != column
        }:
            self.notes.append(f"The header repeats {listed(repeated)}, so those columns are numbered.")

    def rows(self) -> Iterator[Row]:
        numbers = count(1)
        header = list(self.layout.names)
        for record in self._records(self.layout):
            cells = list(map(_plain, record.cells)) if len(record.lines) > 1 else record.cells
            # Files that were joined repeat their header. In one column it could as well be a value.
            if not record.empty and not (len(header) > 1 and cells == header):
                yield self._row(next(numbers), record, cells)

    def _records(self, layout: Layout) -> Iterator[Record]:
        return records(self._source.text(as_typed=True), layout.dialect, layout.first_line)

    def _row(self, number: int, record: Record, cells: list[str]) -> Row:
        name, width, size = self._source.name, len(self.columns), sum(map(len, record.lines))
        if (
            record.too_long
            and self.layout.dialect.quotes
            and (len(record.lines) > 1 or record.lines[0].count('"') % 2)
        ):
            # It was given up inside quotes, so nothing tells where the next row starts.
            raise FileError(name, f"{TOO_LONG} Shorten it, or close the quote that opens it.", record.line)
        if record.broken and len(record.lines) > 1:
            # Nothing tells how many rows it has swallowed, so this is more than one bad row.
            reason = (
                'a quote opens in this row and is not closed properly. Write a quote inside quotes as "".'
            )
            raise FileError(
                name, f"{reason} If quotes are ordinary text here, pass --quotes no.", record.line
            )
        if record.too_long:
            problem = TOO_LONG
        elif record.broken:
            problem = 'its quotes don\'t pair up. Write a quote inside quotes as "".'
        elif len(record.cells) < width:
            problem = f"it has {len(record.cells)} of the header's {width} columns."
        elif record.width > width:
            problem = (
                f"it has {record.width} cells for {width} columns. A cell with the delimiter needs quotes."
            )
        else:
            own = None if cells == record.cells else self._by_column(record.cells)
            return Row(name, number, record.line, self._by_column(cells), None, size, own)
        return Row(name, number, record.line, record.text, problem, size)

    def _by_column(self, cells: list[str]) -> dict[str, str]:
        data = dict(zip(self.columns, cells, strict=False))
        for column in self._unnamed:
            if not data[column].strip():
                del data[column]
        return data

    def _settle_quotes(self, layout: Layout) -> Layout:
        """Spreadsheets quote TSV as they do CSV, while most programs write quotes as they come."""
        tabs = len(layout.names) - 1
        doubtful = None
        for record in self._records(layout):
            each_line_fits = all(line.count("\t") == tabs for line in record.lines if line.strip())
            if not each_line_fits and not record.broken and len(record.cells) == tabs + 1:
                return layout
            if record.broken and each_line_fits and not (record.too_long and len(record.lines) == 1):
                note = f"Quotes are read as ordinary text, since those on line {record.line} don't pair up."
                return replace(
                    layout, dialect=replace(layout.dialect, quotes=False), notes=(*layout.notes, note)
                )
            if tabs and len(record.lines) > 1 and each_line_fits:
                doubtful = doubtful or record
        if doubtful:
            reason = (
                f"these {len(doubtful.lines)} lines could be one row with a quoted cell, or a row each. "
                "Pass --quotes yes or --quotes no."
            )
            raise FileError(self._source.name, reason, doubtful.line)
        return layout


def _plain(cell: str) -> str:
    return _LINE_END.sub("\n", cell)


def doubts(first: Row, second: Row, last: Row) -> list[str]:
    """Rows that may not be data. They are kept, since a real row can look the same."""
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
