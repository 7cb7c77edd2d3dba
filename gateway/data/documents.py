"""Small files that are read whole. The path `-` is standard input."""

from pathlib import Path
from typing import Any

from gateway import strict_json
from gateway.data.errors import FileError
from gateway.data.source import open_source


def read_named(path: str | Path) -> tuple[str, str]:
    """The name to use in messages, and the text."""
    with open_source(path) as source:
        return source.name, source.text().read()


def read_document(path: str | Path) -> Any:
    """One JSON value."""
    return parse_document(*read_named(path))


def parse_document(name: str, text: str) -> Any:
    if not text.strip():
        raise FileError(name, "it is empty.")
    try:
        return strict_json.parse(text)
    except strict_json.JsonError as error:
        raise FileError(name, error.reason, error.line) from None
