"""The batches that data engines hand to a function: Arrow tables, pandas frames and dicts of arrays."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy
import pyarrow as pa

from gateway.api.labelling import moved_aside, require_columns
from gateway.api.rows import is_frame, records_of, row_of
from gateway.core.errors import InvalidRequestError, cause_of, shorten
from gateway.data import Row
from gateway.data.parquet.values import json_values
from gateway.data.row import matching_names
from gateway.jobs.media_columns import MediaColumns

_BAD_VALUE = (pa.ArrowException, ValueError, OverflowError)


class _Unreadable(NamedTuple):
    reason: str


def rows_in(batch: Any, state: Sequence[str], media: MediaColumns) -> list[Row]:
    """Only the columns that the model sees are converted."""
    columns = _columns_of(batch)
    if not (length := len(next(iter(columns.values()), ()))):
        return []
    require_columns(state, columns)
    for kind, names in media.by_kind.items():
        require_columns(names, columns, f"{kind}_column")
    seen = [name for name in columns if not state or matching_names(name, [*state, *media.names])]
    values = {name: _values(name, columns[name], media.has(name)) for name in seen}
    rows = []
    for number in range(1, length + 1):
        record = {name: own[number - 1] for name, own in values.items()}
        problem = next((one.reason for one in record.values() if isinstance(one, _Unreadable)), None)
        rows.append(
            Row("rows", number, 0, None, problem) if problem else row_of(number, record, state, media)
        )
    return rows


def with_columns(batch: Any, added: Any) -> Any:
    """A new batch of the same kind, with the columns of an Arrow table after its own."""
    moved, pairs = (
        moved_aside(_columns_of(batch), added.column_names),
        zip(added.schema, added.columns, strict=True),
    )
    if is_frame(batch):
        batch = batch.rename(columns=moved)
        for field, column in pairs:
            # With pandas' own types, a column with only nulls would lose its type.
            batch[field.name] = sys.modules["pandas"].arrays.ArrowExtensionArray(column)
        return batch
    if isinstance(batch, Mapping):
        own = {moved.get(name, name): values for name, values in batch.items()}
        return own | {field.name: _as_numpy(column) for field, column in pairs}
    if moved:
        batch = batch.rename_columns(moved)
    for field, column in pairs:
        batch = batch.append_column(field, column if isinstance(batch, pa.Table) else column.combine_chunks())
    return batch


def _columns_of(batch: Any) -> dict[str, Any]:
    if isinstance(batch, pa.Table | pa.RecordBatch):
        pairs = list(zip(batch.column_names, batch.columns, strict=True))
    elif is_frame(batch) or isinstance(batch, Mapping):
        pairs = [(str(name), values) for name, values in batch.items()]
    else:
        raise InvalidRequestError(("batch",), "give an Arrow table, a pandas frame or a dict of arrays.")
    if len(columns := dict(pairs)) < len(pairs):
        raise InvalidRequestError(("batch",), "two columns have one name. Rename one.")
    lengths = {
        None if isinstance(one, str | bytes | Mapping) or not hasattr(one, "__len__") else len(one)
        for one in columns.values()
    }
    if None in lengths or len(lengths) > 1:
        raise InvalidRequestError(("batch",), "each column must be an array with one value for each row.")
    return columns


def _values(name: str, column: Any, is_media: bool) -> list[Any]:
    if hasattr(column, "to_frame"):
        if not hasattr(column.dtype, "pyarrow_dtype"):
            return [_plain(record[name], is_media) for record in records_of(column.to_frame(name))]
        column = pa.array(column)
    if isinstance(column, numpy.ndarray) and column.ndim == 1 and column.dtype.kind in "fMm":
        # numpy's own `tolist` would give a moment as a count of nanoseconds, and 0.1 as 0.10000000149.
        column = pa.array(column)
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        return [_plain(value, is_media) for value in column]
    if is_media:
        return list(column.to_pylist())
    arrays = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    return [value for array in arrays for value in _json_values(name, array)]


def _plain(value: Any, is_media: bool) -> Any:
    """Some writers store text as plain bytes."""
    if not isinstance(value, bytes) or is_media:
        return value
    try:
        return value.decode()
    except UnicodeDecodeError:
        return _Unreadable("it has bytes that aren't UTF-8 text.")


def _json_values(name: str, array: Any) -> list[Any]:
    try:
        return json_values(array)
    except _BAD_VALUE as error:
        if len(array) == 1:
            return [_Unreadable(f"{shorten(name)!r} can't be read ({cause_of(error)}).")]
    # In halves, until the bad values stand alone.
    half = len(array) // 2
    return _json_values(name, array[:half]) + _json_values(name, array[half:]) if half else []


def _as_numpy(column: Any) -> Any:
    if pa.types.is_floating(column.type):
        return column.to_numpy()
    return numpy.fromiter(column.to_pylist(), object, len(column))
