"""The official SDKs' images: each is listed in `assets`, under a placeholder that stands for it in the state."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from gateway.core import prompts
from gateway.core.decision import Decision
from gateway.core.errors import InvalidRequestError, Location
from gateway.core.reads import Media
from gateway.dialects.shared import media
from gateway.dialects.shared.requests import Json, RawRequest
from gateway.dialects.shared.unknown_fields import IgnoredFields, fields_of
from gateway.dialects.shared.wire import Wire, text_of, validate

_SDK_PLACEHOLDER = re.compile("<image:[0-9a-f]{32}>")
_ASKING = ("instructions", "criteria")
# No request holds a lone surrogate, so one can keep a placeholder's place without meeting another placeholder.
_FIRST_SURROGATE = 0xD800


class _Asset(Wire):
    type: Literal["image"] | None = None
    format: str | None = None
    data_base64: str | None = None
    part: str | None = None


def place_assets(raw: RawRequest, ignored: IgnoredFields) -> tuple[Json, tuple[Media, ...]]:
    """The images, and the request with each one's number for its placeholder, which is often random."""
    document, assets = raw.document, raw.document.get("assets")
    if not assets or not isinstance(assets, dict):
        return document, ()
    media.check_count(list(assets), ("assets",), raw.settings)
    images = tuple(_image(name, asset, raw, ignored) for name, asset in assets.items())
    questions = document.get("questions")
    questions = questions if isinstance(questions, dict) else {}
    asked = [one.get(key) for one in questions.values() if isinstance(one, dict) for key in _ASKING]
    for name in assets:
        if mentions(asked, name) and not mentions(
            [document.get("state"), document.get("instructions")], name
        ):
            raise InvalidRequestError(
                ("assets", name),
                "every question sees every image, so an image can't belong to one question. Put it in the state.",
                "unsupported",
            )
    marks = _marks(assets)

    def marked(holder: Any, keys: tuple[str, ...]) -> Any:
        if not isinstance(holder, dict):
            return holder
        return holder | {key: _replace(holder[key], marks) for key in keys if key in holder}

    document = marked(document, ("state", *_ASKING))
    if questions:
        document["questions"] = {key: marked(one, _ASKING) for key, one in questions.items()}
    return document, images


def with_placeholders(decision: Decision, sent: Json) -> Decision:
    """Windows and explanations must give places in the caller's own text, which has the placeholders."""
    if not (sent.get("assets") and isinstance(sent["state"], str | dict | list)):
        return decision
    marks = _marks(sent["assets"])
    return replace(decision, structure=sent["state"], spell=lambda part: text_of(_replace(part, marks)))


def refuse_missing_assets(state: str) -> None:
    """The Python SDK sends only the placeholder of an image that is formatted into text and not attached."""
    if missing := _SDK_PLACEHOLDER.search(state):
        raise InvalidRequestError(
            ("state",),
            f"{missing[0]} stands for an image that was not sent. Attach it, or add it to `assets`.",
        )


def _marks(assets: Json) -> dict[str, str]:
    return {name: prompts.IMAGE_MARK.format(number) for number, name in enumerate(assets, 1)}


def _image(name: str, given: Any, raw: RawRequest, ignored: IgnoredFields) -> Media:
    at: Location = ("assets", name)
    asset = validate(_Asset, given, at)
    ignored.check(given, fields_of(_Asset), at)
    if not name:
        raise InvalidRequestError(at, "a placeholder can't be empty. Name the image.")
    if asset.part is None:
        if asset.data_base64 is None:
            raise InvalidRequestError(at, "an asset needs `data_base64`, or the name of a multipart `part`.")
        return media.from_base64(asset.data_base64, "image", (*at, "data_base64"), raw.settings)
    found = [one.media for one in raw.attachments if one.name == asset.part]
    if [one.kind for one in found] != ["image"]:
        raise InvalidRequestError((*at, "part"), "the multipart body needs one image with this name.")
    return found[0]


def mentions(content: Any, name: str) -> bool:
    return any(name in text for text in strings_in(content))


def strings_in(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list | dict):
        for one in content.values() if isinstance(content, dict) else content:
            yield from strings_in(one)


def _replace(content: Any, marks: Mapping[str, str]) -> Any:
    if isinstance(content, list):
        return [_replace(one, marks) for one in content]
    if isinstance(content, dict):
        return {key: _replace(one, marks) for key, one in content.items()}
    if not isinstance(content, str):
        return content
    found = sorted((name for name in marks if name in content), key=len, reverse=True)
    for code, name in enumerate(found, _FIRST_SURROGATE):
        content = content.replace(name, chr(code))
    for code, name in enumerate(found, _FIRST_SURROGATE):
        content = content.replace(chr(code), marks[name])
    return content
