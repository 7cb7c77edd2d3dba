"""A table's delimiter and header, told from its first lines."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile

from gateway.core.errors import shorten
from gateway.data.errors import FileError, NoRowsError
from gateway.data.records import NO_DELIMITER, DelimitedRecord, Dialect, records
from gateway.data.row import ReadOptions
from gateway.data.source import Source

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}

SAMPLE_LINES = 500
# Where lines are long, fewer of them are looked at.
_SAMPLE_CHARACTERS = 2_000_000
_FEWEST_SAMPLE_LINES = 10
_MOST_TITLE_ROWS = 30
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*")
_SENTENCE = re.compile(r"(\S+\s+){2,}\S+[.!]")
_COMMENT = re.compile(r"(#+|//)(\s|$)")
_NAME_THE_HEADER = "Give the header's line with --header-line, or 0 if there is none."


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]  # "" for a column without one
    first_line: int  # of the data
    notes: tuple[str, ...] = ()


def find_layout(source: Source, options: ReadOptions) -> tuple[Dialect, Header]:
    lines = _first_lines(source, options.header_line or 0)
    hint = _EXCEL_HINT.fullmatch(lines[0].strip("\n "))
    start = options.header_line or (2 if hint else 1)
    quotes = options.quotes is not False
    delimiter = (
        options.delimiter
        or (hint[1] if hint else "\t" if options.format == "tsv" else None)
        or _delimiter(source.name, lines, start, quotes)
    )
    if options.header_line and not options.delimiter and delimiter not in "".join(lines[start - 1 : start]):
        delimiter = NO_DELIMITER
    dialect = Dialect(delimiter, quotes)
    sample = _sample(lines, dialect, start)
    record = _header_record(source.name, sample, options.header_line)
    if record is None:
        return dialect, _header_of(None, sample)
    if record.width > 1 and all(cell.startswith(" ") for cell in record.cells[1 : record.width]):
        dialect = replace(dialect, spaced=True)
    record = next(records(lines, dialect, record.line))
    if record.broken:
        raise FileError(source.name, "the header's quotes don't pair up.", record.line)
    header = _header_of(record, sample)
    if delimiter == NO_DELIMITER and any(mark in line for line in lines for mark in DELIMITERS):
        header = replace(header, notes=(*header.notes, "It is read as one column; --delimiter splits it."))
    return dialect, header


def find_header(name: str, sample: list[DelimitedRecord], header_line: int | None) -> Header:
    """For cells that are already apart. `sample` has the first that aren't empty, from `header_line` on."""
    return _header_of(_header_record(name, sample, header_line), sample)


def _header_record(
    name: str, sample: list[DelimitedRecord], header_line: int | None
) -> DelimitedRecord | None:
    if not sample:
        place = f" from line {header_line} on" if (header_line or 0) > 1 else ""
        raise NoRowsError(name, f"it has no rows{place}.")
    if header_line is None:
        line = _header(name, _without_margin(_below_comments(name, sample))).line
        return next(record for record in sample if record.line == line)
    return sample[0] if header_line else None


def _header_of(record: DelimitedRecord | None, sample: list[DelimitedRecord]) -> Header:
    if record is None:
        return Header(tuple(f"column {n}" for n in range(1, _usual_width(sample) + 1)), sample[0].line)
    names = tuple(cell.strip() for cell in record.cells[: record.width])
    note = f"The header is on line {record.line}; what is above it is left out."
    return Header(names, record.line + len(record.lines), (note,) if record.line > sample[0].line else ())


def _without_margin(sample: list[DelimitedRecord]) -> list[DelimitedRecord]:
    """Empty columns to the left of a table would make its header look like a title."""
    margin = min(len(list(takewhile(lambda cell: not cell.strip(), record.cells))) for record in sample)
    return [replace(record, cells=record.cells[margin:]) for record in sample]


def _below_comments(name: str, sample: list[DelimitedRecord]) -> list[DelimitedRecord]:
    """In a wider table, comments are told by their width, as titles are."""
    comments = list(takewhile(lambda record: _COMMENT.match(record.text), sample))
    rest = sample[len(comments) :]
    if not comments or len(rest) < 2 or rest[0].width > 1 or _usual_width(rest) > 1:
        return sample
    if _gap(comments[-1], rest[0]) or (len(comments) > 1 and _is_terse(rest[0])):
        return rest
    # "# of items" and numpy's "# text" are headers.
    if len(comments) == 1 and (len(comments[0].text.split()) <= 2 or not _is_terse(rest[0])):
        return sample
    reason = f"this could be the header, or a comment above one on line {rest[0].line}."
    raise FileError(name, f"{reason} {_NAME_THE_HEADER}", comments[-1].line)


def _first_lines(source: Source, header_line: int) -> list[str]:
    lines, size = [], 0
    for line in islice(source.lines(), header_line + SAMPLE_LINES):
        lines.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(lines) >= header_line + _FEWEST_SAMPLE_LINES:
            break
    return lines


def _sample(lines: list[str], dialect: Dialect, start: int) -> list[DelimitedRecord]:
    found = []
    for record in records(lines, dialect, start):
        if record.broken:
            # Roughly cut is enough to tell the shape; the row's fault is reported when it is read.
            record.cells = record.lines[0].removesuffix("\n").split(dialect.delimiter)
        if not record.empty:
            found.append(record)
    return found


def _usual_width(sample: list[DelimitedRecord]) -> int:
    """On a tie the wider wins, as a title is narrower than its table."""
    counts = Counter(len(record.cells) for record in sample)
    return max(counts, key=lambda width: (counts[width], width))


def _delimiter(name: str, lines: list[str], start: int, quotes: bool) -> str:
    scores = {}
    for delimiter in DELIMITERS:
        if score := _fit(lines, Dialect(delimiter, quotes), start):
            scores[delimiter] = score
    if not scores:
        return NO_DELIMITER
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    # Nobody types a tab into a column's name, but commas and semicolons they do.
    if len(best) > 1 and "\t" not in best:
        either = " or by ".join(DELIMITERS[delimiter] for delimiter in best)
        raise FileError(
            name, f"the columns could be separated by {either}. Say which with --delimiter.", start
        )
    return best[0]


def _fit(lines: list[str], dialect: Dialect, start: int) -> tuple[bool, int, bool] | None:
    """How well a delimiter explains the lines: higher is better, and None is not at all."""
    sample = _sample(lines, replace(dialect, spaced=dialect.delimiter != "\t"), start)
    split = [record for record in sample if len(record.cells) > 1]
    if not split:
        return None
    width = _usual_width(split)
    fitting = sum(len(record.cells) == width and not record.broken for record in split)
    first = split[0]
    in_prose = dialect.delimiter != "\t" and f"{dialect.delimiter} " in first.text
    if first is not sample[0]:
        # One column of text with commas in it, or a table under a title? A table splits throughout.
        below = sample[sample.index(first) :]
        if len(split) < 0.6 * len(below) or len(split) < len(sample) - _MOST_TITLE_ROWS:
            return None
        if all(_is_prose(record, dialect) for record in split) and not _follows_gap(first, sample):
            return None
    elif len(sample) > 1 and len(split) == 1 and in_prose:
        return None
    named = any(not _data_cell(record) for record in split[:_MOST_TITLE_ROWS] if len(record.cells) == width)
    return named, fitting, not in_prose


def _is_prose(record: DelimitedRecord, dialect: Dialect) -> bool:
    delimiter = dialect.delimiter
    return delimiter != "\t" and re.search(rf"{re.escape(delimiter)}[ \d]", record.text) is not None


def _follows_gap(record: DelimitedRecord, sample: list[DelimitedRecord]) -> bool:
    return any(below is record and _gap(above, below) for above, below in pairwise(sample))


def _gap(above: DelimitedRecord, below: DelimitedRecord) -> bool:
    return below.line > above.line + len(above.lines)


def _header(name: str, sample: list[DelimitedRecord]) -> DelimitedRecord:
    widths = Counter(record.width for record in sample)
    width = max(widths, key=lambda width: (widths[width], width))
    # Most rows may have only their text, as in a file that is partly labelled. Its title has no delimiter.
    first = next((record for record in sample if len(record.cells) > 1), None)
    if width == 1 and first and _is_terse(first) and first.width == _usual_width(sample):
        width = first.width
    # Python's csv module on Windows leaves an empty line after every row.
    double_spaced = len(sample) > 2 and all(_gap(above, below) for above, below in pairwise(sample))
    for index, record in enumerate(sample[:_MOST_TITLE_ROWS]):
        below = sample[index + 1] if index + 1 < len(sample) else None
        apart = below is not None and _gap(record, below) and not double_spaced
        if below is not None and _is_title(record, below, width, apart):
            continue
        if cell := _data_cell(record):
            reason = f"this looks like data ({shorten(cell, 40)!r}), not like column names."
            raise FileError(name, f"{reason} {_NAME_THE_HEADER}", record.line)
        if below is not None and _rivals(record, below, sample[index + 2 :], apart):
            reason = f"the header could be this line or line {below.line}."
            raise FileError(name, f"{reason} {_NAME_THE_HEADER}", record.line)
        return record
    raise FileError(name, f"no header was found. {_NAME_THE_HEADER}", sample[0].line)


def _is_title(record: DelimitedRecord, below: DelimitedRecord, width: int, apart: bool) -> bool:
    filled = [cell.strip() for cell in record.cells if cell.strip()]
    # A detail of the export, as in "Exported by:,Ann".
    if not filled or (len(filled) == 2 and filled[0].endswith(":") and not filled[1].endswith(":")):
        return True
    if len(filled) == 1 and width > 1:
        # But pandas heads its index with nothing: ",text".
        return not (record.width == width == 2 and _data_cell(below))
    if record.width < width and (apart or _data_cell(record) or below.width < width):
        return True
    if apart and _is_terse(below):
        in_prose = " " in filled[0] if width == 1 else all(cell[:1] == " " for cell in record.cells[1:])
        return in_prose or bool(_data_cell(record))
    # Group names over the columns' own.
    return len(filled) * 2 <= below.width and _is_terse(below)


def _rivals(
    record: DelimitedRecord, below: DelimitedRecord, rest: list[DelimitedRecord], apart: bool
) -> bool:
    """Whether the next row has as good a claim to be the header."""
    if not _is_terse(below) or not rest:
        return False
    if below.width > record.width:
        return all(row.width > record.width for row in rest)
    return apart and below.width == record.width


def _data_cell(record: DelimitedRecord) -> str | None:
    cells = (cell.strip() for cell in record.cells)
    return next(
        (cell for cell in cells if _NUMBER_OR_DATE.fullmatch(cell) or _SENTENCE.fullmatch(cell)), None
    )


def _is_terse(record: DelimitedRecord) -> bool:
    cells = record.cells[: record.width]
    return not _data_cell(record) and all(1 <= len(cell.split()) <= 3 for cell in cells)
