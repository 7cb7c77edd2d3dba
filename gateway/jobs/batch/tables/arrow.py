"""The Arrow types of an output's columns. Those of the answers depend on the questions, and never on the rows."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from gateway.data import Row
from gateway.jobs.batch.columns import AnswerColumn, AnswerColumns, InputColumns
from gateway.strict_json import as_text


def answer_types(answers: AnswerColumns) -> list[Any]:
    """For each of their `names`."""
    return [*map(_answer_type, answers.parts), pa.string()]


def kinds_in(rows: Iterable[Row], inputs: InputColumns) -> list[set[str]]:
    """For each column, the kinds of JSON value that it has."""
    seen: list[set[str]] = [set() for _ in inputs.names]
    for row in rows:
        for kinds, value in zip(seen, inputs.cells(row), strict=True):
            if value is not None:
                kinds.add(_kind_of(value))
    return seen


def input_type(kinds: set[str]) -> Any:
    """Text, but for a key of JSON whose values all fit one other type."""
    fitting = [({"bool"}, pa.bool_()), ({"int", "long"}, pa.int64()), ({"int", "float"}, pa.float64())]
    return next((kind for fit, kind in fitting if kinds and kinds <= fit), pa.string())


def arrays_of(cells: Sequence[Sequence[Any]], kinds: Sequence[Any]) -> list[Any]:
    """`cells` are by row, and the arrays by column."""
    arrays = []
    for position, kind in enumerate(kinds):
        convert, values = {pa.string(): as_text, pa.bool_(): bool}.get(kind), (row[position] for row in cells)
        arrays.append(
            pa.array([convert(one) if convert and one is not None else one for one in values], kind)
        )
    return arrays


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


def _kind_of(value: Any) -> str:
    if type(value) is not int:
        return type(value).__name__
    # A long one would lose digits as a float.
    return "int" if abs(value) <= 2**53 else "long" if -(2**63) <= value < 2**63 else "huge"
