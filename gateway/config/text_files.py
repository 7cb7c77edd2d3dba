"""Small files that settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from gateway.core.errors import ConfigurationError
from gateway.data import FileError
from gateway.data.documents import read_named

# By path.
Texts = dict[Path, str]

_remembered: ContextVar[Texts] = ContextVar("remembered")


@contextmanager
def remembering(texts: Texts) -> Iterator[Texts]:
    """Meanwhile files are read from `texts`, and others are added to it. So two processes can read the same."""
    token = _remembered.set(texts)
    try:
        yield texts
    finally:
        _remembered.reset(token)


def read_settings_file(path: Path) -> str:
    texts = _remembered.get({})
    if path not in texts:
        try:
            _, texts[path] = read_named(path.expanduser())
        except FileError as error:
            raise ConfigurationError(error.message) from None
    return texts[path]
