"""A multipart body: the JSON in a part named `request`, and media in the others."""

from dataclasses import dataclass, field

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from gateway.config.settings import Settings
from gateway.core.errors import InvalidRequestError
from gateway.dialects.shared import media

_MOST_HEADER_BYTES = 8192
_KINDS: dict[bytes, media.MediaKind] = {b"image": "image", b"audio": "audio", b"images": "image"}


@dataclass
class _Part:
    header_text: bytearray = field(default_factory=bytearray)
    data: bytearray = field(default_factory=bytearray)

    def header(self, name: bytes) -> tuple[bytes, dict[bytes, bytes]]:
        lines = (line.partition(b":") for line in bytes(self.header_text).split(b"\n"))
        return parse_options_header(next((value for key, _, value in lines if key.lower() == name), b""))

    @property
    def name(self) -> bytes:
        return self.header(b"content-disposition")[1].get(b"name", b"")


def split_multipart(
    body: bytes, content_type: bytes, settings: Settings
) -> tuple[bytes, tuple[media.Attachment, ...]]:
    try:
        parts = _parts(body, parse_options_header(content_type)[1].get(b"boundary", b""), settings)
        requests = [part for part in parts if part.name == b"request"]
        if len(requests) != 1:
            raise InvalidRequestError(
                ("request",), "a multipart body needs one part named `request`, holding the JSON."
            )
        files = [part for part in parts if part is not requests[0]]
        return bytes(requests[0].data), tuple(_attachment(part, settings) for part in files)
    except (FormParserError, ValueError):
        raise InvalidRequestError(
            (), "this is not a whole multipart body. Check the boundary in Content-Type.", "json_invalid"
        ) from None


def _parts(body: bytes, boundary: bytes, settings: Settings) -> list[_Part]:
    parts: list[_Part] = []
    ended: list[bool] = []

    def begin() -> None:
        media.check_count(parts, ("images",), settings)
        parts.append(_Part())

    def add_to_headers(text: bytes) -> None:
        parts[-1].header_text += text
        if len(parts[-1].header_text) > _MOST_HEADER_BYTES:
            raise ValueError

    if not boundary:
        raise ValueError
    MultipartParser(
        boundary,
        {
            "on_part_begin": begin,
            "on_header_field": lambda data, start, end: add_to_headers(data[start:end]),
            "on_header_value": lambda data, start, end: add_to_headers(b":" + data[start:end]),
            "on_header_end": lambda: add_to_headers(b"\n"),
            "on_part_data": lambda data, start, end: parts[-1].data.extend(data[start:end]),
            "on_end": lambda: ended.append(True),
        },
    ).write(body)
    if not ended:
        raise ValueError
    return parts


def _attachment(part: _Part, settings: Settings) -> media.Attachment:
    name, data = part.name.decode(errors="replace"), bytes(part.data)
    media_type = part.header(b"content-type")[0].lower()
    # curl and the official SDK label a file whose format they don't know as octet-stream.
    if media_type in (b"", b"application/octet-stream"):
        kind = media.kind_of(data) or _KINDS.get(part.name)
    else:
        kind = _KINDS.get(media_type.partition(b"/")[0])
    if kind is None:
        raise InvalidRequestError(
            (name,), "every part but `request` must have an image/* or audio/* content type."
        )
    return media.Attachment(name, media.from_bytes(data, kind, (name,), settings))
