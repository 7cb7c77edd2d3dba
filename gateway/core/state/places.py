"""A state as text or JSON, and places in it."""

import json
from typing import Any, NamedTuple

Path = tuple[str | int, ...]

# The standard encoder, because orjson refuses integers past 64 bits.
_encode = json.JSONEncoder(ensure_ascii=False).encode


class Place(NamedTuple):
    """The value at `path`, or a part of it: a text's characters, an array's items, or an object's fields."""

    path: Path = ()
    start: int | None = None
    # One past the last.
    end: int | None = None
    fields: tuple[str, ...] | None = None

    @property
    def is_whole(self) -> bool:
        return self.start is None and self.fields is None


def text_of(content: Any) -> str:
    return content if isinstance(content, str) else _encode(content)


def value_at(state: Any, path: Path) -> Any:
    for key in path:
        state = state[key]
    return state


def content_at(state: Any, place: Place) -> Any:
    value = value_at(state, place.path)
    if place.fields is not None:
        return {name: value[name] for name in place.fields}
    return value if place.is_whole else value[place.start : place.end]
