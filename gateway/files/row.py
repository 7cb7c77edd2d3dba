"""A row, and how its columns are found by name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

from gateway.core.errors import shorten
from gateway.files.errors import FileError

FORMATS = ("csv", "tsv", "jsonl", "json")
# A System One body is at most this, so a longer row is an unclosed quote or bracket.
MAX_ROW_CHARACTERS = 32 * 1024 * 1024

_NUMBERED = re.compile(r"(.+) \(\d+\)", re.DOTALL)


@dataclass(frozen=True)
class ReadOptions:
    """Answers to what a file can leave open. None means that the file decides."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_line: int | None = None  # 0: there is no header
    quotes: bool | None = None  # False: quotation marks are ordinary characters


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    number: int  # from 1; empty rows and the header have none
    line: int  # where it starts
    data: Any  # a table's cells by column, any JSON value, or the raw text of a row with a problem
    problem: str | None = None
    size: int = 0  # the characters that it takes in its file
    # In `data` a line ends with \n however the file was saved, so that the answers don't depend on that.
    with_own_line_ends: Any = None

    @property
    def as_typed(self) -> Any:
        return self.with_own_line_ends or self.data

    def error(self, reason: str) -> FileError:
        return FileError(self.file, reason, self.line)

    def fields(self) -> dict[str, Any]:
        """Raises FileError for a row that is damaged or isn't an object."""
        if self.problem:
            raise self.error(self.problem)
        if not isinstance(self.data, dict):
            raise self.error("the row is not a JSON object, so it has no columns.")
        return self.data

    def has(self, column: str) -> bool:
        return bool(matching_names(column, self.fields()))

    def get(self, column: str) -> Any:
        """The value in a column, named in any case. Raises FileError if there is none."""
        fields = self.fields()
        try:
            return fields[find_name(column, fields)]
        except LookupError as error:
            raise self.error(str(error)) from None

    def state(self, columns: Sequence[str] = ()) -> Any:
        """The whole row; one column's value; or an object of several, keyed as the caller spelled them."""
        if self.problem:
            raise self.error(self.problem)
        if len(columns) > 1:
            return {column: self.get(column) for column in columns}
        state = self.get(columns[0]) if columns else self.data
        if state is None:
            raise self.error(f"{shorten(columns[0])!r} is null." if columns else "the row is null.")
        return state


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    """A name that is repeated becomes `name (1)`, `name (2)` and so on."""
    taken = Counter(names)
    numbers = {name: count(1) for name, times in taken.items() if times > 1}

    def numbered(name: str) -> str:
        return next(new for number in numbers[name] if (new := f"{name} ({number})") not in taken)

    return tuple(numbered(name) if name in numbers else name for name in names)


def matching_names(wanted: str, names: Collection[str]) -> list[str]:
    if wanted in names:
        return [wanted]
    folded = fold_name(wanted)
    if found := [name for name in names if fold_name(name) == folded]:
        return found
    repeats = [
        name for name in names if (parts := _NUMBERED.fullmatch(name)) and fold_name(parts[1]) == folded
    ]
    return repeats if len(repeats) > 1 else []


def find_name(wanted: str, names: Collection[str]) -> str:
    """The exact name or else the only one that differs in case or spacing. Raises LookupError."""
    found = matching_names(wanted, names)
    if len(found) == 1:
        return found[0]
    if found and fold_name(found[0]) != fold_name(wanted):
        raise LookupError(
            f"{len(found)} columns are called {shorten(wanted)!r}. Name them as {listed(found)}."
        )
    if found:
        raise LookupError(
            f"the column {shorten(wanted)!r} could be any of {listed(found)}. Spell it exactly."
        )
    raise LookupError(f"there is no column {shorten(wanted)!r}. The columns are: {listed(names) or 'none'}.")


def listed(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(repr(shorten(name, 40)) for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def fold_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
