"""A workbook's zip archive and its XML, read within limits."""

from collections.abc import Collection, Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from gateway.core.errors import shorten
from gateway.data.errors import FileError

MAX_INFLATED_BYTES = 1 << 30
# For what is held as a tree, which takes many times its size: a row, or a part that lists the others.
MAX_TREE_BYTES = 16 << 20
_MAX_DEPTH = 64
_CHUNK = 1 << 16


def too_large(name: str) -> FileError:
    return FileError(
        name, f"it inflates past the limit of {MAX_INFLATED_BYTES >> 20:,} MiB. Save the sheet as CSV."
    )


class Archive(ZipFile):
    """ZipFile gives no more of a part than the size that it declares, so the declared sizes can be trusted."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        super().__init__(file)
        self._name = name
        if sum(part.file_size for part in self.infolist()) > MAX_INFLATED_BYTES:
            raise too_large(name)
        # ZipFile inflates the other kinds without a bound, and no spreadsheet writes them.
        if any(part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for part in self.infolist()):
            raise ValueError("it is not compressed as a workbook is")

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        """openpyxl calls this for the parts that it parses whole."""
        if self.getinfo(name).file_size > MAX_TREE_BYTES:
            raise self.item_too_large(shorten(name))
        # This refuses a DOCTYPE.
        list(self.elements(name, ()))
        with self.open(name) as file:
            return file.read(MAX_TREE_BYTES)

    def elements(self, part: str, tags: Collection[str]) -> Iterator[Element]:
        """Streams the elements with these tags, and keeps no others. Tags have no namespace."""
        picker = _Picker(tags)
        parser = XMLParser(target=picker)
        held = 0
        with self.open(part) as file:
            while chunk := file.read(_CHUNK):
                picker.moved_on = False
                parser.feed(chunk)
                held = 0 if picker.moved_on else held + len(chunk)
                if held > MAX_TREE_BYTES:
                    raise self.item_too_large(f"an item in {shorten(part)}")
                yield from picker.found
                picker.found.clear()
        parser.close()
        yield from picker.found

    def item_too_large(self, item: str) -> FileError:
        reason = f"{item} inflates past the limit of {MAX_TREE_BYTES >> 20} MiB."
        return FileError(self._name, f"{reason} Save the sheet as CSV.")


class _Picker:
    """A target for XMLParser."""

    def __init__(self, tags: Collection[str]) -> None:
        self.found: list[Element] = []
        self.moved_on = False  # whether an element has ended that nothing more is held of
        self._tags = tags
        self._builder: TreeBuilder | None = None
        self._depth = self._picked_at = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition("}")[2]
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise ValueError("its XML is nested too deeply")
        if not self._builder and tag in self._tags:
            self._builder, self._picked_at = TreeBuilder(), self._depth
        if self._builder:
            self._builder.start(tag, attributes)

    def data(self, text: str) -> None:
        if self._builder:
            self._builder.data(text)

    def end(self, tag: str) -> None:
        if self._builder:
            element = self._builder.end(tag.rpartition("}")[2])
            if self._depth == self._picked_at:
                self.found.append(element)
                self._builder = None
        self.moved_on = self.moved_on or not self._builder
        self._depth -= 1

    def doctype(self, *_: str | None) -> None:
        raise ValueError("its XML has a DOCTYPE, whose entities could inflate without limit")
