"""The small file beside an output that says whose it is and how far it has come."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError

from gateway.data import FileError
from gateway.data.privacy import copy_access, is_private, new_mode

FORMAT = "systemone-gateway batch state"
VERSION = 1

_LARGEST = 1 << 20


class Mark(BaseModel, frozen=True):
    """An output up to the end of a row."""

    rows: NonNegativeInt
    size: NonNegativeInt
    sha256: str
    failed: dict[str, NonNegativeInt]  # by kind of error
    media: NonNegativeInt = 0  # the XOR of the rows' digests of their files


class Written(BaseModel, frozen=True):
    """The table that was made from the journal, for an output that can't be appended to."""

    sha256: str | None  # None until the first is in place
    answers: str | None = None  # the journal's SHA-256 at the time
    # Saved before the table that it announces is moved into place.
    next_sha256: str | None = None


class ResumeState(BaseModel, frozen=True):
    format: str = FORMAT
    version: int = VERSION
    job: dict[str, Any]
    done: Mark
    # Saved before the write that it announces, so that even half of that write is known to be ours.
    next: Mark | None = None
    next_starts_with: str = ""  # in hex
    written: Written | None = None


def load(path: Path) -> ResumeState | None:
    try:
        with path.open("rb") as file:
            document = json.loads(file.read(_LARGEST))
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FileError(str(path), "batch keeps its progress here, and this file is not its own. Move it.")
    if document.get("version") != VERSION:
        raise FileError(str(path), "a newer release wrote this. Upgrade, or choose another --out.")
    try:
        return ResumeState.model_validate(document)
    except ValidationError:
        raise FileError(str(path), "it is damaged. To start again, delete it and the output.") from None


def save(path: Path, state: ResumeState, private: bool) -> None:
    """Whole or not at all, even if the power fails."""
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    draft.touch(new_mode(private or (path.exists() and is_private(path))), exist_ok=False)
    with draft.open("w", encoding="utf-8") as file:
        if path.exists() and (is_private(path) or not private):
            copy_access(path, draft)
        file.write(state.model_dump_json(indent=1) + "\n")
        file.flush()
        os.fsync(file.fileno())
    replace(draft, path)


def replace(source: Path, target: Path) -> None:
    os.replace(source, target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
