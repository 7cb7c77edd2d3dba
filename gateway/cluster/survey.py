"""Reads each file through once, so that what would stop a run does so before it starts, and makes them one table."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from gateway.cluster.input_files import PARQUET, InputFile
from gateway.data import FileError, ReadOptions, RowFile
from gateway.data.errors import NoRowsError
from gateway.data.folder import require_same_columns
from gateway.data.parquet.rows import Parquet, common_schema
from gateway.data.reader import MAX_COLUMNS, reader_for
from gateway.jobs.batch.columns import InputColumns
from gateway.jobs.batch.tables.arrow import input_type, kinds_in
from gateway.jobs.blank_states import Blanks, find_blanks, refuse_all_blank
from gateway.jobs.media_columns import MediaColumns
from gateway.strict_json import encode

_MOST_NOTES = 10


class FileSurvey(NamedTuple):
    file: InputFile
    sha256: str
    format: Literal["Parquet", "a table of text", "JSON"]
    rows: int
    state: Sequence[str]
    notes: list[str]
    blanks: Blanks
    # By column, the kinds of JSON value that it has. None if the rows aren't all objects.
    kinds: dict[str, set[str]] | None
    # These two are of Parquet.
    schema: Any
    unseen: dict[str, str]


class Stretch(NamedTuple):
    """A file, and its place among all the rows."""

    file: InputFile
    sha256: str
    rows_before: int
    rows: int


@dataclass(frozen=True)
class Layout:
    """What the files have in common."""

    reading: ReadOptions
    # None for JSON whose rows aren't all objects.
    schema: Any
    unseen: dict[str, str]

    @property
    def columns(self) -> list[str] | None:
        return None if self.schema is None else list(self.schema.names)


class InputTable(NamedTuple):
    layout: Layout
    stretches: list[Stretch]
    state: Sequence[str]
    notes: list[str]

    @property
    def rows(self) -> int:
        return sum(one.rows for one in self.stretches)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(
            encode([[str(one.file.path), one.sha256] for one in self.stretches])
        ).hexdigest()


def survey(
    file: InputFile, reading: ReadOptions, state: Sequence[str], media: MediaColumns
) -> FileSurvey | None:
    """None for a file with no rows, as Spark writes for an empty partition."""
    with file.opened(reading.encoding) as source, ExitStack() as stack:
        try:
            rows = RowFile(source, reader_for(source, reading, source.limits, stack), source.limits, True)
        except NoRowsError:
            # Even with no rows, Parquet has a footer.
            if not source.size and source.suffix in PARQUET:
                raise
            return None
        state = rows.select(state)
        media.check(rows.name, rows.all_columns, rows)
        blanks = Blanks([], False) if media else find_blanks(rows, state)
        kinds = (
            kinds_in(() if rows.is_table else rows, InputColumns(rows.all_columns)) if rows.tabular else None
        )
        schema = rows.reader.schema if isinstance(rows.reader, Parquet) else None
        return FileSurvey(
            file,
            source.sha256(),
            "Parquet" if schema else "a table of text" if rows.is_table else "JSON",
            rows.count,
            state,
            [*media.notes(rows), *blanks.notes],
            blanks,
            None if kinds is None else dict(zip(rows.all_columns, kinds, strict=True)),
            schema,
            rows.reader.unseen,
        )


def table_of(name: str, surveys: Sequence[FileSurvey], reading: ReadOptions) -> InputTable:
    if not surveys:
        raise FileError(name, "it has no rows.")
    first = surveys[0]
    for one in surveys:
        if one.format != first.format:
            reason = f"it is {one.format}, and {first.file.path} is {first.format}."
            raise FileError(one.file.place.name, f"{reason} Choose one kind with a pattern, such as '*.csv'.")
    refuse_all_blank(name, first.blanks._replace(is_all=all(one.blanks.is_all for one in surveys)))
    unseen = {column: what for one in surveys for column, what in one.unseen.items()}
    before = accumulate((one.rows for one in surveys), initial=0)
    stretches = [
        Stretch(one.file, one.sha256, start, one.rows) for one, start in zip(surveys, before, strict=False)
    ]
    return InputTable(
        Layout(reading, _schema_of(surveys), unseen), stretches, first.state, _notes_of(surveys)
    )


def _schema_of(surveys: Sequence[FileSurvey]) -> Any:
    schema = None
    kinds: dict[str, set[str]] = {}
    for one in surveys:
        if one.format == "Parquet":
            schema = common_schema(schema, one.schema, one.file.place.name)
            continue
        if one.kinds is None:
            return None
        if kinds and one.format != "JSON":
            require_same_columns(kinds, one.kinds, one.file.place.name)
        for column, own in one.kinds.items():
            kinds.setdefault(column, set()).update(own)
        if one.format == "JSON" and len(kinds) > MAX_COLUMNS:
            return None
    return schema or pa.schema((column, input_type(own)) for column, own in kinds.items())


def _notes_of(surveys: Sequence[FileSurvey]) -> list[str]:
    """Each once, with the first file that it is about."""
    files: dict[str, list[InputFile]] = {}
    for one in surveys:
        for note in one.notes:
            files.setdefault(note, []).append(one.file)
    notes = [
        note
        if len(own) == len(surveys)
        else f"{own[0].path}{f' and {len(own) - 1:,} more' * (len(own) > 1)}: {note}"
        for note, own in files.items()
    ]
    more = len(notes) - _MOST_NOTES
    return [*notes[:_MOST_NOTES], *[f"There are {more:,} more such notes."] * (more > 0)]
