"""Small files that settings name."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from gateway.core.errors import ConfigurationError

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


def remembered(path: Path, read: Callable[[Path], str]) -> str:
    texts = _remembered.get({})
    if path not in texts:
        texts[path] = read(path)
    return texts[path]


def read_settings_file(path: Path) -> str:
    """A file that a setting names, in any Unicode encoding that an editor may have saved it in."""
    return remembered(path, _read)


def _read(path: Path) -> str:
    try:
        data = path.expanduser().read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise ConfigurationError(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ConfigurationError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text
