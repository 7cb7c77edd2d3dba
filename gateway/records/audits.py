"""The outcomes of audits, and the alarms that they raise."""

import time
from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from gateway.records.change_detection import HORIZON, find_breach
from gateway.records.database import Database, upsert
from gateway.records.record import Answer, Record
from gateway.records.schema import alarms, audits, labels
from gateway.records.times import iso_time, seconds_of


class Alarm(NamedTuple):
    time: float
    reason: str
    # The run of audits that raised it. Older alarms don't say.
    since: float | None
    audits: int | None
    errors: int | None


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
        select(audits.c.wrong, audits.c.decision_id)
        .where(audits.c.guarantee == answer.guarantee)
        .order_by(audits.c.sequence.desc())
    )
    with database.reading() as connection:
        rows = connection.execute(latest.limit(HORIZON)).all()[::-1]
    if breach := find_breach([row.wrong for row in rows], answer.max_error):
        since = seconds_of(rows[breach.after - breach.audits].decision_id)
        reason = (
            f"From {iso_time(since)[:10]} on, audits found {breach.errors:,} errors in {breach.audits:,} automated "
            f"answers, and the profile allows {answer.max_error * 100:g}%. Automation is off until a profile is "
            "certified on newer rows."
        )
        alarm = Alarm(time.time(), reason, since, breach.audits, breach.errors)
        with database.writing() as connection:
            insert = upsert(connection, alarms).values(guarantee=answer.guarantee, **alarm._asdict())
            connection.execute(insert.on_conflict_do_nothing())


def read_alarms(connection: Connection) -> dict[str, Alarm]:
    return {guarantee: Alarm(*rest) for guarantee, *rest in connection.execute(select(alarms))}


def any_settled_since(connection: Connection, since: float) -> bool:
    """Whether a person or a teacher has labelled anything, which is what settles draws."""
    settled = labels.c.time >= since, labels.c.source.in_(("person", "teacher"))
    return bool(connection.scalar(select(exists().where(*settled))))
