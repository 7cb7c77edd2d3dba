"""The Parquet output. Columns that came from Parquet are copied as they are."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gateway.data import RowFile
from gateway.data.parquet.rows import Parquet
from gateway.jobs.batch.columns import OutputColumns, error_cells
from gateway.jobs.batch.tables.arrow import answer_types, arrays_of, input_type, kinds_in
from gateway.jobs.batch.tables.output import VERSION, Results
from gateway.jobs.runner import chunks

_BATCH_ROWS = 1024
_BATCH_CHARACTERS = 4 << 20
_ROW_GROUP_BYTES = 8 << 20


def check(name: str, rows: RowFile, columns: OutputColumns) -> None:
    """Parquet holds whatever the readers give."""


def write(path: Path, rows: RowFile, columns: OutputColumns, results: Results) -> list[str]:
    source = rows.reader if isinstance(rows.reader, Parquet) else None
    kinds = kinds_in(() if rows.is_table else rows, columns.inputs)
    inputs = source.schema.types if source else map(input_type, kinds)
    added = [*answer_types(columns.answers), *[pa.string()] * 3, pa.int64()]
    schema = pa.schema(zip(columns.names, [pa.int64(), pa.int64(), *inputs, *added], strict=True))

    def converted() -> Iterator[list[Any]]:
        for chunk in chunks(rows, lambda row: row.size, _BATCH_ROWS, _BATCH_CHARACTERS):
            yield arrays_of([columns.cells(row, next(results), VERSION) for row in chunk], schema.types)

    def copied(source: Parquet) -> Iterator[list[Any]]:
        first = 1
        for batch in source.batches():
            numbers = pa.array(range(first, first + len(batch)), pa.int64())
            first += len(batch)
            cells = [
                [*columns.answers.cells(result), None, *error_cells(result), VERSION]
                for result in islice(results, len(batch))
            ]
            yield [numbers, numbers, *batch.columns, *arrays_of(cells, added)]

    batches = (
        pa.RecordBatch.from_arrays(one, schema=schema) for one in (copied(source) if source else converted())
    )
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in _row_groups(batches):
            writer.write_table(group)
    return []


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
