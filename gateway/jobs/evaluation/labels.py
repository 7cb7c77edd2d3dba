"""A label as a file spells it, to the index of its option."""

import re
from collections.abc import Mapping, Sequence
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
_UNSTATED = ("n/a", "#n/a", "na", "nan", "null", "none", "-", "-1", "\\n")
# A list of at most one label, as pandas and Hugging Face write it in a CSV.
_LIST_AS_TEXT = re.compile(r"""\[\s*+(?:'([^']*)'|"([^"]*)"|([0-9]+))?\s*\]""")


def sole_label(label: Any) -> Any:
    """Tools that allow several labels save one in a list, and none as an empty list. Raises ValueError."""
    if isinstance(label, str) and (found := _LIST_AS_TEXT.fullmatch(label.strip())):
        return found[1] or found[2] or found[3]
    if not isinstance(label, list):
        return label
    if len(different := {text_of(one): one for one in label if one is not None}) > 1:
        raise ValueError(
            f"the row has several labels ({listed(different)}), and a question takes one. Keep one, or learn "
            "them as tags, with fit --tags."
        )
    return next(iter(different.values()), None)


def names_marked(label: Any, marks: Sequence[str]) -> list[str]:
    """Those of --out-of-scope that this label is."""
    try:
        text = text_of(sole_label(label)) if marks and label is not None else ""
    except ValueError:
        return []
    whole = _WHOLE.fullmatch(text.strip())
    return matching_names(whole[1] if whole and text not in marks else text, marks) if text else []


def without_id(name: str, question: str) -> str:
    """A flag may put a question's id and a colon before an option's name."""
    return name.removeprefix(f"{question}:")


def current_name(name: str, renamed: Mapping[str, str]) -> str:
    return next((renamed[old] for old in matching_names(name, renamed)), name)


def options_by_number(classes: Sequence[str], question: Question, first_level: int | None) -> dict[str, int]:
    """For classes whose numbers answer the question where their names don't, as 1 for `toxic` is a noul's yes."""

    def option(label: Any) -> int | None:
        try:
            return option_of(label, question, first_level)
        except ValueError:
            return None

    by_name = list(map(option, classes))
    if None not in by_name:
        return {}
    found = {}
    for number, (name, named) in enumerate(zip(classes, by_name, strict=True)):
        numbered = option(number + (first_level or 0) * (question.kind == "score"))
        if numbered is None or named not in (None, numbered):
            return {}
        found[name] = numbered
    return found


def option_of(label: Any, question: Question, first_level: int | None = None) -> int | None:
    """None for a row that has no label. Raises ValueError."""
    names = [option.name for option in question.options]
    if label is not None and text_of(label) not in names:
        label = sole_label(label)
    if label is None:
        return None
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
