"""A file or standard input, as text that can be read more than once."""

import hashlib
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from gateway.files.encoding import detect
from gateway.files.errors import FileError

STANDARD_INPUT = "-"


class Source:
    def __init__(self, file: IO[bytes], name: str, encoding: str | None) -> None:
        self.name = name
        self._file = file
        self._stamp = self._current_stamp()
        self.encoding = detect(file, name, encoding)

    def text(self, *, as_typed: bool = False) -> IO[str]:
        """From the start, with every line end as \\n unless `as_typed`. Each call has a position of its own."""
        reader = io.BufferedReader(_Cursor(self._file), 1 << 16)
        return io.TextIOWrapper(reader, self.encoding, newline="" if as_typed else None)

    def sha256(self) -> str:
        return hashlib.file_digest(_Cursor(self._file), "sha256").hexdigest()

    def check_unchanged(self) -> None:
        if self._current_stamp() != self._stamp:
            raise FileError(self.name, "the file changed while it was being read.")

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


class _Cursor(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


@contextmanager
def open_source(
    path: str | Path, encoding: str | None = None, spool_folder: Path | None = None
) -> Iterator[Source]:
    """A pipe is first copied to a nameless file in `spool_folder`, which no kill can leave behind."""
    piped = str(path) == STANDARD_INPUT
    name = "standard input" if piped else str(path)
    with ExitStack() as stack:
        try:
            file: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(open(path, "rb"))
            if piped or not file.seekable():
                file = stack.enter_context(_spooled(file, name, spool_folder))
            source = Source(file, name, encoding)
        except OSError as error:
            raise FileError(name, f"can't read it: {error.strerror}.") from None
        yield source


def _spooled(file: IO[bytes], name: str, folder: Path | None) -> IO[bytes]:
    spool = None
    try:
        spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        shutil.copyfileobj(file, spool)
        spool.flush()
    except OSError as error:
        # Closing tries the failed write again.
        with suppress(OSError):
            if spool:
                spool.close()
        place = f"the folder {folder.resolve()}" if folder else "the temporary folder"
        raise FileError(name, f"can't copy it to {place}: {error.strerror}.") from None
    return spool
