"""Labelled rows from Python, read exactly as `fit` reads a file."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gateway import strict_json
from gateway.api.rows import records_of, row_json
from gateway.api.types import Questions, to_json
from gateway.evaluation.examples import Columns, Labelled, read_examples
from gateway.files import RowFile, open_rows
from gateway.fitting.questions import questions_from_labels

Names = str | Sequence[str] | None


def read_labelled(
    rows: Any,
    questions: Questions | None,
    label: Names | Mapping[str, str],
    state: Names,
    first_level: int | None,
) -> Labelled:
    columns = list(label.values()) if isinstance(label, Mapping) else _listed(label)
    labels = [f"{name}={column}" for name, column in label.items()] if isinstance(label, Mapping) else columns
    needed = [*_listed(state), *(columns or ["label", *(questions or ())])] if state else []
    with _as_file(rows, needed) as file:
        asked = strict_json.parse(to_json(questions)) if questions else questions_from_labels(file, columns)
        return read_examples(
            file, Columns(asked, labels if questions else columns, _listed(state), first_level)
        )


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


@contextmanager
def _as_file(rows: Any, columns: Sequence[str]) -> Iterator[RowFile]:
    with tempfile.TemporaryDirectory() as folder:
        if not isinstance(path := rows, str | os.PathLike):
            path = Path(folder, "rows.jsonl")
            path.write_bytes(b"".join(row_json(record, columns) + b"\n" for record in records_of(rows)))
        with open_rows(os.fspath(path)) as file:
            yield file
