"""Labels rows that are already in memory: a pandas frame, or any iterable."""

import io
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from gateway import strict_json
from gateway.api.rows import is_frame, records_of, row_json
from gateway.client.server import Server
from gateway.core.errors import InvalidRequestError
from gateway.data.row import Row, find_name
from gateway.jobs.batch.columns import ERROR_COLUMNS, AnswerColumns, error_cells
from gateway.jobs.batch.formats import Record
from gateway.jobs.batch.labeller import Labeller, is_cascade
from gateway.jobs.batch.pipeline import in_order
from gateway.progress import Progress


async def label_rows(
    server: Server, rows: Any, request: Mapping[str, Any], state: str | Sequence[str] | None, progress: bool
) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(rows, pandas.Series):
        rows = rows.to_frame("input" if rows.name is None else rows.name)
        state = str(rows.columns[0])
    frame, records = rows if is_frame(rows) else None, records_of(rows)
    # Plain texts are states already.
    state = state if any(isinstance(record, Mapping) for record in records) else None
    columns = _state_columns(records, [state] if isinstance(state, str) else state or ())

    cells: dict[int, list[Any]] = {}
    with Progress("Labelling", len(records), stream=None if progress else io.StringIO()) as observer:
        labeller = Labeller(server, request, columns, observer)
        added = AnswerColumns(request, is_cascade(await labeller.start()))

        async def answer(row: Row) -> Record:
            result = await labeller.label(row)
            cells[row.number] = [*added.cells(result), *error_cells(result)]
            return Record(b"", None)

        numbered = (_row(number, record, columns) for number, record in enumerate(records, 1))
        await in_order(numbered, answer, lambda _: labeller.check_server(), labeller.concurrency)
    names = [*added.names, *ERROR_COLUMNS]
    table = [cells[number] for number in range(1, len(records) + 1)]

    if pandas and frame is not None:
        labelled = frame.rename(columns=_moved_aside(frame.columns, names))
        for position, name in enumerate(names):
            labelled[name] = pandas.Series(
                [row[position] for row in table], dtype=None if table else object
            ).array
        return labelled
    inputs = (record if isinstance(record, Mapping) else {"input": record} for record in records)
    return [
        {moved.get(name, name): value for name, value in own.items()} | dict(zip(names, row, strict=True))
        for own, row in zip(inputs, table, strict=True)
        for moved in [_moved_aside(own, names)]
    ]


def _state_columns(records: Sequence[Any], wanted: Sequence[str]) -> Sequence[str]:
    """A misspelt column fails at once, and not in every row."""
    known = {str(name): None for record in records if isinstance(record, Mapping) for name in record}
    try:
        for name in wanted if records else ():
            find_name(name, known)
    except LookupError as error:
        raise InvalidRequestError(("state",), str(error)) from None
    return wanted


def _row(number: int, record: Any, columns: Sequence[str]) -> Row:
    try:
        return Row("rows", number, 0, strict_json.parse(row_json(record, columns)))
    except (InvalidRequestError, strict_json.JsonError) as error:
        return Row("rows", number, 0, None, error.reason)


def _moved_aside(inputs: Collection[Any], added: Sequence[str]) -> dict[Any, str]:
    """An input column with the name of an added one gets the prefix that `batch` gives to all."""
    taken, moved = {*inputs, *added}, {}
    for name in added:
        if name in inputs:
            moved[name] = f"input.{name}"
            while moved[name] in taken:
                moved[name] = f"input.{moved[name]}"
    return moved
