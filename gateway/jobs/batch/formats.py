"""The formats that are appended to. Every row carries the version, so that any slice of an output can be read."""

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, Protocol

from gateway.data import Row
from gateway.jobs.batch.columns import Failure, OutputColumns
from gateway.jobs.replies import CheckedReply
from gateway.strict_json import as_text, encode

VERSION = 1
# A CSV with the columns of a cascade's answers.
CASCADE_VERSION = 2
# A CSV with columns of evidence, and a cascade's if it is from one.
EVIDENCE_VERSION = 3
# A CSV with reasons for review that is not a cascade's, and with evidence if that was asked for.
REASONS_VERSION = 4

# Spreadsheets skip blanks before a formula's sign, and some take its full-width forms. Apostrophes are
# in the pattern so that taking one off always restores the text.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|[\s\x00-\x1f\ufeff]*[-+=@＝＋－＠])")
# Where semicolons or tabs separate, a spreadsheet ignores our quotes. It starts a cell after each, and on each line.
_CELL_START = re.compile(r"(?<=[;\t\r\n])")
_INNER_FORMULA = re.compile(r"""'*+[\s\x00-\x1f\ufeff"]*+[-+=@＝＋－＠]""")
_NEGATIVE_NUMBER = re.compile(r"'*-[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?")


class OutputRow(NamedTuple):
    """One row as it stands in an output."""

    data: bytes
    failure: str | None  # its kind
    # The digest of the images and recordings that its answers are about.
    media: int = 0


class Format(Protocol):
    name: str
    header: bytes

    def render(self, row: Row, result: CheckedReply | Failure) -> bytes: ...

    def read_back(self, file: IO[bytes]) -> Iterator[OutputRow]: ...


class JsonLines:
    name = f"jsonl {VERSION}"
    header = b""

    def render(self, row: Row, result: CheckedReply | Failure) -> bytes:
        record = self._about(row)
        if isinstance(result, Failure):
            record["error"] = {"kind": result.kind, "message": result.message}
        else:
            record |= {"answers": result.answers, "model": result.model}
            if result.skipped:
                record["skipped"] = result.skipped
        return encode(record | {"version": VERSION}) + b"\n"

    def read_back(self, file: IO[bytes]) -> Iterator[OutputRow]:
        for line in file:
            yield OutputRow(line, json.loads(line).get("error", {}).get("kind"))

    def _about(self, row: Row) -> dict[str, Any]:
        return {"row": row.number, "line": row.line, "input": row.as_typed}


class AnswerLines(JsonLines):
    """What a table is later written from, together with the input."""

    def __init__(self, name: str) -> None:
        self.name = name

    @staticmethod
    def results(file: IO[bytes]) -> Iterator[CheckedReply | Failure]:
        for record in map(json.loads, file):
            if "error" in record:
                yield Failure(**record["error"])
            else:
                yield CheckedReply(
                    record["model"], record["answers"], tuple(record.get("skipped", ())), {}, 0
                )

    def _about(self, row: Row) -> dict[str, Any]:
        return {"row": row.number}


class Csv:
    def __init__(self, columns: OutputColumns) -> None:
        answers = columns.answers
        self._version = (
            EVIDENCE_VERSION if answers.evidence else CASCADE_VERSION if answers.cascade else VERSION
        )
        if answers.reasons and not answers.cascade:
            self._version = REASONS_VERSION
        self._columns = columns
        self.name = f"csv {self._version}"
        self.header = _line(columns.names)

    def render(self, row: Row, result: CheckedReply | Failure) -> bytes:
        return _line(self._columns.cells(row, result, self._version))

    def read_back(self, file: IO[bytes]) -> Iterator[OutputRow]:
        file.read(len(self.header))
        lines, quotes = [], 0
        for line in file:
            lines.append(line)
            quotes += line.count(b'"')
            if quotes % 2 == 0:
                yield OutputRow(b"".join(lines), line.rsplit(b",", 2)[1].decode() or None)
                lines.clear()


def _line(values: list[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, values))
    return text.getvalue().encode()


def _cell(value: Any) -> str:
    text = "" if value is None else as_text(value)
    first, *rest = _CELL_START.split(text)
    start = "'" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else ""
    return "".join([start, first, *(f"'{piece}" if _INNER_FORMULA.match(piece) else piece for piece in rest)])
