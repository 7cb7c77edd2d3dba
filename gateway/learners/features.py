"""A state's numbers, categories and dates as a row of a table."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy

from gateway.learners.learner import Vectors
from gateway.policy.field_values import category_digest, moment_in, number_in
from gateway.policy.profile import DatePart, Feature
from gateway.policy.states import StateField

_MOST_CATEGORIES, _FEWEST_ROWS = 256, 3
# The days that the rows must span. Within less, a part has not come round again, and only says how late it is.
_RECURS_AFTER: Mapping[DatePart, int] = {"hour": 2, "weekday": 14, "day": 90, "month": 720}
_TYPICAL_ROWS = 16

State = Mapping[str, Any]


def features_of(fields: Sequence[StateField], states: Sequence[State]) -> Iterator[Feature]:
    for field in fields:
        values = [value for state in states if (value := state.get(field.name)) is not None]
        if field.kind == "number":
            yield Feature(field=field.name, part="number")
        elif field.kind == "category":
            counts = Counter(map(category_digest, values))
            for digest in sorted(counts, key=lambda one: (-counts[one], one))[:_MOST_CATEGORIES]:
                if counts[digest] >= _FEWEST_ROWS:
                    yield Feature(field=field.name, part="category", category=digest)
        elif field.kind == "date":
            days = sorted(moment.toordinal() for moment in map(moment_in, values) if moment)
            # Without the ends, where one mistyped year would stand.
            span = days[-1 - len(days) // 50] - days[len(days) // 50] if days else 0
            yield from (
                Feature(field=field.name, part=part) for part, least in _RECURS_AFTER.items() if span >= least
            )


def table_of(features: Sequence[Feature], states: Sequence[State]) -> Vectors:
    """NaN stands for a value that is missing, or that can't be read."""
    table = numpy.full((len(states), len(features)), numpy.nan, numpy.float32)
    read: dict[str, list[Any]] = {}
    for column, feature in zip(table.T, features, strict=True):
        if feature.field not in read:
            reader: Any = {"number": number_in, "category": category_digest}.get(feature.part, moment_in)
            values = (state.get(feature.field) for state in states)
            read[feature.field] = [None if value is None else reader(value) for value in values]
        column[:] = [
            numpy.nan if value is None else _part_of(value, feature) for value in read[feature.field]
        ]
    return table


def typical_rows(features: Sequence[Feature], fields: Sequence[StateField], table: Vectors) -> Vectors:
    """Values that span each field which the rows always had, each in an order of its own. The others are NaN."""
    typical, random = (
        numpy.full((_TYPICAL_ROWS, len(features)), numpy.nan, numpy.float32),
        numpy.random.default_rng(0),
    )
    spread = ((numpy.arange(_TYPICAL_ROWS) + 0.5) * len(table) / _TYPICAL_ROWS).astype(int)
    for field in fields:
        if field.presence == "filled" and (
            own := [at for at, one in enumerate(features) if one.field == field.name]
        ):
            ranked = table[:, own][numpy.lexsort(table[:, own].T)]
            typical[:, own] = ranked[random.permutation(spread)]
    return typical


def _part_of(value: Any, feature: Feature) -> float:
    if not isinstance(value, datetime):
        return float(value == feature.category if feature.part == "category" else value)
    hour = value.hour + value.minute / 60
    return {"hour": hour, "weekday": value.weekday(), "day": value.day, "month": value.month}[feature.part]
