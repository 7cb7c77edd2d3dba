"""Learns the shape of a question's states, so that serving can tell a state that the rows could not have had."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from gateway.core.state.places import text_of
from gateway.data.row import matching_names
from gateway.learn.field_kinds import are_short, with_kind
from gateway.policy.field_values import category_digest, number_in
from gateway.policy.states import FieldKind, StateField, StateShape, form_of, is_blank

# A field that so many rows have counts as always there: too few lack it for a test to see how they fare.
_NEARLY_ALL = 0.98
# A rarer key may be a caller's data, as in a map of names, and is not stored.
_FEWEST_ROWS_A_FIELD = 5
_MOSTLY = 0.9
# A number is far outside those seen if it is past them by this share of their range.
_MARGIN = 0.2
_ROLES: Mapping[FieldKind | None, Literal["text", "value", "id"]] = {
    "text": "text", "number": "value", "category": "value", "id": "id",
}  # fmt: skip
_NUMBER = re.compile(r"[-+]?[0-9.,]+")
_NAMES_AN_ID = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|number|index|time|timestamp))$|[a-z](Id|ID)$")


def shape_of(
    states: Sequence[Any], column: str | None, kinds: Mapping[str, FieldKind] | None, notes: list[str]
) -> StateShape:
    """`column` is the one that they were taken from, if there is just one.

    `kinds` are those that the user has stated. With None, no field gets one. It adds to `notes`.
    """
    forms = Counter(map(form_of, states))
    objects = [state for state in states if isinstance(state, dict)]
    counts = Counter(name for state in objects for name in state)
    least = min(len(objects), max(_FEWEST_ROWS_A_FIELD, (1 - _NEARLY_ALL) * len(objects)))
    orders = Counter(map(tuple, objects))
    usual = min(orders, key=lambda order: (-orders[order], order), default=())
    names = [name for name in dict.fromkeys([*usual, *sorted(counts)]) if counts[name] >= least]
    filled = {name: [state[name] for state in objects if not is_blank(state.get(name))] for name in names}
    has_text, fields = not all(map(are_short, filled.values())), []
    for name, values in filled.items():
        field = StateField(name, "optional", _role(name, values, has_text))
        if kinds is not None:
            field = with_kind(
                field, values, kind := next((kinds[one] for one in matching_names(name, kinds)), None), notes
            )
            field = replace(
                field, role=_ROLES.get(field.kind, field.role) if kind or field.kind != "text" else field.role
            )
        count = sum(field.conform(value) is not None for value in values)
        # No answer rests on an id, so a caller needn't have one yet.
        presence = "optional" if field.kind == "id" else _presence(count, counts[name], len(objects))
        fields.append(replace(field, presence=presence))
    return StateShape(
        forms=tuple(sorted(forms, key=lambda form: (-forms[form], form))),
        fields=tuple(fields),
        allows_others=len(names) < len(counts),
        column=None if column in counts else column,
        sorts_inner_keys=forms.keys() != {"text"},
    )


def having_seen(shape: StateShape, states: Sequence[Any]) -> StateShape:
    """With the categories and the ranges of these conformed states."""
    fields = []
    for field in shape.fields:
        values = [
            one[field.name] for one in states if isinstance(one, dict) and one.get(field.name) is not None
        ]
        if field.kind == "category":
            field = replace(field, categories=tuple(sorted(set(map(category_digest, values)))))
        elif field.kind == "number" and (
            numbers := [one for one in map(number_in, values) if one is not None]
        ):
            lowest, highest = min(numbers), max(numbers)
            margin = _MARGIN * (highest - lowest)
            # However wide their range, a negative number is new among amounts that never were.
            least = lowest - margin if lowest < 0 else max(0.0, lowest - margin)
            field = replace(field, limits=(least, highest + margin))
        fields.append(field)
    return replace(shape, fields=tuple(fields))


def _presence(filled: int, present: int, rows: int) -> Literal["filled", "present", "optional"]:
    return (
        "filled"
        if filled >= _NEARLY_ALL * rows
        else "present"
        if present >= _NEARLY_ALL * rows
        else "optional"
    )


def _role(name: str, values: Sequence[Any], has_text: bool) -> Literal["text", "value", "id"]:
    if not are_short(values):
        return "text"
    texts = list(map(text_of, values))
    is_unique = has_text and len(set(texts)) >= _MOSTLY * len(texts) and all(map(str.isascii, texts))
    # An amount is as unique as an id, but it bears on the answer.
    is_amount = all(map(_NUMBER.fullmatch, texts)) and not _NAMES_AN_ID.search(name)
    return "id" if is_unique and not is_amount else "value"
