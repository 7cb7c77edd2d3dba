"""A workbook's sheets and their rows, streamed by openpyxl."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import from_excel

from gateway.data.errors import FileError
from gateway.data.limits import Limits
from gateway.data.row import TypedCell
from gateway.data.source import Source
from gateway.data.xlsx.cells import text_of

# The built-in formats of dates and times in East Asia and Thailand, which openpyxl takes for plain numbers.
_REGIONAL_DATES = frozenset([*range(27, 37), *range(50, 59), *range(71, 82)])
# What openpyxl's stream passes over.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_HIDDEN = re.compile(rb'[<:](row|col) [^<>]*?hidden="(?:1|true)"')
_AWAITS_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')
_CHUNK = 1 << 20
_EMPTY_CELL_BYTES = 8


class Tab(NamedTuple):
    name: str
    part: str
    hidden: bool


@dataclass
class SheetRow:
    line: int
    # By column, from 0.
    texts: dict[int, str] = field(default_factory=dict)
    typed: dict[int, TypedCell] = field(default_factory=dict)
    uncalculated: int | None = None  # the first such column


class Workbook:
    def __init__(self, source: Source, limits: Limits) -> None:
        self._source, self._limits = source, limits
        self._archive = ZipFile(source.binary())
        # ZipFile gives no more of a part than its declared size, unless it is compressed as no workbook is.
        if any(part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for part in self._archive.infolist()):
            raise ValueError("it is not compressed as a workbook is")
        self._check_size(sum(part.file_size for part in self._archive.infolist()))
        self._reader = reader = self._load(results=False)
        self.tabs = [
            Tab(sheet.name, link.target, sheet.state != "visible")
            for sheet, link in reader.parser.find_sheets()
            if link.Type.endswith("/worksheet")
        ]
        if not self.tabs:
            reason = (
                "it has no sheet of cells, or is in Strict Open XML. Save it as an Excel Workbook (.xlsx)."
            )
            raise FileError(source.name, reason)
        # Libraries that can't calculate store 0 for each formula, and ask for it to be done on opening.
        self._awaits_calculation = _AWAITS_CALCULATION.search(
            self._archive.read(reader.parser.workbook_part_name)
        )

    def filled_tabs(self) -> list[Tab]:
        return [tab for tab in self.tabs if next(self._own_rows(tab, Counter()), None)]

    def rows(self, tab: Tab, seen: Counter[str]) -> Iterator[SheetRow]:
        """Those that hold something. `seen` counts what a user may not expect to be read as it is."""
        # By its first line, each merged cell's column and last line.
        merged: dict[int, list[tuple[int, int]]] = {}
        for xml in self._pieces(tab.part):
            seen.update(f"hidden {kind.decode()}" for kind in _HIDDEN.findall(xml))
            for letters, top, bottom in _MERGED.findall(xml):
                column = column_index_from_string(letters.decode()) - 1
                merged.setdefault(int(top), []).append((column, int(bottom)))
        above: dict[int, tuple[int, SheetRow]] = {}
        characters = width = 0
        for count, row in enumerate(self._own_rows(tab, seen), 1):
            # A label that is merged over several rows is the label of each.
            above = {column: span for column, span in above.items() if span[0] >= row.line}
            for column, (_, first) in above.items():
                row.texts[column] = first.texts[column]
                if column in first.typed:
                    row.typed[column] = first.typed[column]
            above |= {column: (last, row) for column, last in merged.get(row.line, ()) if column in row.texts}
            # A small file can use one long text in every cell, or span a great many empty ones.
            if (size := sum(map(len, row.texts.values()))) > self._limits.row_characters:
                raise self._limits.row_too_long(self._source.name, row.line)
            characters, width = characters + size, max(width, max(row.texts) + 1)
            self._check_size(characters + count * width * _EMPTY_CELL_BYTES)
            yield row

    def _own_rows(self, tab: Tab, seen: Counter[str]) -> Iterator[SheetRow]:
        results: Iterator[tuple[int, Any]] | None = None
        for line, cells in _lines(self._reader, tab):
            row, saved = SheetRow(line), None
            for column, cell in enumerate(cells):
                if cell.value is None:
                    continue
                if cell.data_type == "f":
                    # openpyxl gives a formula or its result, and only the two together show that it has none.
                    results = results or _lines(self._results, tab)
                    saved = saved or next(found for at, found in results if at == line)
                    if not self._is_calculated(saved[column]):
                        row.texts[column] = cell.value if isinstance(cell.value, str) else "="
                        row.uncalculated = column if row.uncalculated is None else row.uncalculated
                        continue
                    cell = saved[column]
                seen["errors"] += cell.data_type == "e"
                self._add(row, column, cell)
            if row.texts:
                yield row

    def _add(self, row: SheetRow, column: int, cell: Any) -> None:
        value, code = cell.value, cell.number_format
        if type(value) in (int, float) and cell.style_array.numFmtId in _REGIONAL_DATES and code == "General":
            value, code = (
                from_excel(value, self._reader.wb.epoch),
                "yyyy-mm-dd" if value % 1 == 0 else "yyyy-mm-dd hh:mm",
            )
        if value is not None and (text := text_of(value, code)):
            row.texts[column] = text
            if not isinstance(value, str | bool):
                row.typed[column] = TypedCell(value, code)

    def _is_calculated(self, result: Any) -> bool:
        if result.value is None:
            return bool(result.data_type == "str")
        return not (self._awaits_calculation and result.data_type == "n" and result.value == 0)

    @cached_property
    def _results(self) -> ExcelReader:
        return self._load(results=True)

    def _load(self, results: bool) -> ExcelReader:
        """As `load_workbook` does, which would not tell where each sheet's XML is."""
        reader = ExcelReader(self._source.binary(), read_only=True, data_only=results, keep_links=False)
        reader.read()
        return reader

    def _pieces(self, part: str) -> Iterator[bytes]:
        """Each ends with a tag."""
        with self._archive.open(part) as file:
            rest = b""
            while chunk := file.read(_CHUNK):
                whole, end, rest = (rest[-_CHUNK:] + chunk).rpartition(b">")
                yield whole + end

    def _check_size(self, size: int) -> None:
        if size > (limit := self._limits.workbook_bytes):
            reason = f"it inflates past the limit of {limit >> 20:,} MiB. Save the sheet as CSV."
            raise FileError(self._source.name, reason)


def _lines(reader: ExcelReader, tab: Tab) -> Iterator[tuple[int, Any]]:
    sheet: Any = reader.wb[tab.name]
    # Many writers declare a wrong size, and openpyxl would cut the sheet to it.
    sheet.reset_dimensions()
    return enumerate(sheet.iter_rows(), 1)
