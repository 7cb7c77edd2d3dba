"""A sheet, read as its CSV would be."""

import pickle
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice
from typing import IO
from zipfile import BadZipFile

from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import TranslatorError
from openpyxl.utils.cell import get_column_letter
from openpyxl.utils.exceptions import InvalidFileException

from gateway.core.errors import shorten
from gateway.data.errors import FileError
from gateway.data.layout import SAMPLE_LINES, find_header
from gateway.data.records import DelimitedRecord
from gateway.data.row import ReadOptions, Row, listed, matching_names
from gateway.data.source import Source, reopened
from gateway.data.table_rows import Table
from gateway.data.xlsx.workbook import SheetRow, Tab, Workbook

# openpyxl has no error of its own for a damaged file.
_DAMAGE = (
    BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError,
    OverflowError, RuntimeError, OSError, SyntaxError, InvalidFileException, TokenizerError, TranslatorError,
)  # fmt: skip
_NOTES = {
    "hidden row": "Hidden rows are read like the others: {:,}.",
    "hidden col": "Hidden columns are read like the others.",
    "errors": "Cells with an error, such as #N/A, are read as that text: {:,}.",
}
_UNCALCULATED = (
    "holds a formula that was never calculated. Recalculate the workbook in a spreadsheet, and save it."
)


class Sheet(Table):
    """Parsing is slow and rows are read several times, so they are kept in `spool`, a nameless file of our own."""

    def __init__(self, source: Source, options: ReadOptions, spool: IO[bytes]) -> None:
        self._spool = spool
        self._count = self._width = 0
        seen: Counter[str] = Counter()
        # openpyxl warns of what it would drop if it saved the workbook.
        with warnings.catch_warnings(action="ignore"):
            with _explained(source.name):
                workbook = Workbook(source, source.limits)
                tab = _choose(workbook, source.name, options.sheet)
            self._keep(_rows_of(workbook, tab, seen, source.name))
        if not self._count:
            raise FileError(source.name, f"the sheet {tab.name!r} is empty.")

        filled = (record for _, record in self._records(options.header_line or 1) if not record.empty)
        header = find_header(source.name, list(islice(filled, SAMPLE_LINES)), options.header_line)
        for row, _ in islice(self._records(header.first_line - 1), 1):
            if row.uncalculated is not None and row.line < header.first_line:
                raise FileError(source.name, f"the header {_UNCALCULATED}", row.line)
        super().__init__(source.name, header)
        if len(workbook.tabs) > 1:
            self.notes.insert(0, f"The sheet is {tab.name!r}.")
        self.notes += [note.format(seen[what]) for what, note in _NOTES.items() if seen[what]]

    def rows(self) -> Iterator[Row]:
        numbers = count(1)
        for row, record in self._records(self._header.first_line):
            if self._is_data(record):
                yield self._row(next(numbers), row, record)

    def _row(self, number: int, row: SheetRow, record: DelimitedRecord) -> Row:
        if row.uncalculated is not None:
            problem = f"cell {get_column_letter(row.uncalculated + 1)}{row.line} {_UNCALCULATED}"
        elif record.width > len(self.columns):
            problem = f"cell {get_column_letter(record.width)}{row.line} is beyond the header. Give its column a name."
        else:
            typed = {self.columns[at]: cell for at, cell in row.typed.items() if at < len(self.columns)}
            return self._sound_row(number, record, typed)
        return Row(self._name, number, row.line, record.text, problem, record.size)

    def _keep(self, rows: Iterator[SheetRow]) -> None:
        for row in rows:
            self._count += 1
            self._width = max(self._width, max(row.texts) + 1)
            pickle.dump(row, self._spool)
        self._spool.flush()

    def _records(self, first_line: int) -> Iterator[tuple[SheetRow, DelimitedRecord]]:
        file = reopened(self._spool)
        for _ in range(self._count):
            row: SheetRow = pickle.load(file)
            if row.line >= first_line:
                cells = [row.texts.get(column, "") for column in range(self._width)]
                yield row, DelimitedRecord(row.line, ["\t".join(cells)], cells)


def _rows_of(workbook: Workbook, tab: Tab, seen: Counter[str], name: str) -> Iterator[SheetRow]:
    with _explained(name):
        yield from workbook.rows(tab, seen)


def _choose(workbook: Workbook, name: str, wanted: str | None) -> Tab:
    tabs = {tab.name: tab for tab in workbook.tabs}
    if wanted is None:
        filled = workbook.filled_tabs()
        found = [tab.name for tab in filled if not tab.hidden] or [tab.name for tab in filled]
        if not found:
            raise FileError(name, "it is empty.")
        if len(found) > 1:
            raise FileError(name, f"it has several sheets. Name one with --sheet: {listed(found)}.")
    else:
        found = matching_names(wanted, tabs) or [one for at, one in enumerate(tabs, 1) if str(at) == wanted]
        if len(found) != 1:
            raise FileError(name, f"there is no sheet {shorten(wanted)!r}. The sheets are: {listed(tabs)}.")
    return tabs[found[0]]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = shorten(str(error.__cause__ or error).strip().partition("\n")[0], 120)
        raise FileError(
            name, f"the workbook can't be read ({cause}). Save it again from a spreadsheet."
        ) from None
