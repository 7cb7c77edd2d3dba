"""The columns of an output that is a table, and of the frame that `label` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gateway.data import Row, RowFile
from gateway.jobs.replies import CheckedReply
from gateway.strict_json import encode

ERROR_COLUMNS = ("error", "error_kind")
_KINDS = ("noul", "choice", "score", "tags")


@dataclass(frozen=True)
class Failure:
    """`input`: the row can't be read. `media`: nor can a file that it names. `refused`: the server won't take it.
    `server`: not the row's fault.
    """

    kind: Literal["input", "media", "refused", "server"]
    message: str


class AnswerColumn(NamedTuple):
    part: str
    key: str
    question: Mapping[str, Any]

    @property
    def name(self) -> str:
        return f"{self.part}.{self.key}"

    @property
    def options(self) -> list[str]:
        """The keys of its probabilities, if they are known before the server answers."""
        kind, criteria = self.question.get("type"), self.question.get("criteria")
        if kind not in ("choice", "score", "tags") or not isinstance(criteria, dict | list):
            return []
        return list(dict.fromkeys(map(str, range(len(criteria)) if kind == "score" else criteria)))

    def cell(self, answer: dict[str, Any] | None) -> Any:
        if answer is None:
            return None
        if self.part == "answer":
            kinds = sorted(_KINDS, key=lambda kind: kind != self.question.get("type"))
            return next((answer[kind] for kind in kinds if kind in answer), answer)
        return answer.get(self.part if self.part in ("confidence", "probabilities") else f"x_{self.part}")


class AnswerColumns:
    """`request` is all of a System One request but the state, and `identity` is that of the model that answers."""

    def __init__(self, request: Mapping[str, Any], identity: Mapping[str, Any] | None) -> None:
        backend, profile = (identity or {}).get("backend"), (identity or {}).get("profile")
        self.cascade = backend == "cascade"
        # Whether any answer could need review.
        self.reasons = bool(profile) or backend in ("cascade", "systemone")
        self.evidence = asks_for_evidence(request)
        extensions = ["review", *["answered_by"] * self.cascade, *["review_reason"] * self.reasons]
        extensions += ["evidence"] * self.evidence
        self.parts = [
            AnswerColumn(part, key, question)
            for key, question in request["questions"].items()
            for part in ("answer", "confidence", "probabilities", *extensions)
            if question.get("type") != "noul" or part not in ("confidence", "probabilities")
        ]
        self.names = [*(column.name for column in self.parts), "model"]

    def cells(self, result: CheckedReply | Failure) -> list[Any]:
        if isinstance(result, Failure):
            return [None] * len(self.names)
        return [*(column.cell(result.answers.get(column.key)) for column in self.parts), result.model]


class InputColumns:
    def __init__(self, columns: Sequence[str] | None) -> None:
        """None is for rows that aren't all objects. Each of those is one cell of JSON."""
        self._columns = columns
        self.names = ["input"] if columns is None else [f"input.{name}" for name in columns]

    def cells(self, row: Row) -> list[Any]:
        if row.problem:
            return [None] * len(self.names)
        if self._columns is None:
            return [encode(row.data).decode()]
        return [row.as_typed.get(name) for name in self._columns]


class OutputColumns:
    """A prefix on each name keeps the input's columns, the questions' and our own from colliding."""

    def __init__(self, rows: RowFile, answers: AnswerColumns) -> None:
        self.answers = answers
        self.inputs = InputColumns(rows.all_columns if rows.tabular else None)
        self.names = ["row", "line", *self.inputs.names, *answers.names, "unread", *ERROR_COLUMNS, "version"]

    def cells(self, row: Row, result: CheckedReply | Failure, version: int) -> list[Any]:
        unread = row.data if row.problem else None
        outcome = [*self.answers.cells(result), unread, *error_cells(result)]
        return [row.number, row.line, *self.inputs.cells(row), *outcome, version]


def asks_for_evidence(request: Mapping[str, Any]) -> bool:
    return bool(
        request.get("explain") or request.get("overflow") == "windows" or request.get("window_tokens")
    )


def error_cells(result: CheckedReply | Failure) -> list[Any]:
    return [result.message, result.kind] if isinstance(result, Failure) else [None, None]
