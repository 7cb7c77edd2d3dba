"""Labels rows that are already in memory: a pandas frame, or any iterable."""

import io
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from gateway.api.rows import is_frame, records_of, row_of
from gateway.core.errors import InvalidRequestError
from gateway.data.row import Row, find_name
from gateway.jobs.batch.asking import RowAsker
from gateway.jobs.batch.columns import ERROR_COLUMNS, AnswerColumns, error_cells
from gateway.jobs.blank_states import find_blanks
from gateway.jobs.media_columns import MediaColumns
from gateway.jobs.retrying import Server
from gateway.jobs.runner import run_all
from gateway.progress import Progress


async def label_rows(
    server: Server,
    rows: Any,
    request: Mapping[str, Any],
    state: str | Sequence[str] | None,
    media: MediaColumns,
    progress: bool,
) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(rows, pandas.Series):
        rows = rows.to_frame("input" if rows.name is None else rows.name)
        state = str(rows.columns[0])
    frame, records = rows if is_frame(rows) else None, records_of(rows)
    # Plain texts are states already.
    state = state if any(isinstance(record, Mapping) for record in records) else None
    columns = _state_columns(records, [state] if isinstance(state, str) else state or ())

    with Progress("Labelling", len(records), stream=None if progress else io.StringIO()) as observer:
        asker = RowAsker(server, request, columns, observer, media=media)
        added = AnswerColumns(request, (await asker.start())["identity"])

        async def cells_of(row: Row) -> list[Any]:
            result = await asker.label(row)
            return [*added.cells(result), *error_cells(result)]

        numbered = [row_of(number, record, columns, media) for number, record in enumerate(records, 1)]
        if numbered:
            media.check("rows", _columns_of(records), numbered)
        for note in () if media else find_blanks(numbered, columns).notes:
            observer.say(note)
        table = await run_all(numbered, cells_of, lambda: asker.concurrency.limit)
        await asker.check_server()
    names = [*added.names, *ERROR_COLUMNS]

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


def _columns_of(records: Sequence[Any]) -> Collection[str]:
    return {str(name): None for record in records if isinstance(record, Mapping) for name in record}


def _state_columns(records: Sequence[Any], wanted: Sequence[str]) -> Sequence[str]:
    """A misspelt column fails at once, and not in every row."""
    known = _columns_of(records)
    try:
        for name in wanted if records else ():
            find_name(name, known)
    except LookupError as error:
        raise InvalidRequestError(("state",), str(error)) from None
    return wanted


def _moved_aside(inputs: Collection[Any], added: Sequence[str]) -> dict[Any, str]:
    """An input column with the name of an added one gets the prefix that `batch` gives to all."""
    taken, moved = {*inputs, *added}, {}
    for name in added:
        if name in inputs:
            moved[name] = f"input.{name}"
            while moved[name] in taken:
                moved[name] = f"input.{moved[name]}"
    return moved
