"""Learns the shape of a question's states, so that serving can tell a state that the rows could not have had."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from gateway.core.state.places import text_of
from gateway.policy.states import StateField, StateShape, form_of, is_blank

# A field that so many rows have counts as always there: too few lack it for a test to see how they fare.
_NEARLY_ALL = 0.98
# A rarer key may be a caller's data, as in a map of names, and is not stored.
_FEWEST_ROWS_A_FIELD = 5
_SHORT_WORDS, _SHORT_CHARACTERS, _MOSTLY = 3, 64, 0.9
_NUMBER = re.compile(r"[-+]?[0-9.,]+")
_NAMES_AN_ID = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|number|index|time|timestamp))$|[a-z](Id|ID)$")


def shape_of(states: Sequence[Any], column: str | None) -> StateShape:
    """`column` is the one that they were taken from, if there is just one."""
    forms = Counter(map(form_of, states))
    objects = [state for state in states if isinstance(state, dict)]
    counts = Counter(name for state in objects for name in state)
    least = min(len(objects), max(_FEWEST_ROWS_A_FIELD, (1 - _NEARLY_ALL) * len(objects)))
    orders = Counter(map(tuple, objects))
    usual = min(orders, key=lambda order: (-orders[order], order), default=())
    names = [name for name in dict.fromkeys([*usual, *sorted(counts)]) if counts[name] >= least]
    filled = {name: [state[name] for state in objects if not is_blank(state.get(name))] for name in names}
    has_text = not all(map(_are_short, filled.values()))
    fields = [
        StateField(
            name,
            _presence(len(filled[name]), counts[name], len(objects)),
            _role(name, filled[name], has_text),
        )
        for name in names
    ]
    return StateShape(
        forms=tuple(sorted(forms, key=lambda form: (-forms[form], form))),
        fields=tuple(fields),
        allows_others=len(names) < len(counts),
        column=None if column in counts else column,
        sorts_inner_keys=forms.keys() != {"text"},
    )


def _presence(filled: int, present: int, rows: int) -> Literal["filled", "present", "optional"]:
    return (
        "filled"
        if filled >= _NEARLY_ALL * rows
        else "present"
        if present >= _NEARLY_ALL * rows
        else "optional"
    )


def _role(name: str, values: Sequence[Any], has_text: bool) -> Literal["text", "value", "id"]:
    if not _are_short(values):
        return "text"
    texts = list(map(text_of, values))
    is_unique = has_text and len(set(texts)) >= _MOSTLY * len(texts) and all(map(str.isascii, texts))
    # An amount is as unique as an id, but it bears on the answer.
    is_amount = all(map(_NUMBER.fullmatch, texts)) and not _NAMES_AN_ID.search(name)
    return "id" if is_unique and not is_amount else "value"


def _are_short(values: Sequence[Any]) -> bool:
    """As numbers, dates, codes and categories are."""
    texts = (text_of(value) for value in values if not isinstance(value, dict | list))
    short = sum(len(text) <= _SHORT_CHARACTERS and len(text.split()) <= _SHORT_WORDS for text in texts)
    return short >= _MOSTLY * len(values)
