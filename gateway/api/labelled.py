"""The labelled rows that Python's `fit` and `evaluate` take: a file, a frame or an iterable, all read alike."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from gateway import strict_json
from gateway.api.rows import MemoryRows
from gateway.api.types import Questions, to_json
from gateway.core.errors import ConfigurationError
from gateway.data import ReadOptions, Rows, open_rows
from gateway.data.limits import LABELLED
from gateway.jobs.evaluation.examples import Columns, Defaults, Labelled, read_examples
from gateway.jobs.media_columns import MediaColumns

Names = str | Sequence[str] | None


def read_labelled(
    rows: Any,
    questions: Questions | None,
    label: Names | Mapping[str, str],
    columns: Columns,
    sheet: str | None,
    defaults: Defaults,
    tags: Sequence[str] = (),
) -> Labelled:
    """`columns` says all but the questions and the labels."""
    if columns.unlabelled and (label or tags):
        raise ConfigurationError("A teacher takes the place of `label` and `tags`. Leave out one of them.")
    names = list(label.values()) if isinstance(label, Mapping) else listed_names(label)
    labels = [f"{name}={column}" for name, column in label.items()] if isinstance(label, Mapping) else names
    names, labels = [*names, *tags], [*labels, *tags]
    # A frame's other columns need no JSON form.
    needed = (
        [*columns.state, *(names or ["label", "labels", *(questions or ())])]
        if columns.state and (names or questions)
        else []
    )
    if isinstance(rows, str | os.PathLike):
        columns = replace(columns, media=columns.media.beside(rows))
    with _opened(rows, needed, sheet, columns.media) as opened:
        asked, state = defaults(opened, strict_json.parse(to_json(questions)) if questions else None)
        return read_examples(
            opened, replace(columns, questions=asked, labels=labels, state=columns.state or state)
        )


def listed_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def media_columns(images: Names, audio: Names, folder: str | os.PathLike[str] | None) -> MediaColumns:
    return MediaColumns(listed_names(images), listed_names(audio), [Path(folder)] if folder else ())


@contextmanager
def _opened(rows: Any, columns: Sequence[str], sheet: str | None, media: MediaColumns) -> Iterator[Rows]:
    if isinstance(rows, str | os.PathLike):
        with open_rows(os.fspath(rows), ReadOptions(sheet=sheet), limits=LABELLED) as file:
            yield file
    elif sheet is None:
        yield Rows("rows", MemoryRows(rows, columns, media), LABELLED)
    else:
        raise ConfigurationError("`sheet` is for the path of a workbook. Leave it out.")
