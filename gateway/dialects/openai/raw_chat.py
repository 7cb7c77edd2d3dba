"""Plain chat, passed to the backend once it is known to be safe there."""

from typing import Any

from gateway.core.errors import InvalidRequestError, Location
from gateway.core.model_info import ModelInfo
from gateway.dialects.shared.chat import GUIDED_FIELDS
from gateway.dialects.shared.conversation import media_of_part
from gateway.dialects.shared.media import check_count
from gateway.dialects.shared.requests import Json, RawRequest
from gateway.dialects.shared.unknown_fields import refuse_media

_TEXT_PARTS = ("text", "input_text", "output_text", "refusal", "thinking", "tool_reference")
# The keys by which vLLM takes a part for media, whatever its `type` says.
_MEDIA_KEYS = {
    "image_url", "audio_url", "input_audio", "video_url", "file", "file_url", "image_pil",
    "image_embeds", "audio_embeds", "video_embeds",
}  # fmt: skip
# These tell vLLM to connect to other hosts, or how to open files.
_OPERATOR_FIELDS = ("kv_transfer_params", "ec_transfer_params", "media_io_kwargs")
# These may speak of a file without being one. vLLM drops a file in any other field in silence.
_READ_BY_VLLM = {
    "messages", "content", "tool_calls", "tools", "documents", "response_format", "structured_outputs",
    *GUIDED_FIELDS,
}  # fmt: skip


def prepare(raw: RawRequest, model: ModelInfo, salt: str) -> Json:
    document = raw.document
    messages = document.get("messages")
    if not isinstance(messages, list) or not messages:
        raise InvalidRequestError(("messages",), "send an array of at least one message.")
    for field in _OPERATOR_FIELDS:
        if document.get(field):
            raise InvalidRequestError(
                (field,), "the gateway does not pass this on. Leave it out.", "unsupported"
            )
    if model.canvas and (field := _constraint(document)):
        raise InvalidRequestError(
            (field,),
            f"the {model.backend} backend is a diffusion model and can't constrain what it generates. Send a "
            "closed JSON schema to /v1/chat/completions, or leave this out.",
            "unsupported",
        )
    _refuse_stray_media(document, ())
    media: list[Location] = []
    for index, message in enumerate(messages):
        if not isinstance(message, dict):
            raise InvalidRequestError(("messages", index), "send an object with a `role` and its `content`.")
        _refuse_stray_media(message, ("messages", index))
        content = message.get("content")
        if isinstance(content, dict):
            raise InvalidRequestError(
                ("messages", index, "content"), "send a string, or a list of content parts."
            )
        for position, part in enumerate(content if isinstance(content, list) else ()):
            at = ("messages", index, "content", position)
            if _check_part(part, at, raw):
                media.append(at)
                check_count(media, at, raw.settings)
    prepared = document | {"model": model.name}
    return prepared | {"cache_salt": salt} if salt else prepared


def _refuse_stray_media(fields: Json, at: Location) -> None:
    for name in fields.keys() - _READ_BY_VLLM:
        refuse_media(name, fields[name], at)


def _check_part(part: Any, at: Location, raw: RawRequest) -> bool:
    """Whether it is media. Only parts that are understood here go through."""
    if isinstance(part, str):
        return False
    if isinstance(part, dict):
        keys = {key for key in _MEDIA_KEYS & part.keys() if part[key] is not None}
        if part.get("type") in _TEXT_PARTS and not keys:
            return False
        own = "image_url" if part.get("type") == "input_image" else part.get("type")
        if list(keys) == [own] and media_of_part(part, at, raw.settings):
            return True
    raise InvalidRequestError(
        at, "a part must be text, or one inline image or recording with its `type`. Remote URLs are refused."
    )


def _constraint(document: Json) -> str:
    wanted = document.get("response_format")
    if wanted and not (isinstance(wanted, dict) and wanted.get("type") == "text"):
        return "response_format"
    if document.get("tool_choice") not in (None, "none", "auto"):
        return "tool_choice"
    fields = ("structured_outputs", *GUIDED_FIELDS, *(key for key in document if key.startswith("guided_")))
    return next((field for field in fields if document.get(field) is not None), "")
