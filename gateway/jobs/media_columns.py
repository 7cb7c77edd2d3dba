"""The columns that name a row's images and recordings.

A data file may come from anyone, and what it names is sent to a server. So a path must stay within the
folders that the user chose, and a file is sent only if it starts as an image or a recording does.
"""

import base64
import hashlib
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gateway.config.settings import MEBIBYTE
from gateway.core.errors import shorten
from gateway.core.media_samples import sample_of
from gateway.core.reads import MEDIA_FIELDS
from gateway.data import FileError, Row, Rows
from gateway.data.folder import folder_of
from gateway.data.row import about_unseen, find_name, listed, matching_names, normalized
from gateway.dialects.shared import media
from gateway.dialects.shared.media import MediaKind
from gateway.policy.states import is_blank

# A file is held whole, and a server's own limit can't be asked for.
_LARGEST_FILE = 256 * MEBIBYTE


class MediaFileError(FileError):
    """The row is sound, and its file can be put right."""


@dataclass(frozen=True, slots=True)
class MediaFile:
    kind: MediaKind
    # For messages: the row's file and line, and what the row calls this.
    place: tuple[str, int | None]
    name: str
    # A path, or the base64 that the row holds.
    source: Path | str

    @property
    def size(self) -> int:
        """Beyond that of its row."""
        return self.source.stat().st_size if isinstance(self.source, Path) else 0

    def check(self) -> None:
        self._checked(self._bytes(media.SIGNATURE_BYTES))

    def read(self) -> bytes:
        return self._checked(self._bytes(-1))

    def error(self, reason: str) -> MediaFileError:
        return MediaFileError(self.place[0], f"{self.name}: {reason}", self.place[1])

    def _bytes(self, count: int) -> bytes:
        try:
            if isinstance(self.source, str):
                return base64.b64decode(self.source)
            if self.size > _LARGEST_FILE:
                raise self.error(f"it is over {_LARGEST_FILE // MEBIBYTE} MiB. Compress it, or cut it up.")
            # Opening a pipe would wait for ever.
            if not self.source.is_file():
                raise self.error("it is not an ordinary file.")
            with self.source.open("rb") as file:
                return file.read(count)
        except OSError as error:
            raise self.error(f"can't read {shorten(str(self.source), 200)}: {error.strerror}.") from None
        except ValueError:
            raise self.error("it is not valid base64.") from None

    def _checked(self, data: bytes) -> bytes:
        if problem := media.format_problem(data, self.kind):
            raise self.error(problem)
        return data


def request_fields(files: Iterable[MediaFile]) -> dict[str, list[str]]:
    """Reads them, so it is work for a thread."""
    fields: dict[str, list[str]] = {}
    for file in files:
        fields.setdefault(MEDIA_FIELDS[file.kind], []).append(media.data_url_of(file.read()))
    return fields


@dataclass(frozen=True)
class MediaColumns:
    images: Sequence[str] = ()
    audio: Sequence[str] = ()
    # Relative paths start from the first. By default it is the data file's, or else the current one.
    folders: Sequence[Path] = ()

    def __bool__(self) -> bool:
        return bool(self.names)

    @property
    def names(self) -> list[str]:
        return [*self.images, *self.audio]

    @property
    def by_kind(self) -> dict[MediaKind, list[str]]:
        named: dict[MediaKind, Sequence[str]] = {"image": self.images, "audio": self.audio}
        return {kind: list(names) for kind, names in named.items() if names}

    def samples(self) -> dict[str, list[str]]:
        """Request fields that show whether a server takes these kinds at all."""
        return {MEDIA_FIELDS[kind]: [sample_of(kind).data_url] for kind in self.by_kind}

    def beside(self, data_file: str | os.PathLike[str]) -> "MediaColumns":
        # `-` has the current folder for its parent.
        return replace(self, folders=self.folders or [folder_of(Path(data_file)) or Path(data_file).parent])

    def check(self, name: str, columns: Collection[str], rows: Iterable[Row]) -> None:
        """A misspelt column or a wrong folder fails at once, and not in every row."""
        if not self:
            return None
        for column in self.names:
            try:
                matching_names(column, columns) or find_name(column, columns)
            except LookupError as error:
                raise FileError(name, str(error)) from None
        first = None
        for row in rows:
            try:
                for file in self.files(row):
                    return file.check()
            except FileError as error:
                first = first or error
        if first is None:
            raise FileError(name, f"{listed(self.names)} names no file in any row.")
        raise FileError(name, f"{first.reason} No row's file can be read.", first.line)

    def notes(self, rows: Rows) -> list[str]:
        """The reader's, which doesn't know that these columns' bytes are shown."""
        unseen = rows.reader.unseen.items()
        untrue = [about_unseen(name, what) for name, what in unseen if self.has(name)]
        return [note for note in rows.notes if note not in untrue]

    def has(self, column: str) -> bool:
        return any(matching_names(name, [column]) for name in self.names)

    def without(self, row: Row) -> Row:
        if not self:
            return row
        return replace(row, data={name: cell for name, cell in row.fields().items() if not self.has(name)})

    def state_and_files(self, row: Row, state: Sequence[str]) -> tuple[Any, list[MediaFile]]:
        """`state` has the columns that the user named. With none, the state is the rest of the row."""
        if not self:
            return row.state(state), []
        files = self.files(row)
        if len(state) == 1 and row.get(state[0]) is None:
            text = ""
        else:
            text = row.state(state) if state else self.without(row).data or ""
        if not files and (not state or is_blank(text)):
            raise row.error(f"it has no file in {listed(self.names)}.")
        return text, files

    def files(self, row: Row) -> list[MediaFile]:
        row.fields()
        # Parquet's bytes are only there.
        cells = row.as_typed
        return [
            file
            for kind, columns in self.by_kind.items()
            for column in columns
            for name in matching_names(column, cells)
            for file in self._files_in(cells[name], kind, row, name)
        ]

    def size(self, row: Row) -> int:
        with suppress(FileError, OSError):
            return sum(file.size for file in self.files(row))
        return 0

    def digest(self, row: Row) -> int:
        """Of a row's files and its number, so that those of many rows can be combined by XOR."""
        whole = hashlib.sha256(b"%d" % row.number)
        with suppress(FileError):
            for file in self.files(row):
                whole.update(hashlib.sha256(file.read()).digest())
        return int.from_bytes(whole.digest()[:6])

    def _files_in(self, cell: Any, kind: MediaKind, row: Row, column: str) -> Iterator[MediaFile]:
        def inline(source: str) -> MediaFile:
            return MediaFile(kind, (row.file, row.line), f"the file in {shorten(column)!r}", source)

        match cell:
            case None:
                pass
            case list():
                for item in cell:
                    yield from self._files_in(item, kind, row, column)
            # As Hugging Face's data sets hold them.
            case {"bytes": str(encoded)}:
                yield inline(encoded)
            case {"path": str() | None as path}:
                yield from self._files_in(path, kind, row, column)
            case str() if media.is_inline(cell):
                yield inline(cell.rpartition(",")[2])
            case str():
                if text := cell.strip():
                    yield self._on_disk(replace(inline(text), name=repr(shorten(text))), text)
            case _:
                raise row.error(f"{shorten(column)!r} must hold a file's path, or a list of paths.")

    def _on_disk(self, file: MediaFile, text: str) -> MediaFile:
        if "://" in text:
            raise file.error("URLs are not fetched. Download the file, and give its path.")
        folders = [Path(os.path.realpath(folder)) for folder in self.folders or [Path()]]
        try:
            spellings = [folders[0] / name for name in _spellings(text)]
            path = Path(os.path.realpath(next(filter(os.path.lexists, spellings), spellings[0])))
        except ValueError:
            raise file.error("it is not a path.") from None
        if not any(map(path.is_relative_to, folders)):
            raise file.error(
                f"it leads out of {folders[0]}. To allow that, add its folder with --media-folder."
            )
        return replace(file, source=path)


def _spellings(path: str) -> list[str]:
    """Windows writes backslashes, macOS splits accents from their letters, and the locale may not be UTF-8."""
    path = path.replace("\\", "/")
    return [os.fsdecode(form.encode()) for form in (path, normalized("NFC", path), normalized("NFD", path))]


def as_cell(value: Any) -> Any:
    """What Python holds for a file, in the form that a data file would."""
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, Mapping) and isinstance(value.get("bytes"), bytes):
        return as_cell(value["bytes"])
    if isinstance(value, list | tuple):
        return list(map(as_cell, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
