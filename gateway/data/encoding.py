"""Which encoding a file has. All of it is looked at: the first accent may be on the last line."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

from gateway.data.errors import FileError

WINDOWS = "cp1252"

_CHUNK = 1 << 18
# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_NOT_TEXT = (
    (b"PK\x03\x04", "a workbook or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an Office document"),
    (b"PAR1\x15", "Parquet"),
    (b"ARROW1\0", "Arrow or Feather. Save it as Parquet"),
    (b"\x1f\x8b", "compressed with gzip. Unpack it, or pipe it in"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd. Unpack it, or pipe it in"),
    (b"{\\rtf", "rich text. Save it as plain text"),
    (b"%PDF-", "a PDF"),
)
# Nearly any bytes decode as Windows-1252. These don't occur in Western text that really is in it.
_NOT_WESTERN = re.compile(
    rb"""
      [\x81\x8d\x8f\x90\x9d]                                # unassigned
    | \xc3[\x80-\xbf] | \xc2[\xa0-\xbf] | \xe2\x80 | \xf0\x9f   # UTF-8 in the same file
    | [\xc0-\xff]{4} | (?:[\x83-\x90\x98-\x9f\xa1-\xff][\x80-\xff]){3}   # Cyrillic, Greek, East Asian
    | (?:[\x82\x83][\x40-\xff]){2}                          # Shift JIS kana
    | [a-z][\x8a\x8c\x8e\x9f]                               # a capital inside a word: Mac Roman
    | [a-z][\x82-\x84\x86-\x89\x98\xa1-\xa5\xb3\xb9\xbe\xbf][a-z]   # a sign inside a word: DOS, Polish
    | [a-z]\x82
    """,
    re.VERBOSE,
)


def detect(file: IO[bytes], name: str, chosen: str | None = None) -> str:
    """Returns a codec that is known to decode the whole file."""
    file.seek(0)
    head = file.read(4096)
    for magic, what in _NOT_TEXT:
        if head.startswith(magic):
            raise FileError(name, f"this is not a text file: it is {what}.")
    declared = _declared(head, name, chosen)
    line = _first_bad_line(file, declared or "utf-8")
    if line is None:
        return declared or "utf-8"
    if declared:
        label = declared.removesuffix("-sig").upper()
        raise FileError(name, f"this is not valid {label}. The file is cut short or mixes encodings.", line)
    if any(_NOT_WESTERN.search(chunk) for chunk in _chunks(file)):
        raise FileError(
            name,
            "this is not UTF-8, and the file doesn't read as Windows-1252 either. Save it as UTF-8 or, "
            "for a file of rows, name its encoding with --encoding (cp1251, gbk, shift_jis, mac_roman...).",
            line,
        )
    return WINDOWS


def _declared(head: bytes, name: str, chosen: str | None) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if chosen:
        try:
            "a".encode(chosen)
        except (LookupError, UnicodeError):
            raise FileError(name, f"there is no text encoding called {chosen!r}.") from None
        codec = codecs.lookup(chosen).name
        if codec not in ("utf-16", "utf-32"):
            return codec
        return f"{codec}-be" if head.startswith(b"\0") else f"{codec}-le"
    # Without its mark, UTF-16 shows in the zero that goes with each ASCII character.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    if even + odd > len(head) / 2:
        raise FileError(name, "this is not a text file: it is mostly zero bytes.")
    return None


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
        return line + error.object[: error.start].decode(error.encoding, "replace").count("\n")
    return None
