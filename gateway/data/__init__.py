"""Files as people save them. Each gives what a clean one would, or a FileError that names the line."""

from gateway.data.documents import read_document
from gateway.data.errors import FileError
from gateway.data.questions import read_questions
from gateway.data.reader import RowFile, Rows, open_rows
from gateway.data.row import FORMATS, ReadOptions, Row, find_name

__all__ = [
    "FORMATS",
    "FileError",
    "ReadOptions",
    "Row",
    "RowFile",
    "Rows",
    "find_name",
    "open_rows",
    "read_document",
    "read_questions",
]
