"""A file or folder on a disk or in an object store, in a form that every node can use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from gateway.core.errors import ConfigurationError, shorten
from gateway.data import FileError
from gateway.data.privacy import new_mode


@dataclass(frozen=True)
class Place:
    filesystem: Any
    path: PurePosixPath
    # For messages.
    name: str

    @classmethod
    def at(cls, address: str, flag: str) -> "Place":
        if "://" not in address:
            return cls(
                fs.LocalFileSystem(), PurePosixPath(os.path.realpath(address)), address.rstrip("/") or "/"
            )
        # The options after the path may hold a key.
        name = address.partition("?")[0].rstrip("/")
        if ":" in name.partition("://")[2].rpartition("@")[0] or urlsplit(address).fragment:
            raise ConfigurationError(f"{flag} must hold no password, and no #. Keys go in the environment.")
        try:
            filesystem, path = fs.FileSystem.from_uri(address)
        except (pa.ArrowException, OSError) as error:
            cause = _cause(error).replace(address, name)
            raise FileError(name, f"it is no address of a store that can be used: {cause}.") from None
        return cls(filesystem, PurePosixPath(path), name)

    def __truediv__(self, name: str | PurePosixPath) -> "Place":
        return Place(self.filesystem, self.path / name, f"{self.name}/{name}")

    @property
    def parent(self) -> "Place":
        return Place(self.filesystem, self.path.parent, self.name.rpartition("/")[0] or ".")

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def holds(self, other: "Place") -> bool:
        return bool(self.filesystem.equals(other.filesystem)) and other.path.is_relative_to(self.path)

    def is_file(self) -> bool:
        with self.explained("read"):
            return bool(self.filesystem.get_file_info(str(self.path)).is_file)

    def files(self) -> list[PurePosixPath]:
        """At any depth, with paths that start from this folder. It has none if it isn't there."""
        with self.explained("read"):
            found = self.filesystem.get_file_info(
                fs.FileSelector(str(self.path), allow_not_found=True, recursive=True)
            )
        return [PurePosixPath(one.path).relative_to(self.path) for one in found if one.is_file]

    def read(self) -> bytes | None:
        if not self.is_file():
            return None
        with self.explained("read"), self.filesystem.open_input_stream(str(self.path)) as file:
            return bytes(file.read())

    def write(self, data: Any, private: bool = False) -> None:
        """Whole or not at all, also if the process is killed or another writes it too."""
        with self.explained("written"):
            if self.is_local:
                draft = self.path.with_name(f".{self.path.name}.{os.urandom(8).hex()}")
                with open(draft, "xb", opener=partial(os.open, mode=new_mode(private))) as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(draft, self.path)
            else:
                # An object appears only once its upload is complete.
                with self.filesystem.open_output_stream(str(self.path)) as stream:
                    stream.write(data)

    def delete(self) -> None:
        with self.explained("deleted"):
            self.filesystem.delete_file(str(self.path))

    @contextmanager
    def explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise FileError(self.name, f"it can't be {verb}: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    return shorten(" ".join(str(error).split()), 400).rstrip(".")
