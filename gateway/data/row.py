"""A row, and how its columns are found by name."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Literal, NamedTuple

from gateway.core.errors import shorten
from gateway.data.errors import FileError

TEXT_FORMATS = ("csv", "tsv", "jsonl", "json")
FORMATS = (*TEXT_FORMATS, "parquet", "xlsx")

# Every combining mark is in this class. Normalising a run of them takes time in the square of its length.
_LONG_RUN = re.compile(r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32})")
_NUMBERED = re.compile(r"(.+) \(\d+\)", re.DOTALL)


@dataclass(frozen=True)
class ReadOptions:
    """Answers to what a file can leave open. None means that the file decides."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_line: int | None = None  # 0: there is no header
    quotes: bool | None = None  # False: quotation marks are ordinary characters
    sheet: str | None = None  # its name, or its place from 1


class TypedCell(NamedTuple):
    """A number or date in a sheet."""

    value: Any
    code: str  # of its format


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    number: int  # from 1; empty rows and the header have none
    line: int  # where it starts
    data: Any  # a table's cells by column, any JSON value, or the raw text of a row with a problem
    problem: str | None = None
    size: int = 0  # the characters that it takes in its file
    # Where the output is to hold more than `data`, which is what the model may see. There a line ends with \n
    # however the file was saved, so that the answers don't depend on that.
    original: Any = None
    typed: Mapping[str, TypedCell] | None = None  # by column

    @property
    def as_typed(self) -> Any:
        return self.original or self.data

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


class RowReader(ABC):
    """One format's rows."""

    is_table = True  # whether every row has the same columns, which are known before any is read

    def __init__(self) -> None:
        self.columns: tuple[str, ...] = ()
        # The columns that are only for the output, each with what it holds.
        self.unseen: dict[str, str] = {}
        self.notes: list[str] = []
        # For each column whose numbers are read as names, the names in the order of those numbers.
        self.class_names: dict[str, list[str]] = {}

    @abstractmethod
    def rows(self) -> Iterator[Row]: ...

    def doubts(self, first: Row, second: Row | None, last: Row) -> list[str]:
        """Notes for the user, once every row has been seen. May raise FileError."""
        return []

    def _name_columns(self, names: Sequence[str]) -> None:
        given = [name or f"column {index}" for index, name in enumerate(names, 1)]
        self.columns = distinct_names(given)
        if repeated := {
            name: None for name, column in zip(given, self.columns, strict=True) if name != column
        }:
            self.notes.append(f"The header repeats {listed(repeated)}, so those columns are numbered.")


def about_unseen(name: str, what: str) -> str:
    return f"The model isn't shown {name!r}, which holds {what}."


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
    return " ".join(normalized("NFKC", name).casefold().split())


def normalized(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    return "".join(unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text))
