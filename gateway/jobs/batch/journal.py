"""An output file that one run at a time appends to, and that survives a kill at any moment."""

import fcntl
import hashlib
import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import xor
from pathlib import Path
from typing import IO

from gateway.data import FileError
from gateway.data.privacy import copy_access, is_private, new_mode
from gateway.jobs.batch import resume_state
from gateway.jobs.batch.formats import OutputRow
from gateway.jobs.batch.job import Job, difference
from gateway.jobs.batch.resume_state import Mark, ResumeState, Written

_START = Mark(rows=0, size=0, sha256=hashlib.sha256().hexdigest(), failed={})
WAY_OUT = "Choose another --out, or delete this one to start again."
CHANGED = "it has been changed since batch wrote it."


class Journal:
    """Changes nothing on disk before the first `append`."""

    def __init__(self, path: Path, file: IO[bytes], output: Path) -> None:
        self.path = path
        self.output = output
        self.job: Job | None = None  # None until a run has begun
        self.done = _START
        self.written: Written | None = None
        self._file = file
        self._state_path = output.with_name(f"{output.name}.resume")
        self._hash = hashlib.sha256()
        state = resume_state.load(self._state_path)
        # With nothing to lose, a deleted or emptied output means "start again".
        if size := os.fstat(file.fileno()).st_size:
            if state is None:
                raise not_known(path, self._state_path.name)
            self.job, self.written = state.job, state.written
            self.done = self._recover(state, size)
        self._size = size

    def check(self, job: Job) -> None:
        if self.job and (changed := difference(self.job, job)):
            # Once a table is written, it is the one to delete.
            path = self.output if self.output.exists() else self.path
            raise FileError(str(path), f"can't resume: {changed}. {WAY_OUT}")

    def begin(self, job: Job) -> None:
        self.check(job)
        self.job = job

    def append(self, records: Sequence[OutputRow], header: bytes) -> None:
        data = b"".join([b"" if self.done.size else header, *(record.data for record in records)])
        self._hash.update(data)
        failed = Counter(self.done.failed) + Counter(record.failure for record in records if record.failure)
        after = Mark(
            rows=self.done.rows + len(records),
            size=self.done.size + len(data),
            sha256=self._hash.hexdigest(),
            failed=dict(failed),
            media=reduce(xor, (record.media for record in records), self.done.media),
        )
        with explained(self.path):
            self._check_untouched()
            if self._size > self.done.size:
                self._file.truncate(self.done.size)
            self._save(after, data[:64])
            self._file.seek(self.done.size)
            left = memoryview(data)
            while left:
                left = left[self._file.write(left) :]
            os.fsync(self._file.fileno())
        self.done, self._size = after, after.size

    def finish(self) -> None:
        with explained(self.path):
            self._check_untouched()
            self._save()

    def record(self, written: Written) -> None:
        self.written = written
        with explained(self.path):
            self._save()

    def replace_with(self, other: "Journal") -> None:
        """Moves a finished journal into this one's place. Only `done` is of use afterwards."""
        with explained(self.path):
            self._check_untouched()
            copy_access(self.path, other.path)
            self._save(other.done)
            resume_state.replace(other.path, self.path)
            self.done = other.done
            self._save()
            other._state_path.unlink()

    def discard(self) -> None:
        with explained(self.path):
            self._file.truncate(0)
        self.job, self.done, self._size, self._hash = None, _START, 0, hashlib.sha256()
        self.written = None

    def _save(self, after: Mark | None = None, start: bytes = b"") -> None:
        assert self.job is not None
        state = ResumeState(
            job=self.job, done=self.done, next=after, next_starts_with=start.hex(), written=self.written
        )
        # It quotes the start of a row.
        resume_state.save(self._state_path, state, is_private(self.path))

    def _check_untouched(self) -> None:
        if not _is_at(self._file, self.path) or os.fstat(self._file.fileno()).st_size != self._size:
            raise FileError(str(self.path), "another program moved or changed it during the run.")

    def _recover(self, state: ResumeState, size: int) -> Mark:
        done, announced = state.done, state.next
        if announced and size == announced.size and self._starts_with(announced):
            return announced
        if self._starts_with(done):
            if size == done.size:
                return done
            start = bytes.fromhex(state.next_starts_with)
            found = self._file.read(len(start))
            # After a power failure, the blocks that never reached the disk read as zeros.
            if announced and start and size <= announced.size and start.startswith(found.rstrip(b"\0")):
                return done
        raise FileError(str(self.path), f"{CHANGED} {WAY_OUT}")

    def _starts_with(self, mark: Mark) -> bool:
        self._hash = hashlib.sha256()
        self._file.seek(0)
        left = mark.size
        while left and (chunk := self._file.read(min(left, 1 << 18))):
            self._hash.update(chunk)
            left -= len(chunk)
        return self._hash.hexdigest() == mark.sha256


@contextmanager
def open_journal(output: Path, suffix: str = "", *, private: bool) -> Iterator[Journal]:
    """The journal is the output itself, unless it has a `suffix`. A new one that is `private` is its owner's alone."""
    with explained(output):
        if output.exists() and not stat.S_ISREG(output.stat().st_mode):
            raise FileError(str(output), "the output must be an ordinary file, so that a run can resume.")
        if output.is_symlink():
            output = output.resolve()
        path = output.with_name(output.name + suffix)
        created = not path.exists()
        private = private or (output.exists() and is_private(output))
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, new_mode(private))
    with open(descriptor, "r+b", buffering=0) as file:
        with explained(path):
            _lock(file, path)
        try:
            with explained(path):
                journal = Journal(path, file, output)
            yield journal
        finally:
            if created and _is_at(file, path) and not os.fstat(descriptor).st_size:
                path.unlink()


def not_known(path: Path, missing: str) -> FileError:
    return FileError(
        str(path), f"it exists, and without {missing} it isn't known to be batch's own. {WAY_OUT}"
    )


def _lock(file: IO[bytes], path: Path) -> None:
    """The kernel drops the lock with its process, so a kill leaves none behind."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        pass
    else:
        if _is_at(file, path):
            return
    raise FileError(str(path), "another batch run is writing it.")


def _is_at(file: IO[bytes], path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(str(error.filename or path), f"can't write it: {error.strerror}.") from None
