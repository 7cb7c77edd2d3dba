"""Decompresses a body without ever holding more of it than the limit."""

import io
import zlib

import zstandard

from gateway.core.errors import HttpError, InvalidRequestError, shorten

_ZSTD_WINDOW = 8 * 1024 * 1024
_MOST_GZIP_MEMBERS = 1024
_ENCODINGS = {"": None, "identity": None, "gzip": "gzip", "x-gzip": "gzip", "zstd": "zstd"}


def encoding_of(header: bytes | None) -> str | None:
    name = (header or b"").decode("latin-1").strip().lower()
    if name not in _ENCODINGS:
        raise HttpError(
            415,
            "unsupported_media_type",
            f"Content-Encoding {shorten(name, 40)!r} is not supported. Send one layer of gzip or zstd, or none.",
        )
    return _ENCODINGS[name]


def inflate(data: bytes, encoding: str, limit: int) -> bytes | None:
    """None if the result would pass `limit`."""
    try:
        inflated = _gunzip(data, limit + 1) if encoding == "gzip" else _unzstd(data, limit + 1)
    except (zlib.error, zstandard.ZstdError):
        window = " with a window of at most 8 MiB" if encoding == "zstd" else ""
        raise InvalidRequestError(
            (), f"this is not a whole {encoding} stream{window}. Check Content-Encoding.", "json_invalid"
        ) from None
    return inflated if len(inflated) <= limit else None


def _gunzip(data: bytes, most: int) -> bytes:
    pieces = []
    for _ in range(_MOST_GZIP_MEMBERS):
        member = zlib.decompressobj(wbits=31)
        pieces.append(member.decompress(data, most))
        most -= len(pieces[-1])
        data = member.unused_data
        if most <= 0 or (member.eof and not data):
            return b"".join(pieces)
        if not member.eof:
            break
    raise zlib.error


def _unzstd(data: bytes, most: int) -> bytes:
    decompressor = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
    inflated = decompressor.stream_reader(io.BytesIO(data), read_across_frames=True).read(most)
    if len(inflated) < most:
        # The bounded reader takes a cut stream for a whole one. Now that the size is known, this is safe.
        first = decompressor.decompressobj()
        first.decompress(data)
        if not first.eof:
            raise zstandard.ZstdError
    return inflated
