"""Makes a question of a column of labels or of tags, for a file that comes with no questions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from gateway.core.decision import MAX_OPTIONS
from gateway.core.errors import shorten
from gateway.data import FileError, Rows
from gateway.data.row import fold_name, listed, matching_names
from gateway.dialects.shared.wire import text_of
from gateway.jobs.evaluation.examples import InferredQuestion, brings_questions
from gateway.jobs.evaluation.labels import names_marked, sole_label
from gateway.jobs.evaluation.tag_cells import is_empty, members_of, spellings_in

# Spreadsheets and pandas turn 2 into 2.0.
_WHOLE = re.compile(r"(-?[0-9]{1,9})[.,]0{1,2}")


def questions_from_labels(
    rows: Rows, columns: Sequence[str], tags: Sequence[str] = (), out_of_scope: Sequence[str] = ()
) -> dict[str, Any] | None:
    """None for rows that bring their own questions."""
    if tags:
        choices = (
            {name: _choice(rows, name, out_of_scope) for name in rows.select(columns)} if columns else {}
        )
        return choices | {name: _tags(rows, name, out_of_scope) for name in rows.select(tags)}
    if not columns and brings_questions(rows):
        return None
    if not columns and not matching_names("label", rows.columns):
        raise FileError(rows.name, f"name the labels' column with --label. It has: {listed(rows.columns)}.")
    # As the caller spelled it, or else in lower case, so that `use` needn't follow the file's own spelling.
    return {name: _choice(rows, name, out_of_scope) for name in rows.select(columns or ["label"])}


def _choice(rows: Rows, column: str, out_of_scope: Sequence[str]) -> dict[str, Any]:
    spellings: dict[str, Counter[str]] = {}
    for row in rows:
        try:
            value = sole_label(row.get(column)) if row.has(column) else None
        except ValueError as error:
            raise row.error(f"{shorten(column)!r}: {error}") from None
        if isinstance(value, dict | list):
            raise row.error(f"{shorten(column)!r} must hold one label, as text or a number.")
        if (
            text := ""
            if value is None or names_marked(value, out_of_scope)
            else " ".join(text_of(value).split())
        ):
            text = whole[1] if (whole := _WHOLE.fullmatch(text)) else text
            spellings.setdefault(fold_name(text), Counter())[text] += 1
        if len(spellings) > MAX_OPTIONS:
            reason = (
                f"{shorten(column)!r} has more than {MAX_OPTIONS} different values, and a question can have at most "
                f"{MAX_OPTIONS} options. Name the labels' column with --label, or merge some labels. If a row can have "
                "several, name it with --tags."
            )
            raise FileError(rows.name, reason)
    if len(spellings) < 2:
        raise FileError(rows.name, f"{shorten(column)!r} has fewer than two different labels.")
    # -1, 0 and 1 alone could as well be three sentiments.
    if {"-1", "0", "1", "2"} <= spellings.keys() and all(
        name.isdigit() for name in spellings.keys() - {"-1"}
    ):
        raise FileError(
            rows.name,
            f"{shorten(column)!r} has classes numbered from 0, and also -1, which often means no label. "
            "Empty those cells or, if it is a class, list the options with --questions.",
        )
    return _question("choice", spellings, rows, column)


def _tags(rows: Rows, column: str, out_of_scope: Sequence[str]) -> dict[str, Any]:
    spellings: dict[str, Counter[str]] = {}
    for name in spellings_in(
        cell for cell in _cells_of_tags(rows, column) if not names_marked(cell, out_of_scope)
    ):
        spellings.setdefault(fold_name(name), Counter())[" ".join(name.split())] += 1
    if not 0 < len(spellings) <= MAX_OPTIONS:
        raise FileError(
            rows.name,
            f"{shorten(column)!r} has {len(spellings):,} different tags, and a question takes from 1 to {MAX_OPTIONS}. "
            "Name a column that holds lists, or names that are joined by ; , | or #.",
        )
    return _question("tags", spellings, rows, column)


def _cells_of_tags(rows: Rows, column: str) -> Iterator[list[str] | str]:
    for row in rows:
        if row.has(column) and not is_empty(cell := row.get(column)):
            try:
                yield text_of(cell) if (members := members_of(cell)) is None else members
            except ValueError as error:
                raise row.error(f"{shorten(column)!r}: {error}") from None


def _question(kind: str, spellings: dict[str, Counter[str]], rows: Rows, column: str) -> dict[str, Any]:
    for name in spellings:
        if (bare := name.rstrip(".,;:")) != name and bare in spellings:
            both = listed([min(spellings[bare]), min(spellings[name])])
            reason = f"{shorten(column)!r} has the labels {both}. Correct one, or list the options with --questions."
            raise FileError(rows.name, reason)
    # Labels that differ only in case or spacing are one option, in its most common spelling.
    names = [max(sorted(counts), key=counts.__getitem__) for counts in spellings.values()]
    return InferredQuestion(type=kind, criteria=dict.fromkeys(sorted(names)))
