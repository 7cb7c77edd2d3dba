"""Cuts a file into parts, and labels one. The same file is always cut in the same places."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gateway.api.worker import Worker
from gateway.cluster.output_folder import VERSION, Span
from gateway.cluster.survey import Layout, Stretch
from gateway.data import FileError, Row
from gateway.data.parquet.rows import Parquet
from gateway.data.reader import reader_for
from gateway.jobs.batch.columns import ERROR_COLUMNS, InputColumns
from gateway.jobs.batch.tables.arrow import arrays_of
from gateway.jobs.runner import chunks

# Changing this moves the cuts, and so needs a new version of the output.
_PART_CHARACTERS = 8 << 20


class Part(NamedTuple):
    rows: list[Row]
    # The columns of the output that come before the answers.
    inputs: Any

    @property
    def span(self) -> Span:
        return Span(self.rows[0].number, self.rows[-1].number)


def parts_of(stretch: Stretch, layout: Layout, part_rows: int, done: Collection[Span]) -> Iterator[Part]:
    """Those that aren't `done`. Their rows are numbered through all the files."""
    inputs = InputColumns(layout.columns)
    kinds = [pa.string()] if layout.schema is None else layout.schema.types
    with stretch.file.opened(layout.reading.encoding) as source, ExitStack() as stack:
        if source.sha256() != stretch.sha256:
            raise FileError(source.name, "it changed during the run, or differs from node to node.")
        reader, take = reader_for(source, layout.reading, source.limits, stack), None
        if isinstance(reader, Parquet):
            reader.widen(layout.schema, layout.unseen)
            take = _taking(reader)
        before = stretch.rows_before
        for rows in chunks(reader.rows(), lambda row: row.size, part_rows, _PART_CHARACTERS):
            copied = take and take(len(rows))
            if Span(before + rows[0].number, before + rows[-1].number) in done:
                continue
            source.check_unchanged()
            rows = [replace(row, number=before + row.number) for row in rows]
            places = [(row.number, str(stretch.file.path), row.line) for row in rows]
            arrays = [
                *arrays_of(places, [pa.int64(), pa.string(), pa.int64()]),
                *(copied.columns if copied else arrays_of(list(map(inputs.cells, rows)), kinds)),
            ]
            yield Part(rows, pa.table(arrays, ["row", "file", "line", *inputs.names]))


def _taking(reader: Parquet) -> Callable[[int], Any]:
    """Gives the next so many rows as they are stored."""
    batches, held = reader.batches(), reader.schema.empty_table()

    def take(count: int) -> Any:
        nonlocal held
        while len(held) < count:
            held = pa.concat_tables([held, pa.table(next(batches))])
        taken, held = held[:count], held[count:]
        return taken

    return take


def labelled(part: Part, worker: Worker, earlier: Any) -> Any:
    """The part's table. With an `earlier` one, only the rows that failed there are asked."""
    answers = worker.label(part.rows) if earlier is None else _retried(part, worker, earlier)
    unread, version = arrays_of(
        [(row.data if row.problem else None, VERSION) for row in part.rows], [pa.string(), pa.int64()]
    )
    answered = answers.drop_columns(list(ERROR_COLUMNS))
    columns = [
        *part.inputs.columns,
        *answered.columns,
        unread,
        *answers.select(ERROR_COLUMNS).columns,
        version,
    ]
    names = [*part.inputs.column_names, *answered.column_names, "unread", *ERROR_COLUMNS, "version"]
    return pa.table(columns, names)


def _retried(part: Part, worker: Worker, earlier: Any) -> Any:
    failed = pc.indices_nonzero(earlier["error"].is_valid()).to_pylist()
    again = worker.label([part.rows[at] for at in failed])
    places = dict(zip(failed, range(len(earlier), len(earlier) + len(failed)), strict=True))
    both = pa.concat_tables([earlier.select(again.column_names).cast(again.schema), again])
    return both.take([places.get(at, at) for at in range(len(earlier))])
