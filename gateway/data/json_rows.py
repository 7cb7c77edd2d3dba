"""Rows from JSON Lines, from one JSON array, or from indented values in a row, as jq prints them."""

import json
import re
from collections.abc import Iterator
from itertools import count

from gateway import strict_json
from gateway.data.errors import FileError
from gateway.data.row import Row, RowReader
from gateway.data.source import Source

_CHUNK = 1 << 16
_LONGEST_FIRST_LINE = 1 << 20
_SPACE = re.compile(r"[ \t\n]*")
# It only finds where a value ends; strict_json then judges it, so one bad value is one bad row.
_SKIMMER = json.JSONDecoder(strict=False, parse_int=len, parse_float=len)


class JsonRows(RowReader):
    is_table = False

    def __init__(self, source: Source, chosen: str | None, suffix: str) -> None:
        super().__init__()
        self._source = source
        self._by_line = chosen == "jsonl" or _is_one_value_a_line(source)
        self._said_to_be_lines = chosen == "jsonl" or suffix in (".jsonl", ".ndjson")

    def rows(self) -> Iterator[Row]:
        return _line_rows(self._source) if self._by_line else _value_rows(self._source)

    def doubts(self, first: Row, second: Row | None, last: Row) -> list[str]:
        """Refuses a lone object that may only be a wrapper around the rows."""
        if second or self._said_to_be_lines or not isinstance(first.data, dict) or self._is_array():
            return []
        for key, value in first.data.items():
            if isinstance(value, list) and len(value) > 1 and all(isinstance(item, dict) for item in value):
                raise first.error(
                    f"this could be one row, or {len(value)} rows under {key[:40]!r}. "
                    "Make the file an array of its rows."
                )
        return []

    def _is_array(self) -> bool:
        return self._source.text().read(4096).lstrip().startswith("[")


def _is_one_value_a_line(source: Source) -> bool:
    text = source.text()
    while (first := text.readline(_LONGEST_FIRST_LINE)).isspace():
        pass
    if first.lstrip().startswith("["):
        # Either the whole file, or the first of many rows that are arrays.
        return first.endswith("\n") and _is_whole(first) and bool(text.read(_CHUNK).strip())
    if _is_whole(first):
        return True
    try:
        _Scanner(source).value()
    except FileError:
        # A damaged first row, unless the line only opens an indented value.
        return first.strip() != "{"
    return len(first) >= _LONGEST_FIRST_LINE


def _line_rows(source: Source) -> Iterator[Row]:
    numbers = count(1)
    for line, raw in enumerate(source.lines(), 1):
        # Files that were joined keep a byte order mark each.
        if text := raw.lstrip("\ufeff").strip():
            yield _row(source.name, next(numbers), line, text)


def _value_rows(source: Source) -> Iterator[Row]:
    scanner = _Scanner(source)
    values = scanner.items() if scanner.peek() == "[" else scanner.values()
    for number, (line, text) in enumerate(values, 1):
        yield _row(source.name, number, line, text)


def _row(name: str, number: int, line: int, text: str) -> Row:
    try:
        return Row(name, number, line, strict_json.parse(text), size=len(text))
    except strict_json.JsonError as error:
        return Row(name, number, line, text, error.reason, len(text))


def _is_whole(text: str) -> bool:
    try:
        _SKIMMER.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


class _Scanner:
    """Cuts a stream into values while holding little more than one of them."""

    def __init__(self, source: Source) -> None:
        self._text = source.text()
        self._name = source.name
        self._longest = source.limits.row_characters
        self._buffer = ""
        self._position = 0
        self._line = 1

    def values(self) -> Iterator[tuple[int, str]]:
        while self.peek():
            yield self.value()

    def items(self) -> Iterator[tuple[int, str]]:
        self._advance(self._position + 1)
        while self.peek() != "]":
            yield self.value()
            if self.peek() == ",":
                self._advance(self._position + 1)
            elif self.peek() != "]":
                cause = "a comma is missing between two rows" if self.peek() else "it ends too soon"
                raise FileError(self._name, f"not valid JSON: {cause}.", self._line)
        self._advance(self._position + 1)
        if self.peek():
            reason = "there is more after the array's end. If each line is a row, pass --format jsonl."
            raise FileError(self._name, reason, self._line)

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self._buffer, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def value(self) -> tuple[int, str]:
        self.peek()
        while True:
            try:
                _, end = _SKIMMER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                line = self._line + self._buffer.count("\n", self._position, error.pos)
                if (self._near_end(error.pos) or error.msg.startswith("Unterminated")) and self._read_more():
                    continue
                cause = strict_json.syntax_cause(error.msg, error.doc[: error.pos], error.doc[error.pos :])
                raise FileError(self._name, cause, line) from None
            except RecursionError:
                raise FileError(self._name, "the JSON is nested too deeply.", self._line) from None
            # A number may go on in the next chunk.
            if not (self._near_end(end) and self._read_more()):
                found = self._line, self._buffer[self._position : end]
                self._advance(end)
                return found

    def _near_end(self, position: int) -> bool:
        return len(self._buffer) - position < 16

    def _advance(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._position
        if held > self._longest:
            reason = (
                f"this value is over the limit of {self._longest:,} characters for a row. "
                "The rows must be the items of an array at the top level."
            )
            raise FileError(self._name, reason, self._line)
        more = self._text.read(max(_CHUNK, held))
        if more:
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)
