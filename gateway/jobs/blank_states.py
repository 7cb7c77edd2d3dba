"""Finds the rows that give a model nothing to read, since it would answer them all the same."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gateway.data import FileError, Row
from gateway.data.row import listed
from gateway.policy.states import is_blank


class Blanks(NamedTuple):
    notes: list[str]
    # Whether no row has anything to read.
    is_all: bool


def find_blanks(rows: Iterable[Row], columns: Sequence[str]) -> Blanks:
    """`columns` make the state. With none, it is the whole row."""
    count = blank = first = 0
    # Whether any row fills it.
    filled: dict[str, bool] = {}
    for row in rows:
        try:
            state = {name: row.get(name) for name in columns} if columns else row.state()
        except FileError:
            # It fails in its turn, with its own reason.
            continue
        count += 1
        if is_blank(state):
            blank, first = blank + 1, first or row.number
        if isinstance(state, dict) and (count == 1 or not all(filled.values())):
            for name in state if count == 1 else filled:
                filled[name] = filled.get(name) or not is_blank(state.get(name))
    notes = []
    if empty := [name for name, has_text in filled.items() if not has_text]:
        notes.append(f"{listed(empty)} {'is' if len(empty) == 1 else 'are'} empty in every row.")
    if blank and not (blank == count and empty):
        notes.append(
            f"Rows with a blank state, whose answers mean nothing: {blank:,}. The first is row {first:,}."
        )
    return Blanks(notes, 0 < blank == count)


def refuse_all_blank(name: str, blanks: Blanks) -> None:
    if blanks.is_all:
        raise FileError(name, f"there is nothing to read. {blanks.notes[0]} Check the file, and --state.")
