"""Labels rows that are already in memory: a pandas frame, or any iterable."""

import io
import sys
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from gateway.api.labelled import Names, listed_names
from gateway.api.rows import is_frame, records_of, row_of
from gateway.api.types import to_json
from gateway.config.settings import Settings
from gateway.core.errors import InvalidRequestError
from gateway.data.row import Row, find_name
from gateway.dialects.shared.body_json import parse_json
from gateway.dialects.shared.references import fill_in
from gateway.dialects.shared.requests import Json
from gateway.jobs.batch.asking import RowAsker
from gateway.jobs.batch.columns import ERROR_COLUMNS, AnswerColumns, Failure, error_cells
from gateway.jobs.blank_states import find_blanks
from gateway.jobs.media_columns import MediaColumns
from gateway.jobs.replies import CheckedReply
from gateway.jobs.retrying import Server
from gateway.policy.store import ProfileStore
from gateway.progress import Progress


def request_for(
    fields: Mapping[str, Any], state: Names, profiles: ProfileStore, settings: Settings
) -> tuple[Json, Sequence[str]]:
    """All of a request but the state, and the columns that make that. Profiles give what is left out."""
    request = parse_json(to_json(fields), settings)
    questions = fill_in(request["questions"], profiles.questions, profiles.renamed)
    usual = () if questions is request["questions"] else profiles.state
    return request | {"questions": questions}, listed_names(state) or usual


async def label_rows(
    server: Server,
    rows: Any,
    request: Mapping[str, Any],
    state: Sequence[str],
    media: MediaColumns,
    progress: bool,
) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(rows, pandas.Series):
        rows = rows.to_frame("input" if rows.name is None else rows.name)
        state = [str(rows.columns[0])]
    frame, records = rows if is_frame(rows) else None, records_of(rows)
    # Plain texts are states already.
    columns = state if any(isinstance(record, Mapping) for record in records) else ()
    require_columns(columns, _columns_of(records))

    with Progress("Labelling", len(records), stream=None if progress else io.StringIO()) as observer:
        asker = RowAsker(server, request, columns, observer, media=media)
        added = AnswerColumns(request, (await asker.start())["identity"])

        table: list[list[Any]] = []

        async def keep(done: list[list[Any]]) -> None:
            table.extend(done)

        numbered = [row_of(number, record, columns, media) for number, record in enumerate(records, 1)]
        if numbered:
            media.check("rows", _columns_of(records), numbered)
        for note in () if media else find_blanks(numbered, columns).notes:
            observer.say(note)
        await label_as_cells(asker, added, numbered, keep)
    names = [*added.names, *ERROR_COLUMNS]

    if pandas and frame is not None:
        labelled = frame.rename(columns=moved_aside(frame.columns, names))
        for position, name in enumerate(names):
            labelled[name] = pandas.Series(
                [row[position] for row in table], dtype=None if table else object
            ).array
        return labelled
    inputs = (record if isinstance(record, Mapping) else {"input": record} for record in records)
    return [
        {moved.get(name, name): value for name, value in own.items()} | dict(zip(names, row, strict=True))
        for own, row in zip(inputs, table, strict=True)
        for moved in [moved_aside(own, names)]
    ]


async def label_as_cells(
    asker: RowAsker,
    columns: AnswerColumns,
    rows: Iterable[Row],
    keep: Callable[[list[list[Any]]], Awaitable[None]],
) -> None:
    """`keep` is given the cells of `columns` and of the errors, for some rows at a time and in order."""

    def cells_of(row: Row, result: CheckedReply | Failure) -> list[Any]:
        return [*columns.cells(result), *error_cells(result)]

    async def alone(row: Row) -> list[Any]:
        return cells_of(row, await asker.label(row))

    await asker.label_all(rows, alone, cells_of, keep, lambda item: item.size if isinstance(item, Row) else 0)
    await asker.check_server()


def _columns_of(records: Sequence[Any]) -> Collection[str]:
    return {str(name): None for record in records if isinstance(record, Mapping) for name in record}


def require_columns(wanted: Sequence[str], known: Collection[str], argument: str = "state") -> None:
    """A misspelt column fails at once, and not in every row."""
    try:
        for name in wanted:
            find_name(name, known)
    except LookupError as error:
        raise InvalidRequestError((argument,), str(error)) from None


def moved_aside(inputs: Collection[Any], added: Sequence[str]) -> dict[Any, str]:
    """An input column with the name of an added one gets the prefix that `batch` gives to all."""
    taken, moved = {*inputs, *added}, {}
    for name in added:
        if name in inputs:
            moved[name] = f"input.{name}"
            while moved[name] in taken:
                moved[name] = f"input.{moved[name]}"
    return moved
