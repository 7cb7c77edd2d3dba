"""Makes a Choice of a label column, for a file that comes with no questions."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from gateway.core.decision import MAX_OPTIONS
from gateway.core.errors import shorten
from gateway.data import FileError, Rows
from gateway.data.row import fold_name, listed, matching_names
from gateway.dialects.shared.wire import text_of
from gateway.jobs.evaluation.examples import InferredChoice, brings_questions
from gateway.jobs.evaluation.labels import sole_label

# Spreadsheets and pandas turn 2 into 2.0.
_WHOLE = re.compile(r"(-?[0-9]{1,9})[.,]0{1,2}")


def questions_from_labels(rows: Rows, columns: Sequence[str]) -> dict[str, Any] | None:
    """None for rows that bring their own questions."""
    if not columns and brings_questions(rows):
        return None
    if not columns and not matching_names("label", rows.columns):
        raise FileError(rows.name, f"name the labels' column with --label. It has: {listed(rows.columns)}.")
    # As the caller spelled it, or else in lower case, so that `use` needn't follow the file's own spelling.
    return {name: _choice(rows, name) for name in rows.select(columns or ["label"])}


def _choice(rows: Rows, column: str) -> dict[str, Any]:
    spellings: dict[str, Counter[str]] = {}
    for row in rows:
        try:
            value = sole_label(row.get(column)) if row.has(column) else None
        except ValueError as error:
            raise row.error(f"{shorten(column)!r}: {error}") from None
        if isinstance(value, dict | list):
            raise row.error(f"{shorten(column)!r} must hold one label, as text or a number.")
        if text := "" if value is None else " ".join(text_of(value).split()):
            text = whole[1] if (whole := _WHOLE.fullmatch(text)) else text
            spellings.setdefault(fold_name(text), Counter())[text] += 1
        if len(spellings) > MAX_OPTIONS:
            reason = (
                f"{shorten(column)!r} has more than {MAX_OPTIONS} different values, and a question can have at most "
                f"{MAX_OPTIONS} options. Name the labels' column with --label, or merge some labels."
            )
            raise FileError(rows.name, reason)
    if len(spellings) < 2:
        raise FileError(rows.name, f"{shorten(column)!r} has fewer than two different labels.")
    for name in spellings:
        if (bare := name.rstrip(".,;:")) != name and bare in spellings:
            both = listed([min(spellings[bare]), min(spellings[name])])
            reason = f"{shorten(column)!r} has the labels {both}. Correct one, or list the options with --questions."
            raise FileError(rows.name, reason)
    # -1, 0 and 1 alone could as well be three sentiments.
    if {"-1", "0", "1", "2"} <= spellings.keys() and all(
        name.isdigit() for name in spellings.keys() - {"-1"}
    ):
        raise FileError(
            rows.name,
            f"{shorten(column)!r} has classes numbered from 0, and also -1, which often means no label. "
            "Empty those cells or, if it is a class, list the options with --questions.",
        )
    # Labels that differ only in case or spacing are one option, in its most common spelling.
    names = [max(sorted(counts), key=counts.__getitem__) for counts in spellings.values()]
    return InferredChoice(type="choice", criteria=dict.fromkeys(sorted(names)))
