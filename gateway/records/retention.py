"""Erases what is older than --records-days."""

import time

from sqlalchemy import func, select

from gateway.records import store
from gateway.records.change_detection import HORIZON
from gateway.records.database import Database
from gateway.records.schema import answer_counts, audits, decisions
from gateway.records.times import HOUR, first_id_at

# Few enough that new records wait only milliseconds for their turn.
_AT_ONCE = 500


def erase_expired(database: Database, before: float, seconds: float) -> bool:
    """Works for about so many seconds. Says whether it has finished."""
    stop = time.monotonic() + seconds
    oldest = select(decisions.c.id).where(decisions.c.id < first_id_at(before)).order_by(decisions.c.id)
    # Another gateway may be doing the same.
    oldest = oldest.limit(_AT_ONCE).with_for_update(skip_locked=True).correlate(None)
    while True:
        started = time.monotonic()
        with database.writing() as connection:
            erased = store.erase(connection, decisions.c.id.in_(oldest))
        if erased < _AT_ONCE:
            break
        if time.monotonic() > stop:
            return False
        # Other processes poll for SQLite's lock, and would never find it free.
        time.sleep(min(time.monotonic() - started, seconds))
    _erase_counts(database, before)
    return True


def _erase_counts(database: Database, before: float) -> None:
    """The sequential test keeps its latest audits, however old, so that it works on little traffic too."""
    crowded = select(audits.c.guarantee).group_by(audits.c.guarantee).having(func.count() > HORIZON)
    with database.reading() as connection:
        guarantees = connection.scalars(crowded).all()
    with database.writing() as connection:
        connection.execute(answer_counts.delete().where(answer_counts.c.hour < int(before // HOUR)))
        for guarantee in guarantees:
            own = audits.c.guarantee == guarantee
            unread = select(audits.c.sequence).where(own).order_by(audits.c.sequence.desc()).offset(HORIZON)
            if (newest := connection.scalar(unread.limit(1))) is not None:
                expired = audits.c.decision_id < first_id_at(before)
                connection.execute(audits.delete().where(own, expired, audits.c.sequence <= newest))
