"""Times, and decision ids. An id starts with its time, so one index serves look-ups, periods and retention."""

import os
import re
import time
from datetime import UTC, datetime, timedelta

DECISION_ID = re.compile(r"dec_[0-9a-f]{32}")
HOUR = 3600
DAY = 24 * HOUR

_AGO = re.compile(r"([0-9]{1,5})([dhm])")
_UNITS = {"d": DAY, "h": HOUR, "m": 60}


def new_id() -> str:
    return first_id_at(time.time()) + os.urandom(10).hex()


def first_id_at(seconds: float) -> str:
    """Sorts before every id from that millisecond on, and after all earlier ones."""
    return f"dec_{int(max(0.0, seconds) * 1000):012x}"


def seconds_of(decision_id: str) -> float:
    return int(decision_id[4:16], 16) / 1000


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_since(text: str) -> datetime:
    """A time with no zone is in UTC, as the records' own times are. Raises ValueError."""
    if ago := _AGO.fullmatch(text.strip()):
        return datetime.now(UTC) - timedelta(seconds=int(ago[1]) * _UNITS[ago[2]])
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(
            "must be a date (2026-12-01), a time (2026-12-01T09:00Z) or an age (7d, 12h, 30m)"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
