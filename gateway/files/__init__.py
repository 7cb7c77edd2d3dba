"""Files as people save them. Each gives what a clean one would, or a FileError that names the line."""

from gateway.files.documents import read_document
from gateway.files.errors import FileError
from gateway.files.questions import read_questions
from gateway.files.reader import RowFile, open_rows
from gateway.files.row import FORMATS, ReadOptions, Row, find_name

__all__ = [
    "FORMATS",
    "FileError",
    "ReadOptions",
    "Row",
    "RowFile",
    "find_name",
    "open_rows",
    "read_document",
    "read_questions",
]
