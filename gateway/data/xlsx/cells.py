"""A cell's value as text. Of its format, only what changes the meaning is kept: dates, percentages and `007`."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

# Characters that XML can't hold, each as a unit of UTF-16. openpyxl leaves them escaped.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|D[89A-F][0-9A-F]{2}|FFF[EF])_", re.IGNORECASE)
# Quoted text, an escaped character, a colour or a padding; or else one character.
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(.)')
_LONGEST_CODE = 255


def text_of(value: Any, code: str) -> str:
    """`code` is the cell's number format."""
    if isinstance(value, str):
        return _unescaped(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, date | time):
        return str(value)
    tokens = _TOKEN.findall(code[:_LONGEST_CODE].partition(";")[0])
    marks = "".join(mark for _, _, mark in tokens)
    if "%" in marks:
        return f"{_number(value * 100)}%"
    digits = _number(value)
    if digits.isdigit() and re.fullmatch(r"[0 ()/-]+", marks) and (zeros := marks.count("0")) > 1:
        return _padded(digits.zfill(zeros), zeros, tokens)
    return digits


def _number(value: float) -> str:
    """Spreadsheets keep 15 digits, so 0.1 + 0.2 is 0.3. A longer id that a program wrote stays whole."""
    if isinstance(value, int):
        return str(value)
    text = f"{value + 0.0:.15G}"
    return f"{Decimal(text):f}" if 1e-9 <= abs(value) < 1 else text


def _padded(digits: str, zeros: int, tokens: list[tuple[str, str, str]]) -> str:
    """As in `000`, `00000-0000` and `"ID-"0000`. The first zero takes any digits that are over."""
    over = len(digits) - zeros + 1
    places = iter([digits[:over], *digits[over:]])
    return "".join(
        next(places) if mark == "0" else quoted + escaped + mark for quoted, escaped, mark in tokens
    )


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
