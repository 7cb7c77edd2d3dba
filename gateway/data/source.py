"""A file or standard input, as text or bytes that can be read more than once."""

import hashlib
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from gateway.data.encoding import detect
from gateway.data.errors import FileError
from gateway.data.limits import Limits

STANDARD_INPUT = "-"


class Source:
    def __init__(self, file: IO[bytes], name: str, encoding: str | None, limits: Limits) -> None:
        self.name = name
        self.limits = limits
        self.suffix = Path(name).suffix.lower()
        # The columns that stand in its path, if it is a part of a folder.
        self.partition: dict[str, str | None] = {}
        self._file = file
        self._chosen_encoding = encoding
        self._stamp = self._current_stamp()

    @cached_property
    def encoding(self) -> str:
        """Raises FileError if it isn't text."""
        with reading(self.name):
            return detect(self._file, self.name, self._chosen_encoding)

    def binary(self) -> io.BufferedReader:
        return reopened(self._file)

    def text(self, *, as_typed: bool = False) -> IO[str]:
        """From the start, with every line end as \\n unless `as_typed`. Each call has a position of its own."""
        return io.TextIOWrapper(self.binary(), self.encoding, newline="" if as_typed else None)

    def lines(self, *, as_typed: bool = False) -> Iterator[str]:
        """As `text` gives them, but one that is over the limit is never held whole."""
        text, longest = self.text(as_typed=as_typed), self.limits.row_characters
        for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
            if len(line) > longest:
                raise self.limits.row_too_long(self.name, number)
            yield line

    @property
    def size(self) -> int:
        return self._stamp[0]

    def sha256(self) -> str:
        return hashlib.file_digest(_Cursor(self._file), "sha256").hexdigest()

    def check_unchanged(self) -> None:
        if self._current_stamp() != self._stamp:
            raise FileError(self.name, "the file changed while it was being read.")

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


def reopened(file: IO[bytes]) -> io.BufferedReader:
    """From the start, with a position of its own."""
    return io.BufferedReader(_Cursor(file), 1 << 16)


class _Cursor(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


@contextmanager
def open_source(
    path: str | Path,
    encoding: str | None = None,
    spool_folder: Path | None = None,
    limits: Limits | None = None,
) -> Iterator[Source]:
    """A pipe is first copied to a nameless file in `spool_folder`, which no kill can leave behind."""
    piped = str(path) == STANDARD_INPUT
    name = "standard input" if piped else str(path)
    with ExitStack() as stack:
        with reading(name):
            file: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(open(path, "rb"))
        if piped or not file.seekable():
            with spooling(name, spool_folder, stack) as spool:
                shutil.copyfileobj(file, spool)
            file = spool
        yield Source(file, name, encoding, limits or Limits())


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(name, f"can't read it: {error.strerror}.") from None


@contextmanager
def spooling(name: str, folder: Path | None, stack: ExitStack) -> Iterator[IO[bytes]]:
    """A nameless file to fill in this block. It lasts as long as `stack`."""
    spool = None
    try:
        spool = stack.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        yield spool
        spool.flush()
    except OSError as error:
        # Closing tries the failed write again.
        with suppress(OSError):
            if spool:
                spool.close()
        place = f"the folder {folder.resolve()}" if folder else "the temporary folder"
        raise FileError(name, f"can't copy it to {place}: {error.strerror}.") from None
