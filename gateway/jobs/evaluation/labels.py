"""A label as a file spells it, to the index of its option."""

import re
from typing import Any

from gateway.core.decision import NO, YES, Question
from gateway.core.errors import shorten
from gateway.data.row import listed, matching_names
from gateway.dialects.shared.wire import text_of

# Spreadsheets save a boolean in their own language.
_SIDES = {
    **dict.fromkeys(("true", "yes", "y", "t", "wahr", "vrai", "verdadero", "vero", "waar"), YES),
    **dict.fromkeys(("false", "no", "n", "f", "falsch", "faux", "falso", "onwaar"), NO),
}
# 2, 2.0 or 2.00E+00. Three zeros alone could be thousands.
_WHOLE = re.compile(r"([-+]?[0-9]{1,9})(?:[.,]0{1,2}|(?:[.,]0+)?[eE]\+?0+)?")
_UNSTATED = ("n/a", "#n/a", "na", "nan", "null", "none", "-", "\\n")


def option_of(label: Any, question: Question, first_level: int | None = None) -> int | None:
    """None for a row that has no label. Raises ValueError."""
    if label is None:
        return None
    names = [option.name for option in question.options]
    text = text_of(label)
    named = [names.index(name) for name in matching_names(text, names)]
    whole = _WHOLE.fullmatch(text.strip())
    number = int(whole[1]) if whole else None
    if not named and number is not None and str(number) in names:
        named = [names.index(str(number))]
    if not named and not text.strip():
        return None

    if question.kind == "noul":
        side = _SIDES.get(text.strip().lower(), {1: YES, 0: NO, None: None}.get(number))
        if side is not None:
            return side
        expected = "Use true or false."
    elif question.kind == "score" and number is not None:
        return _level(number, isinstance(label, str), named, len(names), first_level)
    elif len(named) == 1 and names.count(names[named[0]]) == 1:
        return named[0]
    elif named:
        raise ValueError(f"the label {shorten(text, 60)!r} fits more than one option.")
    else:
        expected = f"Use one of: {listed(names)}."
    if text.strip().lower() in _UNSTATED:
        expected += " Leave it empty for a row that has no label."
    raise ValueError(f"the label {shorten(text, 60)!r} is not an answer to this question. {expected}")


def _level(number: int, is_text: bool, named: list[int], count: int, first_level: int | None) -> int:
    first = first_level or 0
    position = number - first
    if is_text and named and first_level is None:
        if 0 <= position < count and position != named[0]:
            raise ValueError(
                f"the label {number} could be the level of that name, or a position counted from 0. "
                "Give the lowest level's number with --first-level."
            )
        return named[0]
    if not 0 <= position < count:
        raise ValueError(
            f"the label {number} is not a level: they are numbered {first} to {first + count - 1}. "
            "--first-level gives the lowest level another number."
        )
    return position
