"""What `fit` takes from its caller: rows, read exactly as from a file, and the names of models."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gateway import strict_json
from gateway.api.rows import records_of, row_json
from gateway.api.types import Questions, to_json
from gateway.config.aliases import is_alias
from gateway.core.errors import ConfigurationError, UnknownModelError
from gateway.data import ReadOptions, RowFile, open_rows
from gateway.extras import needing_extra
from gateway.jobs.evaluation.examples import Columns, Labelled, read_examples
from gateway.learn.dataset import Dataset
from gateway.learn.options import FitOptions
from gateway.learn.questions import questions_from_labels
from gateway.learn.run import Fitted
from gateway.models.base import Runtime
from gateway.models.registry import ModelRegistry

Names = str | Sequence[str] | None


def read_labelled(
    rows: Any,
    questions: Questions | None,
    label: Names | Mapping[str, str],
    state: Names,
    first_level: int | None,
    unlabelled: bool,
    sheet: str | None = None,
) -> Labelled:
    if unlabelled and label:
        raise ConfigurationError("A teacher takes the place of `label`. Leave out one of them.")
    columns = list(label.values()) if isinstance(label, Mapping) else _listed(label)
    labels = [f"{name}={column}" for name, column in label.items()] if isinstance(label, Mapping) else columns
    needed = [*_listed(state), *(columns or ["label", *(questions or ())])] if state else []
    with _as_file(rows, needed, sheet) as file:
        asked = strict_json.parse(to_json(questions)) if questions else None
        if not (asked or unlabelled):
            asked = questions_from_labels(file, columns)
        named = labels if questions else columns
        return read_examples(file, Columns(asked, named, _listed(state), first_level, unlabelled=unlabelled))


async def fit_models(
    registry: ModelRegistry,
    datasets: Sequence[Dataset],
    state: Sequence[str],
    options: FitOptions,
    model: str | None,
    teacher: str | None,
) -> Fitted:
    with needing_extra("learn", "fit"):
        from gateway.learn.fit import fit_profile

    runtime = await _named(registry, model)
    try:
        teaching = await _named(registry, teacher) if teacher else None
    except UnknownModelError as error:
        raise ConfigurationError(error.message.replace("model:", "--teacher:", 1)) from None
    with runtime.in_use(), (teaching or runtime).in_use():
        return await fit_profile(datasets, state, runtime, options, teaching)


async def _named(registry: ModelRegistry, name: str | None) -> Runtime:
    runtime = registry.select(name)
    if name and name not in registry.runtimes and not is_alias(name):
        # The one model of the flags has the name that its backend gives it.
        if not runtime.config_name:
            await runtime.open()
        registry.require(name, runtime)
    return runtime


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


@contextmanager
def _as_file(rows: Any, columns: Sequence[str], sheet: str | None) -> Iterator[RowFile]:
    with tempfile.TemporaryDirectory() as folder:
        if not isinstance(path := rows, str | os.PathLike):
            if sheet is not None:
                raise ConfigurationError("`sheet` is for the path of a workbook. Leave it out.")
            path = Path(folder, "rows.jsonl")
            path.write_bytes(b"".join(row_json(record, columns) + b"\n" for record in records_of(rows)))
        with open_rows(os.fspath(path), ReadOptions(sheet=sheet)) as file:
            yield file
