"""Rows from CSV and TSV."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from gateway.files.errors import FileError
from gateway.files.layout import Layout, find_layout
from gateway.files.records import Record, records
from gateway.files.row import ReadOptions, Row
from gateway.files.source import Source

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


class Table:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source = source
        self.layout = find_layout(source, options)
        if self.layout.dialect.delimiter == "\t" and options.quotes is None:
            self.layout = self._settle_quotes(self.layout)
        names = self.layout.names
        self.columns = tuple(name or f"column {index}" for index, name in enumerate(names, 1))
        self._unnamed = [column for column, name in zip(self.columns, names, strict=True) if not name]
        if len(set(self.columns)) < len(self.columns):
            raise FileError(source.name, "a column has no name. Give it one.", self.layout.first_line - 1)

    def rows(self) -> Iterator[Row]:
        numbers = count(1)
        header = list(self.layout.names)
        for record in self._records(self.layout):
            # Files that were joined repeat their header. In one column it could as well be a value.
            if not record.empty and not (len(header) > 1 and record.cells == header):
                yield self._row(next(numbers), record)

    def _records(self, layout: Layout) -> Iterator[Record]:
        return records(self._source.text(), layout.dialect, layout.first_line)

    def _row(self, number: int, record: Record) -> Row:
        name, width = self._source.name, len(self.columns)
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
            data = dict(zip(self.columns, record.cells, strict=False))
            for column in self._unnamed:
                if not data[column].strip():
                    del data[column]
            return Row(name, number, record.line, data)
        return Row(name, number, record.line, record.text, problem)

    def _settle_quotes(self, layout: Layout) -> Layout:
        """Spreadsheets quote TSV as they do CSV, while most programs write quotes as they come."""
        tabs = len(layout.names) - 1
        doubtful = None
        for record in self._records(layout):
            each_line_fits = all(line.count("\t") == tabs for line in record.lines if line.strip())
            if not each_line_fits and not record.broken and len(record.cells) == tabs + 1:
                return layout
            if record.broken and each_line_fits:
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
