"""The outcomes of audits, and the alarms that they raise."""

import time
from typing import NamedTuple

from sqlalchemy import Connection, select

from gateway.records.change_detection import HORIZON, find_breach
from gateway.records.database import Database, upsert
from gateway.records.record import Answer, Record
from gateway.records.schema import alarms, audits


class Alarm(NamedTuple):
    time: float
    reason: str


def set_outcome(connection: Connection, record: Record, answer: Answer, label: int | None) -> None:
    """An audit is one row. A new label changes it in its place, and taking the label back removes it."""
    if label is None:
        connection.execute(
            audits.delete().where(audits.c.guarantee == answer.guarantee, audits.c.decision_id == record.id)
        )
        return
    outcome = {"wrong": label != answer.best}
    insert = upsert(connection, audits).values(
        guarantee=answer.guarantee, decision_id=record.id, owner=record.owner, **outcome
    )
    connection.execute(
        insert.on_conflict_do_update(index_elements=["guarantee", "decision_id"], set_=outcome)
    )


def run_test(database: Database, answer: Answer) -> None:
    """Tests the guarantee of an audited answer. Call it after the commit, so that it sees other gateways' audits."""
    assert answer.max_error is not None
    latest = (
        select(audits.c.wrong)
        .where(audits.c.guarantee == answer.guarantee)
        .order_by(audits.c.sequence.desc())
    )
    with database.reading() as connection:
        wrong = connection.scalars(latest.limit(HORIZON)).all()[::-1]
    if breach := find_breach(wrong, answer.max_error):
        reason = (
            f"Audits found {breach.errors:,} errors in {breach.audits:,} automated answers, and the profile "
            f"allows {answer.max_error * 100:g}%. Automation is off until a profile is certified on newer rows."
        )
        with database.writing() as connection:
            insert = upsert(connection, alarms).values(
                guarantee=answer.guarantee, time=time.time(), reason=reason
            )
            connection.execute(insert.on_conflict_do_nothing())


def read_alarms(connection: Connection) -> dict[str, Alarm]:
    return {row.guarantee: Alarm(row.time, row.reason) for row in connection.execute(select(alarms))}
