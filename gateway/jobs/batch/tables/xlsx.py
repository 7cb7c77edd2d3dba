"""The xlsx output. Text is always written as text, so no cell is a formula."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from pyarrow import types
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from gateway.core.errors import shorten
from gateway.data import FileError, Row, RowFile
from gateway.data.parquet.rows import Parquet
from gateway.jobs.batch.columns import OutputColumns
from gateway.jobs.batch.tables.output import VERSION, Results
from gateway.strict_json import as_text

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL = 32_767  # in units of UTF-16

# Excel keeps no more digits of a number.
_DIGITS = 15
_LONGEST_FLOAT = -1.2345678901234567e-100
# Spreadsheets don't agree on the days before it.
_FIRST_DATE = datetime(1900, 3, 1)
# As openpyxl spells the two built-in formats that follow the computer's region.
_REGIONAL_FORMATS = {"mm-dd-yy": 14, "m/d/yy h:mm": 22}
_CUT = " [cut: too long for a cell]"
_INSTEAD = "Write .parquet, .csv or .jsonl instead."

# A value for a cell, and its number format.
Typed = tuple[float | date | time | timedelta, str]


def check(name: str, rows: RowFile, columns: OutputColumns) -> None:
    if rows.count >= MAX_ROWS:
        raise FileError(
            name, f"a sheet holds {MAX_ROWS - 1:,} rows, and there are {rows.count:,}. {_INSTEAD}"
        )
    if (width := len(columns.names)) > MAX_COLUMNS:
        raise FileError(name, f"a sheet holds {MAX_COLUMNS:,} columns, and this needs {width:,}. {_INSTEAD}")
    over = f"over the {MAX_CELL:,} characters that a cell of a workbook holds. {_INSTEAD}"
    if long := next(filter(_too_long, columns.names), None):
        raise FileError(name, f"the name {shorten(long)!r} is {over}")
    for column in columns.answers.parts:
        if column.part == "probabilities" and _too_long(dict.fromkeys(column.options, _LONGEST_FLOAT)):
            raise FileError(name, f"the probabilities of {shorten(column.key)!r} could be {over}")
    for row in rows:
        cells = (
            [("it", row.data)]
            if row.problem
            else zip(columns.inputs.names, columns.inputs.cells(row), strict=True)
        )
        for label, value in cells:
            if _too_long(value):
                raise row.error(f"{shorten(label)} would be {over}")


def write(path: Path, rows: RowFile, columns: OutputColumns, results: Results) -> list[str]:
    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    workbook = Workbook(str(path), options)
    sheet = _Cells(workbook)
    sheet.write_header(columns.names)
    typed_inputs = _typed_inputs(rows)
    for row, result in zip(rows, results, strict=True):
        cells, typed = columns.cells(row, result, VERSION), typed_inputs(row)
        for position, (name, value) in enumerate(zip(columns.names, cells, strict=True)):
            if value is not None:
                sheet.write(row.number, position, value, typed.get(name))
    sheet.add_filter(rows.count, len(columns.names))
    try:
        workbook.close()
    except FileCreateError as error:
        raise error.args[0] from None
    warning = f"Cells that were too long end in{_CUT}: {sheet.cut:,}. The .answers file has them whole."
    return [warning] if sheet.cut else []


class _Cells:
    def __init__(self, workbook: Any) -> None:
        self.cut = 0
        self._sheet = workbook.add_worksheet("Answers")
        self._header = workbook.add_format({"bold": True, "quote_prefix": True})
        # The prefix keeps it text even after someone edits the cell.
        self._text = workbook.add_format({"quote_prefix": True})
        self._format = cache(
            lambda code: workbook.add_format({"num_format": _REGIONAL_FORMATS.get(code, code)})
        )

    def write_header(self, names: list[str]) -> None:
        self._sheet.freeze_panes(1, 0)
        for position, name in enumerate(names):
            # A date in a column that is too narrow shows as ####.
            self._sheet.set_column(position, position, 8 if name in ("row", "line") else 22)
            self._sheet.write_string(0, position, name, self._header)

    def add_filter(self, rows: int, columns: int) -> None:
        self._sheet.autofilter(0, 0, rows, columns - 1)

    def write(self, row: int, column: int, value: Any, typed: Typed | None) -> None:
        if typed:
            write = (
                self._sheet.write_number if isinstance(typed[0], int | float) else self._sheet.write_datetime
            )
            write(row, column, typed[0], self._format(typed[1]))
        elif isinstance(value, bool):
            self._sheet.write_boolean(row, column, value)
        elif isinstance(value, float):
            self._sheet.write_number(row, column, value)
        elif isinstance(value, int) and abs(value) < 10**_DIGITS:
            # Without a format, a long id shows as 1.23457E+11.
            self._sheet.write_number(row, column, value, self._format("0"))
        elif text := as_text(value):
            if _too_long(text):
                self.cut += 1
                kept = text.encode("utf-16-le")[: 2 * (MAX_CELL - len(_CUT))]
                text = kept.decode("utf-16-le", "ignore") + _CUT
            self._sheet.write_string(row, column, text, self._text)


def _typed_inputs(rows: RowFile) -> Callable[[Row], dict[str, Typed]]:
    """The cells that were numbers or dates before they were read as text, by the output's column."""
    schema = rows.reader.schema if isinstance(rows.reader, Parquet) else ()
    kinds = {
        one.name: one.type for one in schema if types.is_temporal(one.type) or types.is_decimal(one.type)
    }

    def typed_inputs(row: Row) -> dict[str, Typed]:
        found: dict[str, Typed | None] = {
            name: cell for name, cell in (row.typed or {}).items() if _fits(cell.value)
        }
        found |= {name: _restored(text, kind) for name, kind in kinds.items() if (text := row.as_typed[name])}
        return {f"input.{name}": typed for name, typed in found.items() if typed}

    return typed_inputs


def _fits(value: Any) -> bool:
    """Otherwise it stays text: a long id keeps all its digits."""
    if isinstance(value, datetime):
        return value >= _FIRST_DATE
    return not isinstance(value, int | float) or abs(value) < 10**_DIGITS


def _restored(text: str, kind: Any) -> Typed | None:
    """None for what a cell can't hold as a number: many digits, a time zone, nanoseconds or a far year."""
    if types.is_decimal(kind):
        fits = len(Decimal(text).as_tuple().digits) <= _DIGITS and kind.scale <= _DIGITS
        return (float(text), f"{0:.{max(kind.scale, 0)}f}") if fits else None
    clock = "hh:mm:ss.000" if "." in text else "hh:mm:ss"
    with suppress(ValueError):
        moment = (time if types.is_time(kind) else datetime).fromisoformat(text)
        if moment.tzinfo or not moment.isoformat().startswith(text):
            return None
        if isinstance(moment, time):
            return moment, clock
        if moment >= _FIRST_DATE:
            return moment, "yyyy-mm-dd" if types.is_date(kind) else f"yyyy-mm-dd {clock}"
    return None


def _too_long(value: Any) -> bool:
    text = as_text(value)
    return len(text) > MAX_CELL // 2 and len(text.encode("utf-16-le")) > 2 * MAX_CELL
