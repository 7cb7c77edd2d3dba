"""Tells from a field's name and values whether it is text, a number, a date, a category or an id."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from gateway.core.errors import ConfigurationError, shorten
from gateway.core.state.places import text_of
from gateway.data.row import listed, matching_names
from gateway.policy.field_values import (
    EPOCH,
    SERIAL,
    category_digest,
    is_missing,
    moment_in,
    name_in,
    number_in,
)
from gateway.policy.states import FIELD_KINDS, FieldKind, StateField, StateShape

_KINDS_IN_WORDS = {
    "text": "text in",
    "number": "numbers in",
    "category": "categories in",
    "date": "dates in",
    "id": "nothing to learn in the ids",
}
_MOST_CATEGORIES = 5000
_SHORT_WORDS, _SHORT_CHARACTERS, _MOSTLY = 3, 64, 0.9
# The share of a field's values that may be slips. Their rows then need review.
_SLIPS = 0.02
# The share of rows whose value stands alone is about that of new rows with a value never seen (Good and Turing).
_MOST_LONE_VALUES = 0.05
_FEWEST_ID_DIGITS = 6
_IS_AN_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid))$|[a-z](Id|ID)$")
_MAY_BE_AN_ID = re.compile(
    r"(?i:(^|[\W_])(key|no|nr|num|number|index|ref|reference|row|#))\.?$|[a-z](No|Number)$"
)
_NAMES_A_TIME = re.compile(
    r"(?i:(^|[\W_])(date|day|time|timestamp|ts|at|on|created|updated))$|[a-z](At|Date|Time)$"
)
_NAMES_A_CODE = re.compile(r"(?i:(^|[\W_])(code|zip|zipcode|postcode|sku))$|[a-z]Code$")
_NAMES_AN_AMOUNT = re.compile(r"(?i)amount|price|cost|total|balance|value|salary|income|revenue|score|size")
_CODE = re.compile(r"\S*[0-9]\S*")
_DATE_FORMATS = (
    "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m/%d", "%d %b %Y",
    "%d-%b-%y", "%b %d, %Y", "%B %d, %Y",
)  # fmt: skip
# From about the year 2000 on. Smaller numbers are more likely to be durations.
_EARLIEST = {EPOCH: 1e9, SERIAL: 36_000}


def with_kind(
    field: StateField, values: Sequence[Any], kind: FieldKind | None, notes: list[str]
) -> StateField:
    """`values` are those that are not blank, and `kind` is the user's word, if any."""
    present = [value for value in values if not is_missing(value)]
    if kind is None:
        return _guessed(field, values, present, notes)
    if kind == "category" and len(set(map(category_digest, values))) > _MOST_CATEGORIES:
        raise ConfigurationError(
            f"--field: {shorten(field.name)!r} has over {_MOST_CATEGORIES:,} different values, which is too many for "
            "a category. Make it text or an id."
        )
    if kind not in ("number", "date"):
        return replace(field, kind=kind)
    found = _as_numbers(field, present) if kind == "number" else _as_dates(field, present, is_named=True)
    if len(found) == 1 or (found and kind == "number"):
        return found[0]
    read: Callable[[Any], object] = number_in if kind == "number" else moment_in
    example = shorten(text_of(next(value for value in present if read(value) is None)), 60)
    usual = "1234.5" if kind == "number" else "2030-12-31"
    raise ConfigurationError(
        f"--field: {shorten(field.name)!r} has values such as {example!r}, which can't be read as a {kind}"
        f"{' in just one way' if found else ''}. Write them as {usual}, or choose another kind."
    )


def about_fields(shapes: Sequence[StateShape], stated: Mapping[str, FieldKind]) -> list[str]:
    """What was found. Raises ConfigurationError if the user has stated the kind of a field that there is not."""
    names = list(dict.fromkeys(field.name for shape in shapes for field in shape.fields if field.kind))
    for name in stated:
        if not matching_names(name, names):
            known = (
                f"They are: {listed(names)}."
                if names
                else "It is for a state of several, read without windows."
            )
            raise ConfigurationError(
                f"--field names {shorten(name)!r}, which is no field of the state. {known}"
            )
    lines = (describe_fields(shape) for shape in shapes if any(field.kind for field in shape.fields))
    return [
        f"{line} To correct one, pass --field NAME={'|'.join(FIELD_KINDS)}." for line in dict.fromkeys(lines)
    ]


def describe_fields(shape: StateShape) -> str:
    by_kind = {kind: [field.name for field in shape.fields if field.kind == kind] for kind in FIELD_KINDS}
    found = (
        f"{_KINDS_IN_WORDS[kind]} {listed(names, len(names))}" for kind, names in by_kind.items() if names
    )
    return f"Fields: {'; '.join(found)}."


def are_short(values: Sequence[Any]) -> bool:
    """As numbers, dates, codes and categories are."""
    texts = (text_of(value) for value in values if not isinstance(value, dict | list))
    short = sum(len(text) <= _SHORT_CHARACTERS and len(text.split()) <= _SHORT_WORDS for text in texts)
    return short >= _MOSTLY * len(values)


def _guessed(
    field: StateField, values: Sequence[Any], present: Sequence[Any], notes: list[str]
) -> StateField:
    name = shorten(field.name)
    if not present or any(isinstance(value, dict | list) for value in values):
        return replace(field, kind="text")
    if _IS_AN_ID.search(field.name):
        return replace(field, kind="id")
    if len(dates := _as_dates(field, present, bool(_NAMES_A_TIME.search(field.name)))) > 1:
        notes.append(
            f"In {name!r}, the day can't be told from the month, so it teaches nothing. Write dates as 2030-12-31."
        )
    if dates:
        return dates[0] if len(dates) == 1 else replace(field, kind="id")
    if not are_short(values):
        return replace(field, kind="text")
    counts = Counter(map(category_digest, values))
    if not _NAMES_A_CODE.search(field.name) and (numbers := _as_numbers(field, present)):
        if len(counts) >= _MOSTLY * len(values) and _count_rows(field.name, present):
            return replace(field, kind="id")
        if len(numbers) > 1 and (example := next(filter(_is_ambiguous, present), None)):
            notes.append(
                f"In {name!r}, {example} is read as {number_in(example)}. If that is wrong, save it as JSON would."
            )
        return numbers[0]
    lone = sum(count == 1 for count in counts.values())
    if lone <= _MOST_LONE_VALUES * len(values) and len(counts) <= _MOST_CATEGORIES:
        return replace(field, kind="category")
    return replace(
        field,
        kind="id" if _nearly_all(values, lambda one: _CODE.fullmatch(name_in(one)), 1 - _MOSTLY) else "text",
    )


def _as_numbers(field: StateField, values: Sequence[Any]) -> list[StateField]:
    """Each way of writing numbers that fits, the one that fits best first."""
    texts = [value for value in values if isinstance(value, str)]
    signs = Counter(
        sign for text in texts for sign in (text[0], text[-1]) if unicodedata.category(sign) == "Sc"
    )
    currency = min(signs, key=lambda sign: (-signs[sign], sign), default="")
    unread = {
        comma: sum(number_in(one, comma, currency) is None for one in values) for comma in (False, True)
    }
    # With a decimal comma, a point is understood too. So one that isn't followed by three digits speaks against it.
    has_point = any(re.search(r"\.(?![0-9]{3}(?![0-9]))[0-9]", text) for text in texts)
    return [
        replace(field, kind="number", decimal_comma=comma, currency=currency)
        for comma, count in unread.items()
        if count == min(unread.values()) <= _SLIPS * len(values)
        and not (comma and has_point and count == unread[False])
    ]


def _is_ambiguous(value: Any) -> bool:
    return isinstance(value, str) and "," in value and number_in(value) not in (None, number_in(value, True))


def _as_dates(field: StateField, values: Sequence[Any], is_named: bool) -> list[StateField]:
    """Each format that fits. Bare digits are dates only where the field is known to hold some."""
    distinct = list({text_of(value): value for value in values}.values())
    if not is_named and _nearly_all(distinct, lambda value: number_in(value) is not None):
        return []
    formats = [""] if _nearly_all(distinct, moment_in) else []
    for count, earliest in _EARLIEST.items() if is_named else ():
        if _nearly_all(distinct, partial(_counts_time, count, earliest)):
            formats = [count]
    if not formats:
        formats = [one for one in _DATE_FORMATS if _nearly_all(distinct, partial(moment_in, date_format=one))]
        unread = {one: sum(moment_in(value, one) is None for value in distinct) for one in formats}
        # "May" is both a short name and a whole one.
        readings = {
            tuple(moment_in(value, one) for value in distinct): one
            for one in formats
            if unread[one] == min(unread.values())
        }
        formats = list(readings.values())
    return [replace(field, kind="date", date_format=one) for one in formats]


def _counts_time(count: str, earliest: float, value: Any) -> bool:
    return (number_in(value) or 0) >= earliest and moment_in(value, count) is not None


def _count_rows(name: str, values: Sequence[Any]) -> bool:
    """Whether numbers that are nearly all different only tell rows apart. An amount may be as unique."""
    whole = [number for number in map(number_in, values) if isinstance(number, int)]
    if len(whole) < _MOSTLY * len(values) or _NAMES_AN_AMOUNT.search(name):
        return False
    digits = {len(str(number)) for number in whole}
    is_dense = len(set(whole)) == len(whole) and max(whole) - min(whole) < 2 * len(whole)
    is_even = len(set(whole)) == len(whole) and len(digits) == 1 and min(digits) >= _FEWEST_ID_DIGITS
    return is_dense or is_even or bool(_MAY_BE_AN_ID.search(name))


def _nearly_all(values: Sequence[Any], test: Callable[[Any], object], slips: float = _SLIPS) -> bool:
    # It stops at the first failure too many, as most formats fail at once.
    failures = (True for value in values if not test(value))
    return not any(islice(failures, int(slips * len(values)), None))
