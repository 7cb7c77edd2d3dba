"""Which format a file has. Its content decides, since names are often wrong."""

import re
from typing import Literal
from zipfile import BadZipFile, ZipFile

from gateway.data.errors import FileError, NoRowsError
from gateway.data.source import Source, reading
from gateway.strict_json import FENCE

# A header could start with the letters alone.
PARQUET_START = b"PAR1\x15"

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
# "[id],[text]" is a header, as SQL Server writes it.
_JSON_START = re.compile(r'\{\s*["}\']|\[\s*[\[\]{"\d-]')
_MARKUP_START = re.compile(r"<(\?xml|!doctype|html|table|meta)\b|MIME-Version:", re.IGNORECASE)
_SAVE = "Save it as .xlsx or CSV."
# By a part that only they have.
_OTHER_ARCHIVES = {
    "xl/workbook.bin": f"it is a binary workbook (.xlsb). {_SAVE}",
    "content.xml": f"it is an OpenDocument file (.ods). {_SAVE}",
    "Index/Document.iwa": f"it is a Numbers file. {_SAVE}",
    "word/document.xml": "it is a Word document, not a workbook.",
}
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def binary_format(source: Source) -> Literal["parquet", "xlsx"] | None:
    """Raises FileError for their relatives that can't be read."""
    with reading(source.name):
        file = source.binary()
        head = file.read(8)
        if head.startswith(PARQUET_START):
            return "parquet"
        if head.startswith(b"PARE") and file.seek(-4, 2) and file.read() == b"PARE":
            raise FileError(source.name, "it is encrypted Parquet. Save a copy without encryption.")
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            # An encrypted workbook has the old format's container, whose entries never span two blocks.
            file.seek(0)
            if any(_ENCRYPTED in block for block in iter(lambda: file.read(1 << 20), b"")):
                raise FileError(source.name, "it is protected by a password. Save a copy without one.")
            raise FileError(source.name, f"it is in Excel's old format (.xls). {_SAVE}")
        if head.startswith(b"PK\x03\x04"):
            _check_is_workbook(source)
            return "xlsx"
    return None


def _check_is_workbook(source: Source) -> None:
    try:
        parts = ZipFile(source.binary()).namelist()
    except (BadZipFile, ValueError, NotImplementedError):
        raise FileError(
            source.name, "it is a workbook or zip archive that is damaged or cut short."
        ) from None
    for part, reason in _OTHER_ARCHIVES.items():
        if part in parts:
            raise FileError(source.name, reason)
    if "[Content_Types].xml" not in parts:
        raise FileError(source.name, "it is a zip archive, not a workbook. Unpack it.")


def is_delimited(source: Source, chosen: str | None, suffix: str) -> bool:
    """Whether a text is CSV or TSV, and not JSON."""
    text, head, line = source.text(), "", 1
    while not head and (chunk := text.read(4096)):
        head = chunk.lstrip()
        line += chunk.count("\n", 0, len(chunk) - len(head))
    if not head:
        raise NoRowsError(source.name, "it is empty.")
    if head.startswith("```"):
        raise FileError(source.name, FENCE, line)
    if head.startswith(("//", "/*")) and suffix in _JSON_SUFFIXES:
        raise FileError(source.name, "not valid JSON: comments are not allowed.", line)
    if chosen:
        return chosen in ("csv", "tsv")
    if suffix in (".xls", ".xlsx") and _MARKUP_START.match(head):
        raise FileError(
            source.name, f"it is HTML or XML with a workbook's name. Open it in a spreadsheet. {_SAVE}"
        )
    if head.startswith("version https://git-lfs."):
        raise FileError(source.name, "it is only a pointer to a file in Git LFS. Run git lfs pull.")
    if head.startswith("{") and suffix not in _TABLE_SUFFIXES:
        return False
    return suffix not in _JSON_SUFFIXES and not _JSON_START.match(head)
