"""Hugging Face stores a label as a number, and keeps the numbers' names apart, in the data set's features."""

from collections.abc import Mapping, Sequence
from typing import Any

_UNLABELLED = -1


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """For each column that holds a ClassLabel, or a list of them."""
    found = {}
    for column, feature in features.items():
        # A list has been spelled in both of these ways.
        item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(item, dict) and item.get("_type") == "ClassLabel" and item.get("names"):
            found[column] = list(map(str, item["names"]))
    return found


def named(value: Any, names: Sequence[str]) -> Any:
    """Raises ValueError for a number that has no name."""
    if isinstance(value, list):
        return [named(item, names) for item in value if item != _UNLABELLED]
    if type(value) is not int:
        return value
    if value == _UNLABELLED:
        return None
    if not 0 <= value < len(names):
        raise ValueError(f"it holds the class {value}, and only 0 to {len(names) - 1} have names")
    return names[value]


def about_class_names(columns: Mapping[str, Sequence[str]]) -> list[str]:
    return [
        f"The numbers in {column!r} are read as their classes' names, and -1 as empty." for column in columns
    ]
