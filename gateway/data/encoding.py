"""Which encoding a file has."""

import codecs
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import IO

from gateway.data.errors import FileError

# What Excel, Notepad and PowerShell write, in any country.
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman",
    "cp874", "cp932", "cp949", "gb18030", "big5", *(f"cp{number}" for number in range(1250, 1258)),
)  # fmt: skip
_CHUNK = 4096
# Logs and the text of PDFs are full of these, and chardet takes them for a sign of a binary file.
_CONTROL_CODES = bytes.maketrans(b"\a\b\v\f\x1b\x7f", b" " * 6)
_WAY_OUT = "Save it as UTF-8 or, for a file of rows, name its encoding with --encoding."


def detect(file: IO[bytes], name: str, chosen: str | None = None) -> str:
    """Returns a codec that is known to decode the whole file."""
    try:
        # Unlike `codecs.lookup`, this refuses a codec that is not for text.
        "".encode(encoding := chosen or _guess(file, name))
    except LookupError:
        raise FileError(name, f"there is no text encoding called {chosen!r}.") from None
    encoding = codecs.lookup(encoding).name
    if line := _first_bad_line(file, encoding):
        label = encoding.removesuffix("-sig").upper()
        raise FileError(
            name, f"this is not valid {label}: it is cut short, or in another encoding. {_WAY_OUT}", line
        )
    return "utf-8-sig" if encoding in ("ascii", "utf-8") else encoding


def _guess(file: IO[bytes], name: str) -> str:
    # Imported late: it is slow to load, and most servers read no file.
    import chardet

    # The first accent may be on the last line, and plain ASCII tells nothing.
    telling = dropwhile(bytes.isascii, _chunks(file))
    sample = b"".join(islice(telling, 2)) or next(_chunks(file), b"")
    sample = sample.translate(_CONTROL_CODES)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding=None, compat_names=False)
    if not found["encoding"]:
        raise FileError(name, f"this is not a text file: it looks like {found['mime_type']}. {_WAY_OUT}")
    return found["encoding"]


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(_CHUNK):
        yield chunk


def _first_bad_line(file: IO[bytes], encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in _chunks(file):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].decode(encoding, "replace").count("\n")
    except UnicodeError:
        # UTF-16 or UTF-32 without its byte order mark.
        return 1
    return None
