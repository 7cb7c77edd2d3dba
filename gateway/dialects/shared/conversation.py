"""OpenAI-style messages and content parts, as a state."""

from typing import Any

from gateway.config.settings import Settings
from gateway.core.errors import InvalidRequestError, Location
from gateway.core.reads import Media
from gateway.dialects.shared import media
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.unknown_fields import IgnoredFields
from gateway.dialects.shared.wire import text_of

_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_TOOL_KEYS = (
    "name",
    "tool_calls",
    "function_call",
    "tool_call_id",
    "call_id",
    "arguments",
    "input",
    "refusal",
)
# An item that was copied from an earlier reply has an id and a status.
_TURN_KEYS = frozenset(["role", "type", "content", "output", "images", "id", "status", *_TOOL_KEYS])
_PART_KEYS = {
    kind: frozenset(["type", key])
    for kind, key in {
        **_TEXT_KEYS,
        "input_json": "data",
        "image_url": "image_url",
        "input_image": "image_url",
        "audio_url": "audio_url",
        "input_audio": "input_audio",
    }.items()
}


class Conversation:
    """Collects the media of the parts that it reads, and the fields that it doesn't."""

    def __init__(self, settings: Settings, ignored: IgnoredFields) -> None:
        self.media: list[Media] = []
        self._ignored = ignored
        self._settings = settings

    def text(self, content: Any, at: Location, *, takes_media: bool = True) -> str:
        if isinstance(content, str):
            return content
        if not isinstance(content, list):
            raise InvalidRequestError(at, "send a string, or a list of content parts.")
        texts = (self._part(part, (*at, index), takes_media) for index, part in enumerate(content))
        return "\n".join(text for text in texts if text is not None)

    def turn(self, message: Any, at: Location) -> Json:
        """A message, a tool call or a tool's output, with its parts as text."""
        if not isinstance(message, dict) or not isinstance(message.get("role", message.get("type")), str):
            raise InvalidRequestError(at, "send an object with a `role` and its `content`.")
        turn: Json = {"role": message["role"]} if "role" in message else {"type": message["type"]}
        for key in ("content", "output"):
            if message.get(key) is not None:
                turn[key] = self.text(message[key], (*at, key))
        turn.update((key, message[key]) for key in _TOOL_KEYS if message.get(key) is not None)
        self._ignored.check(message, _TURN_KEYS, at)
        if self.take_images(message, at):
            turn.setdefault("content", "")
        if len(turn) == 1:
            raise InvalidRequestError((*at, "content"), "this field is required. Add it.", "missing")
        return turn

    def take_images(self, message: Json, at: Location) -> bool:
        """Ollama's clients list them beside the content. Returns whether there were any."""
        images = message.get("images") or []
        if not isinstance(images, list):
            raise InvalidRequestError((*at, "images"), "send a JSON array here.")
        for index, image in enumerate(images):
            place = (*at, "images", index)
            self._keep(media.from_text(image, "image", place, self._settings), place)
        return bool(images)

    def _keep(self, found: Media, at: Location) -> None:
        self.media.append(found)
        media.check_count(self.media, at, self._settings)

    def _part(self, part: Any, at: Location, takes_media: bool) -> str | None:
        kind = part.get("type") if isinstance(part, dict) else None
        if not isinstance(kind, str):
            raise InvalidRequestError(at, "a content part is an object with a `type`.")
        if kind in _PART_KEYS:
            self._ignored.check(part, _PART_KEYS[kind], at)
        if kind in _TEXT_KEYS:
            text = part.get(_TEXT_KEYS[kind])
            if not isinstance(text, str):
                raise InvalidRequestError((*at, _TEXT_KEYS[kind]), "send a string here.")
            return text
        if kind == "input_json":
            if "data" not in part:
                raise InvalidRequestError((*at, "data"), "this field is required. Add it.", "missing")
            return text_of(part["data"])
        found = media_of_part(part, at, self._settings) if takes_media else None
        if found is None:
            taken = "text, JSON, image and audio" if takes_media else "text and JSON"
            raise InvalidRequestError((*at, "type"), f"only {taken} parts are supported here.", "unsupported")
        self._keep(found, at)
        return None


def media_of_part(part: Json, at: Location, settings: Settings) -> Media | None:
    kind = part.get("type")
    if kind in ("image_url", "input_image"):
        return media.from_data_url(
            _inner(part.get("image_url"), "url"), "image", (*at, "image_url"), settings
        )
    if kind == "audio_url":
        return media.from_data_url(
            _inner(part.get("audio_url"), "url"), "audio", (*at, "audio_url"), settings
        )
    if kind == "input_audio":
        return media.from_base64(_inner(part.get("input_audio"), "data"), "audio", (*at, kind), settings)
    return None


def state_of(turns: list[Json]) -> str | list[Json]:
    """A lone user message is the state itself. Anything more is shown as JSON, so no turn can forge another."""
    if len(turns) == 1 and turns[0].keys() == {"role", "content"} and turns[0]["role"] == "user":
        return str(turns[0]["content"])
    return turns


def _inner(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else value
