"""Small files that settings name."""

import codecs
from pathlib import Path

from gateway.core.errors import ConfigurationError


def read_settings_file(path: Path) -> str:
    """A file that a setting names, in any Unicode encoding that an editor may have saved it in."""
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
