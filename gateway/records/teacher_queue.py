"""The draws that wait for a teacher's label. Any gateway that serves their profile may take one."""

import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, select

from gateway.records import store
from gateway.records.database import Database
from gateway.records.record import Record
from gateway.records.schema import teacher_queue as queue
from gateway.records.times import first_id_at


class Audit(NamedTuple):
    record: Record
    position: int
    failures: int


def new_rows(records: Sequence[Record]) -> list[tuple[object, ...]]:
    return [
        (record.id, position, answer.guarantee, record.content.state is not None, 0.0, 0)
        for record in records
        for position, answer in enumerate(record.content.answers)
        if answer and answer.drawn and answer.teacher is not None
    ]


def lease(
    database: Database, guarantees: Collection[str], in_memory: Collection[str], most: int, seconds: float
) -> list[Audit]:
    """The oldest that are due. `in_memory` are the decisions whose states only this process has."""
    due = select(queue).where(
        queue.c.due <= time.time(),
        queue.c.guarantee.in_(guarantees),
        queue.c.has_state | queue.c.decision_id.in_(in_memory),
    )
    due = due.order_by(queue.c.decision_id).limit(most)
    # Most looks find nothing, and need not take SQLite's lock.
    with database.reading() as connection:
        if not connection.execute(due).first():
            return []
    with database.writing() as connection:
        rows = connection.execute(due.with_for_update(skip_locked=True)).all()
        audits = [
            Audit(store.find(connection, row.decision_id, None), row.position, row.failures) for row in rows
        ]
        for audit in audits:
            postpone(connection, audit, seconds)
    return audits


def postpone(connection: Connection, audit: Audit, seconds: float) -> None:
    values = {"due": time.time() + seconds, "failures": audit.failures}
    connection.execute(queue.update().where(_row_of(audit)).values(values))


def remove(connection: Connection, audit: Audit) -> None:
    connection.execute(queue.delete().where(_row_of(audit)))


def remove_older(connection: Connection, before: float) -> int:
    return connection.execute(queue.delete().where(queue.c.decision_id < first_id_at(before))).rowcount


def holds(connection: Connection, decision_id: str) -> bool:
    return bool(connection.scalar(select(exists().where(queue.c.decision_id == decision_id))))


def _row_of(audit: Audit) -> ColumnElement[bool]:
    return (queue.c.decision_id == audit.record.id) & (queue.c.position == audit.position)
