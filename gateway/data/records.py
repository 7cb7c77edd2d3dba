"""Delimited text, cut into records that know their lines."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gateway.data.limits import MAX_ROW_CHARACTERS

# A noncharacter, for files of one column.
NO_DELIMITER = "\uffff"

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotes: bool = True
    spaced: bool = False  # a space follows each delimiter


@dataclass(slots=True)
class DelimitedRecord:
    line: int
    lines: list[str]
    cells: list[str]
    broken: bool = False  # its quotes don't pair up, or it is too long
    too_long: bool = False  # a cell is over MAX_ROW_CHARACTERS

    @property
    def text(self) -> str:
        return "".join(self.lines).removesuffix("\n").removesuffix("\r")

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))

    @property
    def width(self) -> int:
        """Up to the last cell that holds something."""
        width = len(self.cells)
        # DOS programs end a file with Ctrl-Z.
        while width and self.cells[width - 1].strip() in ("", "\x1a"):
            width -= 1
        return width

    @property
    def empty(self) -> bool:
        return not self.broken and not self.width


def records(text: Iterable[str], dialect: Dialect, first_line: int = 1) -> Iterator[DelimitedRecord]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for number, line in enumerate(text, 1):
            if number >= first_line:
                # Files that were joined keep a byte order mark each.
                taken.append(line if taken else line.lstrip("\ufeff"))
                yield taken[-1]

    reader = csv.reader(
        lines(),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE,
        skipinitialspace=dialect.spaced,
        strict=True,
    )
    line = first_line
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield DelimitedRecord(line, taken.copy(), [], broken=True, too_long="field limit" in str(error))
        else:
            yield DelimitedRecord(line, taken.copy(), cells)
        line += len(taken)
        taken.clear()
