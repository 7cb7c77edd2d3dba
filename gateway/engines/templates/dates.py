"""Some templates state today's date. A fixed one takes its place, so that prompts are the same on any day."""

import calendar
import re
from datetime import date, timedelta

# It is spelled the same whether or not a template abbreviates months and pads days.
PINNED_DAY = date(2026, 5, 15)
# An older date is the template's own, such as a knowledge cutoff. The backend's clock may differ from ours.
_RECENT = timedelta(days=7)

_MONTHS = [calendar.month_name[number] for number in range(1, 13)]
_MONTH = rf"(?P<month>{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS)})"
_WEEKDAY = rf"(?:(?P<weekday>{'|'.join(f'{name}|{name[:3]}' for name in calendar.day_name)}),? )?"
_DAY, _YEAR = r"(?P<day>\d\d?)", r"(?P<year>\d{4})"
_FORMS = {
    re.compile(rf"\b{_WEEKDAY}{_YEAR}-(?P<month>\d\d)-{_DAY}\b"): "%Y-%m-%d",
    re.compile(rf"\b{_WEEKDAY}{_DAY} {_MONTH} {_YEAR}\b"): "%d %B %Y",
    re.compile(rf"\b{_WEEKDAY}{_MONTH} {_DAY}, {_YEAR}\b"): "%B %d, %Y",
}


def pin_dates(text: str, today: date) -> str:
    found = [
        (match, day, form)
        for pattern, form in _FORMS.items()
        for match in pattern.finditer(text)
        if (day := _day_of(match)) and day >= today - _RECENT
    ]
    # A template may give yesterday's date too.
    latest = max((day for _, day, _ in found), default=today)
    for match, day, form in sorted(found, key=lambda entry: -entry[0].start()):
        pinned = (PINNED_DAY + (day - latest)).strftime(f"%A, {form}" if match["weekday"] else form)
        text = text[: match.start()] + pinned + text[match.end() :]
    return text


def _day_of(match: re.Match[str]) -> date | None:
    month = match["month"]
    number = int(month) if month.isdigit() else [name[:3] for name in _MONTHS].index(month[:3]) + 1
    try:
        return date(int(match["year"]), number, int(match["day"]))
    except ValueError:
        return None
