"""The two output formats. Every row carries the version, so that any slice of an output can be read."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any, Literal, NamedTuple, Protocol

from gateway.client.replies import CheckedReply
from gateway.files import Row, RowFile
from gateway.strict_json import encode

VERSION = 1
# A CSV with the columns of a cascade's answers.
CASCADE_VERSION = 2
ERROR_COLUMNS = ("error", "error_kind")
_EXTENSIONS = ("review", "answered_by", "review_reason")

# Spreadsheets skip blanks before a formula's sign, and some take its full-width forms. Apostrophes are
# in the pattern so that taking one off always restores the text.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|[\s\x00-\x1f\ufeff]*[-+=@＝＋－＠])")
_NEGATIVE_NUMBER = re.compile(r"'*-[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Failure:
    """`input`: the row can't be read. `refused`: the server won't take it. `server`: not the row's fault."""

    kind: Literal["input", "refused", "server"]
    message: str


class Record(NamedTuple):
    """One row as it stands in an output."""

    data: bytes
    failure: str | None  # its kind


class Format(Protocol):
    name: str
    header: bytes

    def render(self, row: Row, result: CheckedReply | Failure) -> bytes: ...

    def records(self, file: IO[bytes]) -> Iterator[Record]: ...


class JsonLines:
    name = f"jsonl {VERSION}"
    header = b""

    def render(self, row: Row, result: CheckedReply | Failure) -> bytes:
        record = {"row": row.number, "line": row.line, "input": row.as_typed}
        if isinstance(result, Failure):
            record["error"] = {"kind": result.kind, "message": result.message}
        else:
            record |= {"answers": result.answers, "model": result.model}
            if result.skipped:
                record["skipped"] = result.skipped
        return encode(record | {"version": VERSION}) + b"\n"

    def records(self, file: IO[bytes]) -> Iterator[Record]:
        for line in file:
            yield Record(line, json.loads(line).get("error", {}).get("kind"))


class AnswerColumns:
    def __init__(self, questions: Mapping[str, Mapping[str, Any]], cascade: bool = False) -> None:
        extensions = _EXTENSIONS if cascade else ("review",)
        self._parts = [
            (part, key)
            for key, question in questions.items()
            for part in ("answer", "confidence", "probabilities", *extensions)
            if question.get("type") != "noul" or part not in ("confidence", "probabilities")
        ]
        self.names = [*(f"{part}.{key}" for part, key in self._parts), "model"]

    def cells(self, result: CheckedReply | Failure) -> list[Any]:
        if isinstance(result, Failure):
            return [None] * len(self.names)
        return [*(_part(result.answers.get(key), part) for part, key in self._parts), result.model]


def error_cells(result: CheckedReply | Failure) -> list[Any]:
    return [result.message, result.kind] if isinstance(result, Failure) else [None, None]


class Csv:
    """A prefix on each name keeps the input's columns, the questions' and our own from colliding."""

    def __init__(self, rows: RowFile, questions: Mapping[str, Mapping[str, Any]], cascade: bool) -> None:
        self._version = CASCADE_VERSION if cascade else VERSION
        self.name = f"csv {self._version}"
        self._columns = rows.columns if rows.tabular else None
        self._answers = AnswerColumns(questions, cascade)
        inputs = ["input"] if self._columns is None else [f"input.{name}" for name in self._columns]
        self.header = _line(
            ["row", "line", *inputs, *self._answers.names, "unread", *ERROR_COLUMNS, "version"]
        )

    def render(self, row: Row, result: CheckedReply | Failure) -> bytes:
        cells: list[Any] = [row.number, row.line]
        if self._columns is None:
            cells.append(None if row.problem else encode(row.data).decode())
        else:
            cells += [None if row.problem else row.as_typed.get(name) for name in self._columns]
        unread = row.data if row.problem else None
        return _line([*cells, *self._answers.cells(result), unread, *error_cells(result), self._version])

    def records(self, file: IO[bytes]) -> Iterator[Record]:
        file.read(len(self.header))
        lines, quotes = [], 0
        for line in file:
            lines.append(line)
            quotes += line.count(b'"')
            if quotes % 2 == 0:
                yield Record(b"".join(lines), line.rsplit(b",", 2)[1].decode() or None)
                lines.clear()


def _part(answer: dict[str, Any] | None, part: str) -> Any:
    if answer is None:
        return None
    if part == "answer":
        return next((answer[kind] for kind in ("noul", "choice", "score") if kind in answer), answer)
    return answer.get(f"x_{part}" if part in _EXTENSIONS else part)


def _line(values: list[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, values))
    return text.getvalue().encode()


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else encode(value).decode()
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text
