"""A workbook's sheets, and their cells as they are shown.

openpyxl finds the sheets. The cells are streamed here, since its own stream doesn't tell a formula that was never
calculated from an empty cell, nor a hidden row from another, and leaves escapes such as `_x000D_` in the text.
"""

import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element

from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import from_ISO8601, to_excel

from gateway.data.errors import FileError
from gateway.data.row import FormattedNumber
from gateway.data.source import Source
from gateway.data.xlsx.archive import MAX_TREE_BYTES, Archive
from gateway.data.xlsx.dates import ISO_DATE
from gateway.data.xlsx.display import show_number, show_text
from gateway.data.xlsx.format_codes import GENERAL

# How these look depends on the computer that opens the file, so they get the form that can't be misread.
_REGIONAL_FORMATS = {
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 55), 57, 58, *range(71, 75), 81), ISO_DATE),
    **dict.fromkeys((*range(32, 36), 55, 56, 75, 76), "hh:mm:ss"),
    **dict.fromkeys((22, 77), f"{ISO_DATE} hh:mm"),
}
# openpyxl has these two wrong.
_CORRECTED_FORMATS = {44: r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)', 47: "mm:ss.0"}
_FORMATS = BUILTIN_FORMATS | _CORRECTED_FORMATS | _REGIONAL_FORMATS
# Such a cell shows the computer's long date, whatever code follows.
_REGIONAL_LONG_DATE = ("[$-f800]", "[$-x-sysdate]")
_LONG_DATE = "dddd, mmmm d, yyyy"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_TRUE = ("1", "true")


class Tab(NamedTuple):
    name: str
    part: str
    hidden: bool


@dataclass
class SheetRow:
    line: int
    # By column, from 0.
    texts: dict[int, str] = field(default_factory=dict)
    numbers: dict[int, FormattedNumber] = field(default_factory=dict)
    uncalculated: int | None = None  # the first such column


class Workbook:
    def __init__(self, source: Source) -> None:
        self._archive = Archive(source.binary(), source.name)
        reader = ExcelReader(source.binary(), read_only=True, keep_links=False)
        reader.archive = self._archive
        with warnings.catch_warnings(action="ignore"):
            reader.read_manifest()
            reader.read_workbook()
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
        self.epoch: datetime = reader.wb.epoch
        links = get_dependents(self._archive, get_rels_path(reader.parser.workbook_part_name))
        parts = {link.Type.rpartition("/")[2]: link.target for link in links}
        self._formats = self._read_formats(parts["styles"]) if "styles" in parts else {}
        shared = self._archive.elements(parts["sharedStrings"], ["si"]) if "sharedStrings" in parts else ()
        self._strings = list(map(_text_of, shared))
        # Libraries that can't calculate store 0 for each formula, and ask for it to be done on opening.
        settings = self._archive.elements(reader.parser.workbook_part_name, ["calcPr"])
        self._awaits_calculation = any(element.get("fullCalcOnLoad") in _TRUE for element in settings)

    def filled_tabs(self) -> list[Tab]:
        parts = {tab.part: tab for tab in self.tabs}
        filled = {part for part, tab in parts.items() if next(self.rows(tab, Counter()), None)}
        return [tab for tab in self.tabs if tab.part in filled]

    def rows(self, tab: Tab, seen: Counter[str]) -> Iterator[SheetRow]:
        """Those that hold something. `seen` counts what a user may not expect to be read as it is."""
        line = 0
        for element in self._archive.elements(tab.part, ["row", "col", "mergeCell"]):
            hidden = element.get("hidden") in _TRUE
            if element.tag == "row":
                line = int(float(element.get("r", line + 1)))
                row = self._row(line, element, seen)
                if row.texts:
                    seen["hidden rows"] += hidden
                    yield row
            elif element.tag == "col":
                seen["hidden columns"] += hidden
            else:
                _, top, _, bottom = range_boundaries(element.get("ref", "A1"))
                seen["merged rows"] += top != bottom

    def _row(self, line: int, element: Element, seen: Counter[str]) -> SheetRow:
        row, column, size = SheetRow(line), -1, 0
        for cell in element.findall("c"):
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) - 1 if letters else column + 1
            kind, stored = cell.get("t", "n"), cell.findtext("v")
            code = self._formats.get(cell.get("s", "0"), GENERAL)
            if (formula := cell.findtext("f")) is not None and not self._is_calculated(kind, stored):
                text = f"={formula}"
                row.uncalculated = column if row.uncalculated is None else row.uncalculated
            elif kind == "inlineStr":
                text = show_text("".join(map(_text_of, cell.findall("is"))), code)
            elif not stored:
                continue
            elif kind in ("s", "str"):
                text = show_text(self._strings[int(stored)] if kind == "s" else _unescaped(stored), code)
            elif kind == "b":
                text = "TRUE" if stored in _TRUE else "FALSE"
            elif kind == "e" or (kind == "n" and not math.isfinite(float(stored))):
                text = stored
                seen["errors"] += 1
            elif kind == "d" and code == GENERAL:
                text = stored
            else:
                stored = str(to_excel(from_ISO8601(stored), self.epoch)) if kind == "d" else stored
                text = show_number(stored, code, self.epoch)
                row.numbers[column] = FormattedNumber(stored, code)
            if text:
                row.texts[column] = text
            # Every cell may repeat one long text.
            if (size := size + len(text)) > MAX_TREE_BYTES:
                raise self._archive.item_too_large(f"row {line}")
        return row

    def _is_calculated(self, kind: str, stored: str | None) -> bool:
        if not stored:
            return kind == "inlineStr" or (kind == "str" and stored is not None)
        return not (self._awaits_calculation and stored == "0")

    def _read_formats(self, part: str) -> dict[str, str]:
        """Each cell style's format code, by the style's number."""
        codes, used = dict(_FORMATS), []
        for element in self._archive.elements(part, ["numFmts", "cellXfs"]):
            for child in element:
                number = int(child.get("numFmtId", 0))
                if child.tag == "numFmt":
                    code = child.get("formatCode", GENERAL)
                    codes[number] = _LONG_DATE if code.lower().startswith(_REGIONAL_LONG_DATE) else code
                else:
                    used.append(number)
        return {str(style): codes.get(number, GENERAL) for style, number in enumerate(used)}


def _text_of(item: Element) -> str:
    """Plain or in runs, and without its phonetic guide."""
    runs = (child.text if child.tag == "t" else child.findtext("t") for child in item if child.tag != "rPh")
    return _unescaped("".join(filter(None, runs)))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    # Each escape is a unit of UTF-16, so a character may take two.
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
