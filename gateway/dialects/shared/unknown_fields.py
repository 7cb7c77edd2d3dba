"""Fields that the gateway doesn't know. The reply names them, and one that holds media is refused."""

import re
from collections.abc import Set
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from gateway.core.errors import InvalidRequestError, Location, shorten
from gateway.dialects.shared import media
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import Wire

_MOST_NAMED = 20
_LONGEST_STEP = 60
_MEDIA_NAME = re.compile(
    r"(?<![a-z])(?:asset|attachment|audio|document|file|frame|image|img|media|photo|picture|recording|screenshot"
    r"|video)s?(?![a-z])"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LINK = re.compile(r"(?:https?|file|gs|s3)://", re.I)
_MEDIA_ENDINGS = (
    ".bmp", ".flac", ".gif", ".heic", ".jpeg", ".jpg", ".m4a", ".mov", ".mp3", ".mp4", ".ogg", ".pdf", ".png",
    ".tif", ".tiff", ".wav", ".webm", ".webp",
)  # fmt: skip


@cache
def fields_of(model: type[Wire], *others: str) -> frozenset[str]:
    return frozenset([*model.model_fields, *others])


@dataclass(slots=True)
class IgnoredFields:
    # The first few, so that a reply can't grow with its request.
    paths: list[str] = field(default_factory=list)
    count: int = 0

    def check(self, given: Json, known: Set[str], at: Location = ()) -> None:
        if given.keys() <= known:
            return
        for name, value in given.items():
            if name not in known and value is not None:
                refuse_media(name, value, at)
                self.add((*at, name))

    def add(self, at: Location) -> None:
        self.count += 1
        if len(self.paths) < _MOST_NAMED:
            self.paths.append(".".join(shorten(str(step), _LONGEST_STEP) for step in at))

    def include(self, other: "IgnoredFields") -> None:
        self.count += other.count
        self.paths += other.paths[: _MOST_NAMED - len(self.paths)]

    def named_in(self, reply: Json) -> Json:
        if self.count:
            unnamed = self.count - len(self.paths)
            reply["x_ignored"] = [*self.paths, *([f"and {unnamed} more"] if unnamed else [])]
        return reply


def refuse_media(name: str, value: Any, at: Location) -> None:
    """For a field that would be ignored. An answer about a picture that the model never saw looks like any other."""
    if _holds_media(value, _names_media(name)):
        raise InvalidRequestError(
            (*at, name),
            "this field is not known here, and the model would not see the file that it holds. Send images and "
            "recordings inline: beside `state` in `images` or `audio`, or in a message as content parts.",
            "unsupported",
        )


def _holds_media(value: Any, named: bool) -> bool:
    """A link counts only if it is `named` as media, since callers also send links for their own logs."""
    if isinstance(value, str):
        linked = named and (_LINK.match(value) or value[-5:].lower().endswith(_MEDIA_ENDINGS))
        return bool(linked) or media.is_inline(value)
    if isinstance(value, list):
        return _is_file(value) or any(_holds_media(one, named) for one in value)
    if isinstance(value, dict):
        named = named or _names_media(value.get("type"))
        return any(
            _holds_media(one, named or _names_media(key))
            for key, one in value.items()
            if isinstance(one, str | list | dict)
        )
    return False


def _names_media(name: object) -> bool:
    return isinstance(name, str) and bool(
        _MEDIA_NAME.search(_WORD_START.sub("_", name[:_LONGEST_STEP]).lower())
    )


def _is_file(numbers: list[Any]) -> bool:
    """JavaScript writes a Buffer as an array of its bytes."""
    start = numbers[: media.SIGNATURE_BYTES]
    return (
        len(start) == media.SIGNATURE_BYTES
        and all(type(one) is int and 0 <= one < 256 for one in start)
        and media.kind_of(bytes(start)) is not None
    )
