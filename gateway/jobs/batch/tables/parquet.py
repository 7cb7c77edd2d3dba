"""The Parquet output. Columns that came from Parquet are copied as they are."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gateway.data import Row, RowFile
from gateway.data.parquet.rows import Parquet
from gateway.jobs.batch.columns import AnswerColumn, OutputColumns, error_cells
from gateway.jobs.batch.tables.output import VERSION, Results
from gateway.strict_json import as_text

_BATCH_ROWS = 1024
_BATCH_CHARACTERS = 4 << 20
_ROW_GROUP_BYTES = 8 << 20


def check(name: str, rows: RowFile, columns: OutputColumns) -> None:
    """Parquet holds whatever the readers give."""


def write(path: Path, rows: RowFile, columns: OutputColumns, results: Results) -> list[str]:
    source = rows.reader if isinstance(rows.reader, Parquet) else None
    inputs = source.schema.types if source else _input_types(rows, columns)
    added = [*map(_answer_type, columns.answers.parts), *[pa.string()] * 4, pa.int64()]
    schema = pa.schema(zip(columns.names, [pa.int64(), pa.int64(), *inputs, *added], strict=True))

    def converted() -> Iterator[list[Any]]:
        for chunk in _chunks(rows):
            yield _arrays([columns.cells(row, next(results), VERSION) for row in chunk], schema.types)

    def copied(source: Parquet) -> Iterator[list[Any]]:
        first = 1
        for batch in source.batches():
            numbers = pa.array(range(first, first + len(batch)), pa.int64())
            first += len(batch)
            cells = [
                [*columns.answers.cells(result), None, *error_cells(result), VERSION]
                for result in islice(results, len(batch))
            ]
            yield [numbers, numbers, *batch.columns, *_arrays(cells, added)]

    batches = (
        pa.RecordBatch.from_arrays(one, schema=schema) for one in (copied(source) if source else converted())
    )
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in _row_groups(batches):
            writer.write_table(group)
    return []


def _answer_type(column: AnswerColumn) -> Any:
    """Replies are checked against their questions, so the values are known to fit."""
    if column.part == "review":
        return pa.bool_()
    if column.part == "probabilities" and column.options:
        return pa.struct([(option, pa.float64()) for option in column.options])
    if column.part == "answer" and column.question.get("type") == "tags":
        return pa.list_(pa.string())
    is_number = column.part == "answer" and column.question.get("type") in ("noul", "score")
    return pa.float64() if is_number or (column.part == "confidence" and column.options) else pa.string()


def _input_types(rows: RowFile, columns: OutputColumns) -> list[Any]:
    """Text, but for a key of JSON whose values all fit one other type."""
    seen: list[set[str]] = [set() for _ in columns.inputs]
    for row in () if rows.is_table else rows:
        for kinds, value in zip(seen, columns.input_cells(row), strict=True):
            if value is not None:
                kinds.add(_kind_of(value))
    fitting = [({"bool"}, pa.bool_()), ({"int", "long"}, pa.int64()), ({"int", "float"}, pa.float64())]
    return [next((kind for fit, kind in fitting if kinds and kinds <= fit), pa.string()) for kinds in seen]


def _kind_of(value: Any) -> str:
    if type(value) is not int:
        return type(value).__name__
    # A long one would lose digits as a float.
    return "int" if abs(value) <= 2**53 else "long" if -(2**63) <= value < 2**63 else "huge"


def _arrays(cells: Sequence[Sequence[Any]], kinds: Sequence[Any]) -> list[Any]:
    arrays = []
    for values, kind in zip(zip(*cells, strict=True), kinds, strict=True):
        convert = {pa.string(): as_text, pa.bool_(): bool}.get(kind)
        arrays.append(
            pa.array([convert(one) if convert and one is not None else one for one in values], kind)
        )
    return arrays


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += row.size
        if len(chunk) == _BATCH_ROWS or size >= _BATCH_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _row_groups(batches: Iterable[Any]) -> Iterator[Any]:
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        size += batch.nbytes
        if size >= _ROW_GROUP_BYTES:
            yield pa.Table.from_batches(group)
            group, size = [], 0
    if group:
        yield pa.Table.from_batches(group)
