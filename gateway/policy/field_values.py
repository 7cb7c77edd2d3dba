"""A field's value as a number, a date or a category, whether it came from a table's cell or from JSON."""

import hashlib
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from gateway.core.state.places import text_of
from gateway.data.row import fold_name

# In place of a format for strptime: seconds or milliseconds since 1970, and a spreadsheet's count of days.
EPOCH, SERIAL = "epoch", "serial"

_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "unknown", "<na>", "-", "?", "\\n")
_LONGEST = 48
_LARGEST = 1e30
# A leading zero marks a code, such as a postcode.
_PLAIN = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_GROUPED = {
    False: re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[, '][0-9]{3})+(?:\.[0-9]+)?"),
    True: re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[. '][0-9]{3})+(?:,[0-9]+)?"),
}
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_MOST_SECONDS, _MOST_DAYS = 1e11, 80_000
_DAY_ZERO = datetime(1899, 12, 30)


def is_missing(value: Any) -> bool:
    """For a number or a date. To a category, "NA" and "none" may be values."""
    return value is None or (isinstance(value, str) and value.strip().lower() in _NO_VALUE)


def number_in(value: Any, decimal_comma: bool = False, currency: str = "") -> int | float | None:
    """None if it is no number. A whole one is an int, however it was written."""
    if isinstance(value, str):
        value = _written_number(value.strip(), decimal_comma, currency) if len(value) <= _LONGEST else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < _LARGEST:
        return None
    return int(value) if value == int(value) else value


def moment_in(value: Any, date_format: str = "") -> datetime | None:
    """ISO 8601 will do in place of any format."""
    if date_format == EPOCH and (seconds := number_in(value)) is not None:
        seconds = seconds / 1000 if seconds > _MOST_SECONDS else seconds
        return datetime.fromtimestamp(seconds, UTC) if 0 <= seconds <= _MOST_SECONDS else None
    if date_format == SERIAL and (days := number_in(value)) is not None:
        return _DAY_ZERO + timedelta(seconds=round(days * 86_400)) if 0 <= days <= _MOST_DAYS else None
    if len(text := text_of(value).strip()) > _LONGEST:
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    for time in _TIMES if date_format not in ("", EPOCH, SERIAL) else ():
        with suppress(ValueError):
            return datetime.strptime(text, date_format + time)
    return None


def name_in(value: Any) -> str:
    """A category or an id as text, so that 4, 4.0 and "4" are one, and so are true and "TRUE"."""
    if isinstance(value, str) and "e" in value.lower():
        # In a code such as 1E5, that is a letter.
        return text.lower() if (text := value.strip()).lower() in ("true", "false") else text
    return text_of(value if (number := number_in(value)) is None else number).strip()


def category_digest(value: Any) -> str:
    """A profile keeps this, and not the value."""
    return hashlib.sha256(fold_name(name_in(value)).encode(errors="surrogatepass")).hexdigest()[:12]


def _written_number(text: str, decimal_comma: bool, currency: str) -> int | float | None:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if text.endswith("%"):
        number = _written_number(text[:-1].rstrip(), decimal_comma, "") if text.count("%") == 1 else None
        return None if number is None else float(f"{number / 100:.15g}")
    text = text.replace(unicodedata.normalize("NFKC", currency), "", 1).strip() if currency else text
    if _GROUPED[decimal_comma].fullmatch(text):
        text = re.sub(r"[^-+0-9,]" if decimal_comma else r"[^-+0-9.]", "", text)
    text = text.replace(",", ".") if decimal_comma else text
    if not _PLAIN.fullmatch(text):
        return None
    return int(text) if text.lstrip("-+").isdigit() else float(text)
