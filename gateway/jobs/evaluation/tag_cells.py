"""A row's tags as files spell them: a list, a list that was saved as text, or names that are joined."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, Literal

from gateway import strict_json
from gateway.core.errors import shorten
from gateway.data import FileError
from gateway.data.row import listed, matching_names
from gateway.dialects.shared.wire import text_of

EmptyTags = Literal["none", "unlabelled"]

# The least likely to be part of a name first. The mark in "C#" joins nothing.
_SEPARATORS = (re.compile(r"[;\n]"), re.compile(r"\|"), re.compile(","), re.compile(r"#(?=\s?\w)"))
# As Python and numpy print a list or a set, and PostgreSQL an array.
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}", re.DOTALL)
_MEMBER = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^,\s'"][^,]*+)""")
_NO_VALUE = ("", "n/a", "#n/a", "nan", "null", "<na>", "-", "\\n")
# With more, or with so many in a row, the file may well be only partly labelled.
_FEW_EMPTY, _LONGEST_EMPTY_RUN = 0.1, 10


def is_empty(cell: Any, known: Collection[str] = ()) -> bool:
    """An empty list is not: it says that there are no tags."""
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in _NO_VALUE and cell not in known)


def spellings_in(cells: Iterable[list[str] | str]) -> list[str]:
    """Every mention of a tag in a column, whose cells are lists or joined names."""
    mentions, texts = [], []
    for cell in cells:
        if isinstance(cell, list):
            mentions += cell
        else:
            texts.append(cell)
    usual = next((one for one in _SEPARATORS if any(map(one.search, texts))), _SEPARATORS[0])
    pieces = [piece for text in texts for piece in _split(text, usual)]
    # A row that was joined by another mark shows by its parts, which are tags elsewhere.
    names = {piece.casefold() for piece in {*mentions, *pieces}}
    joined = {
        piece
        for piece in set(pieces)
        for parts in (_split(piece, separator) for separator in _SEPARATORS)
        if parts != [piece] and names.issuperset(map(str.casefold, parts))
    }
    return [*mentions, *(piece for piece in pieces if piece not in joined)]


def tags_in(cell: Any, names: Sequence[str]) -> frozenset[int]:
    """Raises ValueError."""
    if (members := members_of(cell)) is None:
        members = _joined(text_of(cell), names, _SEPARATORS)
    tags = set()
    for member in members:
        if len(found := matching_names(member, names)) != 1:
            raise ValueError(f"{shorten(member, 60)!r} is not one of its tags. Use some of: {listed(names)}.")
        tags.add(names.index(found[0]))
    return frozenset(tags)


def about_empty_cells(file: str, question: str, empty: Sequence[bool]) -> list[str]:
    """For when the user has not said what they mean. Raises FileError if they are many."""
    if not (count := sum(empty)):
        return []
    found = f"{count:,} of {len(empty):,} rows have an empty cell for {shorten(question)!r}"
    run = max(len(list(rows)) for is_blank, rows in groupby(empty) if is_blank)
    if count > _FEW_EMPTY * len(empty) or run >= _LONGEST_EMPTY_RUN:
        together = f", {run:,} of them in a row" if run >= _LONGEST_EMPTY_RUN else ""
        raise FileError(
            file,
            f"{found}{together}. If those have no tags, pass --empty-tags none. If they are not labelled yet, "
            "pass --empty-tags unlabelled.",
        )
    return [
        f"{found}, and count as having no tags. If they are not labelled yet, pass --empty-tags unlabelled."
    ]


def _joined(text: str, names: Sequence[str], separators: Sequence[re.Pattern[str]]) -> list[str]:
    """A name may itself hold a separator, so only what is no name is divided further."""
    if not separators or matching_names(text, names):
        return [text]
    return [name for piece in _split(text, separators[0]) for name in _joined(piece, names, separators[1:])]


def _split(text: str, separator: re.Pattern[str]) -> list[str]:
    return [piece.strip() for piece in separator.split(text) if piece.strip()]


def members_of(cell: Any) -> list[str] | None:
    """None unless it is a list. Raises ValueError."""
    if isinstance(cell, str) and (inside := _BRACKETED.fullmatch(cell.strip())):
        with suppress(strict_json.JsonError):
            cell = strict_json.parse(cell) or []
        if isinstance(cell, str):
            quoted = map("".join, _MEMBER.findall(inside[1] or inside[2] or ""))
            cell = [re.sub(r"""\\([\\'"])""", r"\1", member) for member in quoted]
    if isinstance(cell, dict) or (
        isinstance(cell, list) and any(isinstance(one, dict | list) for one in cell)
    ):
        raise ValueError("tags must be a list of names, or names joined by ; , | or #.")
    if not isinstance(cell, list):
        return None
    return [name for one in cell if one is not None and (name := text_of(one).strip())]
