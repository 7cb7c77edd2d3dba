"""A count of days, as a date format shows it. Months and days have their English names."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from openpyxl.utils.datetime import WINDOWS_EPOCH

from gateway.data.xlsx.format_codes import Token, sections_of

ISO_DATE = "yyyy-mm-dd"

_PART = re.compile(r"\[?([ymdhsegb])\1*\]?")
# Not the calendar module's, which follow the locale.
_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_DAY = 86400


def is_date(tokens: Sequence[Token]) -> bool:
    return any(map(_unit, tokens))


def show_date(days: float, tokens: Sequence[Token], epoch: datetime) -> str:
    """Raises OverflowError past the year 9999."""
    units = "".join(map(_unit, tokens))
    if "g" in units or "b" in units:
        # The eras of other calendars.
        return show_date(days, sections_of(ISO_DATE + " hh:mm:ss" * ("h" in units))[0].tokens, epoch)
    decimals = sum(token.code == "0" for token in tokens)
    seconds, fraction = divmod(round(days * _DAY * 10**decimals), 10**decimals)
    digits = iter(f"{fraction:0{decimals}}")
    whole_days, clock = divmod(seconds, _DAY)
    # Excel counts a 29 February 1900.
    day = epoch + timedelta(whole_days + (epoch == WINDOWS_EPOCH and 0 < whole_days < 60))
    twelve_hours = any(token.code in ("am/pm", "a/p") for token in tokens)

    shown, position = [], 0
    for token in tokens:
        unit, length = _unit(token), len(token.code)
        # `m` is the month, except after an hour or before a second.
        is_minute = length <= 2 and (units[:position].endswith("h") or units[position + 1 :].startswith("s"))
        position += len(unit)
        if token.code.startswith("["):
            shown.append(f"{seconds // _SECONDS[unit]:0{length - 2}}")
        elif unit == "h":
            hour = clock // 3600
            shown.append(f"{(hour % 12 or 12) if twelve_hours else hour:0{min(length, 2)}}")
        elif unit == "s" or (unit == "m" and is_minute):
            shown.append(f"{clock // _SECONDS[unit] % 60:0{min(length, 2)}}")
        elif unit:
            shown.append(_calendar_part(day, unit, length))
        elif token.code in ("am/pm", "a/p"):
            shown.append((token.text if length == 3 else "AM/PM").split("/")[clock >= _DAY // 2])
        else:
            shown.append(next(digits) if token.code == "0" else token.text)
    return "".join(shown)


def _unit(token: Token) -> str:
    return found[1] if (found := _PART.fullmatch(token.code)) else ""


def _calendar_part(day: date, unit: str, length: int) -> str:
    if unit in "ye":
        return f"{day.year % 100:02}" if unit == "y" and length <= 2 else f"{day.year:04}"
    number, name = (day.month, _MONTHS[day.month - 1]) if unit == "m" else (day.day, _WEEKDAYS[day.weekday()])
    if length <= 2:
        return f"{number:0{length}}"
    return name[:3] if length == 3 else name[0] if (unit, length) == ("m", 5) else name
