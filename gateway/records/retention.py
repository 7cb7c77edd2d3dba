"""How long records are kept, and the purge of older ones. The database keeps its own limits."""

import logging
import time
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select

from gateway.records import store
from gateway.records.change_detection import HORIZON
from gateway.records.database import Database
from gateway.records.labelling import OWNER
from gateway.records.schema import answer_counts, audits, decisions, labels, retention, review_queue
from gateway.records.times import DAY, HOUR, first_id_at

log = logging.getLogger("gateway")

# Few enough that new records wait only milliseconds for their turn.
ERASED_AT_ONCE = 500


class Retention(NamedTuple):
    """In days, for records without a label and with one. None is no limit."""

    records_days: float | None
    labels_days: float | None


def set_retention(database: Database, given: Retention) -> Retention:
    """Stores the limits that are given, and returns those that hold now."""
    with database.writing() as connection:
        if changes := {name: days for name, days in given._asdict().items() if days is not None}:
            connection.execute(retention.update().values(changes))
        return _stored(connection)


def erase_expired(database: Database, seconds: float) -> bool:
    """Works for about so many seconds. Says whether it has finished."""
    stop = time.monotonic() + seconds
    with database.reading() as connection:
        limits = _stored(connection)
    # A random row of `label` that was skipped counts as wrong. To erase it sooner would leave the easy ones.
    is_drawn = exists().where(review_queue.c.decision_id == decisions.c.id, review_queue.c.drawn)
    labelled = exists().where(labels.c.decision_id == decisions.c.id) | (
        (decisions.c.owner == OWNER) & is_drawn
    )
    for (setting, days), kind in zip(limits._asdict().items(), (~labelled, labelled), strict=True):
        if days is not None:
            erased, finished = _erase(database, kind, time.time() - days * DAY, stop)
            if erased:
                log.warning("old records erased", extra={"fields": {"erased": erased, setting: days}})
            if not finished:
                return False
    if limits.records_days is not None:
        _erase_counts(database, time.time() - limits.records_days * DAY)
    return True


def _stored(connection: Connection) -> Retention:
    return Retention(*connection.execute(select(retention)).one())


def _erase(database: Database, kind: ColumnElement[bool], before: float, stop: float) -> tuple[int, bool]:
    expired = select(decisions.c.id).where(decisions.c.id < first_id_at(before), kind)
    erased, after = 0, ""
    while True:
        # The records that stay can be many, so they are passed over without a lock.
        with database.reading() as connection:
            page = expired.where(decisions.c.id > after).order_by(decisions.c.id).limit(ERASED_AT_ONCE)
            ids = connection.scalars(page).all()
        if not ids:
            return erased, True
        started, after = time.monotonic(), ids[-1]
        with database.writing() as connection:
            # One that is locked is getting a label, or another gateway is erasing it.
            free = select(decisions.c.id).where(decisions.c.id.in_(ids)).with_for_update(skip_locked=True)
            erased += store.erase(connection, decisions.c.id.in_(connection.scalars(free).all()) & kind)
        if time.monotonic() > stop:
            return erased, False
        # Other processes poll for SQLite's lock, and would never find it free.
        time.sleep(min(time.monotonic() - started, 1.0))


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
