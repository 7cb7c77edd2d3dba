"""Writes a run's one result."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from gateway.data.errors import FileError
from gateway.data.privacy import copy_access, new_mode


def check_output(path: Path, inputs: Sequence[str | None]) -> None:
    """Before the run, so that its result has somewhere to go."""
    if path.is_dir():
        raise FileError(str(path), "it is a folder. Name a file.")
    if path.exists() and any(name and os.path.exists(name) and path.samefile(name) for name in inputs):
        raise FileError(str(path), "it is an input of this run. Name another file.")
    if not os.access(path if path.exists() else path.parent, os.W_OK) or not path.parent.is_dir():
        raise FileError(str(path), "it can't be written. Check that its folder exists and is writable.")


def write_output(path: Path, text: str, *, private: bool = False) -> None:
    """Whole or not at all, as a server may be about to load it.

    A file that is written over keeps its mode. A new one that is `private` is for its owner alone.
    """
    data = text.encode(errors="backslashreplace")
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
            return
        try:
            draft.unlink(missing_ok=True)
            draft.touch(new_mode(private or target.exists()), exist_ok=False)
            draft.write_bytes(data)
            if target.exists():
                copy_access(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(str(path), f"it can't be written: {error.strerror}.") from None


def keep_a_copy(path: Path) -> Path | None:
    """Of a file that is about to be replaced. An earlier copy is never overwritten."""
    if not path.is_file() or not path.stat().st_size:
        return None
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    try:
        copy.touch(new_mode(private=True), exist_ok=False)
        shutil.copy2(path, copy)
        copy_access(path, copy)
    except OSError as error:
        # Half a copy could later pass for the old file.
        with suppress(OSError):
            copy.unlink()
        raise FileError(str(copy), f"the old file can't be kept here: {error.strerror}.") from None
    return copy
