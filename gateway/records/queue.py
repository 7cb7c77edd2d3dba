"""The review queue: a row for each decision that waits for a person, leased to one session at a time."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select

from gateway.records.database import upsert
from gateway.records.record import Record
from gateway.records.schema import review_queue as queue
from gateway.records.store import owned_by
from gateway.records.times import first_id_at, seconds_of

LEASE_SECONDS = 300

# Random draws come first: the alarm and the next fit rest on them, and they must not wait behind a backlog.
_DRAWN, _FLAGGED, _SKIPPED = range(3)
_FREE = {"session": None, "leased_until": 0.0}


class Access(NamedTuple):
    """What a key may do with records."""

    # Whose records it may see. None is everyone's.
    owner: str | None = None
    # Whether it may review and erase those that were drawn at random.
    draws: bool = True

    @property
    def items(self) -> ColumnElement[bool]:
        own = owned_by(queue, self.owner)
        return own if self.draws else own & ~queue.c.drawn


def new_rows(records: Sequence[Record]) -> list[tuple[object, ...]]:
    """For those that need a person."""
    return [
        _row(one) for one in records if any(answer and answer.needs_person for answer in one.content.answers)
    ]


def set_waiting(connection: Connection, record: Record, waiting: bool) -> None:
    if waiting:
        connection.execute(upsert(connection, queue).values(_row(record)).on_conflict_do_nothing())
    else:
        connection.execute(queue.delete().where(queue.c.decision_id == record.id))


def lease_next(connection: Connection, access: Access, session: str) -> str | None:
    """The id of the decision that the session holds already, or else of the first that is free."""
    if held := _lease(connection, session, (queue.c.session == session) & access.items):
        return held
    first = select(queue.c.decision_id).where(queue.c.leased_until <= time.time(), access.items)
    first = first.order_by(queue.c.priority, queue.c.since).limit(1).with_for_update(skip_locked=True)
    free = connection.scalar(first)
    return _lease(connection, session, queue.c.decision_id == free) if free else None


def lease(connection: Connection, decision_id: str, session: str) -> bool:
    """False if another session holds it, or it isn't in the queue."""
    return bool(_lease(connection, session, _open_to(decision_id, session)))


def is_held_by_another(connection: Connection, decision_id: str, session: str) -> bool:
    row = connection.execute(
        select(queue).where(queue.c.decision_id == decision_id).with_for_update()
    ).first()
    return row is not None and row.session != session and row.leased_until > time.time()


def release_others(connection: Connection, decision_id: str, session: str) -> None:
    connection.execute(
        queue.update().where(queue.c.session == session, queue.c.decision_id != decision_id).values(_FREE)
    )


def move_to_back(connection: Connection, decision_id: str, session: str) -> None:
    back = _FREE | {"priority": _SKIPPED, "since": time.time()}
    connection.execute(queue.update().where(_open_to(decision_id, session)).values(back))


def has_item_for(connection: Connection, session: str) -> bool:
    """One that it holds, or a free one that nobody has skipped."""
    is_free = (queue.c.leased_until <= time.time()) & (queue.c.priority != _SKIPPED)
    return bool(connection.scalar(select(exists().where((queue.c.session == session) | is_free))))


def skipped_draws(connection: Connection) -> Sequence[str]:
    """The one that has waited longest first."""
    skipped = select(queue.c.decision_id).where(queue.c.drawn, queue.c.priority == _SKIPPED)
    return connection.scalars(skipped.order_by(queue.c.since)).all()


def lease_skipped_draw(connection: Connection, session: str) -> bool:
    return any(lease(connection, decision_id, session) for decision_id in skipped_draws(connection))


def count_waiting(connection: Connection, access: Access) -> int:
    return connection.scalar(select(func.count()).select_from(queue).where(access.items)) or 0


def count_draws_before(connection: Connection, before: float, owner: str | None) -> int:
    older = queue.c.drawn, queue.c.decision_id < first_id_at(before), owned_by(queue, owner)
    return connection.scalar(select(func.count()).select_from(queue).where(*older)) or 0


def _lease(connection: Connection, session: str, which: ColumnElement[bool]) -> str | None:
    update = queue.update().where(which).values(session=session, leased_until=time.time() + LEASE_SECONDS)
    return min(connection.scalars(update.returning(queue.c.decision_id)), default=None)


def _open_to(decision_id: str, session: str) -> ColumnElement[bool]:
    return (queue.c.decision_id == decision_id) & (
        (queue.c.session == session) | (queue.c.leased_until <= time.time())
    )


def _row(record: Record) -> tuple[object, ...]:
    drawn = record.is_drawn_for_person
    return (
        record.id,
        record.owner,
        drawn,
        _DRAWN if drawn else _FLAGGED,
        seconds_of(record.id),
        *_FREE.values(),
    )
