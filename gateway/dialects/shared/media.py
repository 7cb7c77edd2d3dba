"""Inline images and recordings. A remote URL is never taken, because the backend would fetch it."""

import base64
import binascii
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from gateway.config.settings import Settings
from gateway.core.errors import HttpError, InvalidRequestError, Location
from gateway.core.reads import Media

MediaKind = Literal["image", "audio"]

_DATA_URL = re.compile(
    r"data:([\w.+-]{1,40})/[\w.+-]{1,60}(?:;[\w-]{1,40}=[\w\".,+-]{1,60}){0,4};base64,", re.I
)
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM....\x00\x00\x00\x00",
    # These two start as M4A does, so they come before it. HEIC is known only to be refused by name.
    "image/heic": rb"....ftyp(?:he[iv][cxms]|m[is]f[12])",
    "image/avif": rb"....ftypavi[fs]",
    "audio/wav": rb"(?:RIFF|RF64)....WAVE",
    "audio/flac": rb"fLaC",
    "audio/ogg": rb"OggS",
    "audio/mpeg": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "audio/mp4": rb"....ftyp",
    "audio/webm": rb"\x1a\x45\xdf\xa3",
}
_FORMATS = {"image": "PNG, JPEG, GIF, WebP, AVIF or BMP", "audio": "WAV, FLAC, Ogg, MP3, M4A or WebM"}
SIGNATURE_BYTES = 18
_BASE64_START = re.compile(r"[A-Za-z0-9+/]{24}")
_ANY_DATA_URL = re.compile(r"\s*data:(?:(?:image|audio|video)/|[^,]{0,200};base64,)", re.I)
# MP3's signature is so short that one random token in ten thousand starts with it.
_SHORTEST_MP3 = 256
# Some writers miscount a WAV's header, and those that write to a pipe state a length of about 2 or 4 GiB.
_WAV_SLACK = 64
_STREAMED_WAV = 0x7F000000


class Attachment(NamedTuple):
    """A file of a multipart body, with its part's name."""

    name: str
    media: Media


def kind_of(data: bytes) -> MediaKind | None:
    """By a file's first bytes."""
    if (media_type := _type_of(data)) is None:
        return None
    return "image" if media_type.startswith("image") else "audio"


def _type_of(data: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def is_inline(text: str) -> bool:
    """Whether it is a file, as a data URL or in bare base64. That includes kinds that no model here reads."""
    start = _decoded_start(text)
    if not start:
        return bool(_ANY_DATA_URL.match(text))
    media_type = _type_of(start)
    if media_type == "audio/mpeg":
        return len(text) >= _SHORTEST_MP3
    return media_type is not None or start.startswith((b"%PDF-", b"II*\0", b"MM\0*"))


def _decoded_start(text: str) -> bytes:
    start = _BASE64_START.match(text)
    return binascii.a2b_base64(start[0]) if start else b""


def from_text(text: object, kind: MediaKind, at: Location, settings: Settings) -> Media:
    """A data URL, or bare base64."""
    is_bare = isinstance(text, str) and kind_of(_decoded_start(text))
    return (from_base64 if is_bare else from_data_url)(text, kind, at, settings)


def from_data_url(url: object, kind: MediaKind, at: Location, settings: Settings) -> Media:
    header = _DATA_URL.match(url) if isinstance(url, str) else None
    if header is None:
        raise InvalidRequestError(
            at, f"send it inline, as data:{kind}/...;base64,... Remote URLs and file paths are refused."
        )
    if header[1].lower() != kind:
        raise InvalidRequestError(at, f"the data URL's type must start with {kind}/.")
    return from_base64(header.string[header.end() :], kind, at, settings)


def from_base64(encoded: object, kind: MediaKind, at: Location, settings: Settings) -> Media:
    try:
        if not isinstance(encoded, str):
            raise ValueError
        # Command-line encoders wrap their lines.
        data = binascii.a2b_base64(encoded.replace("\n", "").replace("\r", ""), strict_mode=True)
    except ValueError:
        raise InvalidRequestError(
            at, "this is not valid base64. Encode the file's bytes with padding."
        ) from None
    return from_bytes(data, kind, at, settings)


def from_bytes(data: bytes, kind: MediaKind, at: Location, settings: Settings) -> Media:
    if len(data) > settings.max_media_bytes:
        raise HttpError(
            413,
            "request_too_large",
            f"{'.'.join(map(str, at))}: {len(data)} bytes is over the limit of {settings.max_media_bytes} "
            "for one file. Send a smaller one.",
        )
    if problem := format_problem(data, kind) or _missing_end(data):
        raise InvalidRequestError(at, problem)
    return Media(kind, data_url_of(data))


def format_problem(data: bytes, kind: MediaKind) -> str | None:
    """It needs only the first `SIGNATURE_BYTES`."""
    media_type = _type_of(data) or ""
    if not data:
        return "the file is empty."
    if media_type == "image/heic":
        return (
            "this is a HEIC picture, which vLLM doesn't read. Convert it to JPEG, and send that in `images`."
        )
    if not media_type.startswith(kind):
        return f"these bytes are not {_FORMATS[kind]}. Send one of those."
    return None


def _missing_end(data: bytes) -> str | None:
    """Decoders read half a WAV as if it were whole."""
    stated = int.from_bytes(data[4:8], "little")
    if _type_of(data) == "audio/wav" and len(data) + _WAV_SLACK < stated < _STREAMED_WAV:
        return f"this WAV file is cut off: it has {len(data)} of its {stated + 8} bytes. Send the whole file."
    return None


def data_url_of(data: bytes) -> str:
    return f"data:{_type_of(data)};base64,{base64.b64encode(data).decode()}"


def check_count(media: Sequence[object], at: Location, settings: Settings) -> None:
    if len(media) > settings.max_media:
        raise InvalidRequestError(
            at, f"a request takes at most {settings.max_media} images and recordings. Send fewer."
        )
