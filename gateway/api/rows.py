"""Rows that are already in memory: a pandas frame, or any iterable."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gateway import strict_json
from gateway.api.types import to_json
from gateway.core.errors import InvalidRequestError
from gateway.data.class_labels import about_class_names, class_names, named
from gateway.data.row import Row, RowReader, matching_names
from gateway.jobs.media_columns import MediaColumns, as_cell


class MemoryRows(RowReader):
    """Reads them exactly as the same rows of JSON Lines would be read. A row's line is its number."""

    is_table = False

    def __init__(self, rows: Any, columns: Sequence[str], media: MediaColumns | None = None) -> None:
        super().__init__()
        self.class_names = _class_names_of(rows)
        self.notes += about_class_names(self.class_names)
        numbered = enumerate(records_of(rows), 1)
        self._rows = [
            replace(row_of(number, record, columns, media), line=number) for number, record in numbered
        ]

    def rows(self) -> Iterator[Row]:
        return iter(self._rows)


def row_of(number: int, record: Any, columns: Sequence[str], media: MediaColumns | None = None) -> Row:
    if media and isinstance(record, Mapping):
        record = {name: as_cell(value) if media.has(str(name)) else value for name, value in record.items()}
        columns = columns and [*columns, *media.names]
    try:
        data = _row_json(record, columns)
        return Row("rows", number, 0, strict_json.parse(data), size=len(data))
    except (InvalidRequestError, strict_json.JsonError) as error:
        return Row("rows", number, 0, None, error.reason)


def is_frame(rows: Any) -> bool:
    # pandas is never imported here: whoever has a frame has imported it.
    return "pandas" in sys.modules and isinstance(rows, sys.modules["pandas"].DataFrame)


def records_of(rows: Any) -> list[Any]:
    if is_frame(rows):
        names = list(map(str, rows.columns))
        if len(set(names)) < len(names):
            raise InvalidRequestError(("rows",), "two columns have one name. Rename one.")
        values = rows.astype(object).where(rows.notna(), None)
        return [dict(zip(names, row, strict=True)) for row in values.itertuples(index=False, name=None)]
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InvalidRequestError(("rows",), "give a pandas frame, or an iterable of dicts or texts.")
    if not (classes := _class_names_of(rows)):
        return list(rows)
    try:
        return [
            {name: named(value, classes[name]) if name in classes else value for name, value in row.items()}
            for row in rows
        ]
    except ValueError as error:
        raise InvalidRequestError(("rows",), f"{error}.") from None


def _class_names_of(rows: Any) -> dict[str, list[str]]:
    """Of a Hugging Face data set, whose library is never imported here either."""
    features = None if is_frame(rows) else getattr(getattr(rows, "features", None), "to_dict", None)
    return class_names(features()) if features else {}


def _row_json(record: Any, columns: Sequence[str]) -> bytes:
    """Only `columns` need a JSON form, if any are named. In a table, NaN is an empty cell."""
    if isinstance(record, Mapping):
        record = {
            str(name): None if isinstance(value, float) and math.isnan(value) else value
            for name, value in record.items()
            if not columns or matching_names(str(name), columns)
        }
    return to_json(record)
