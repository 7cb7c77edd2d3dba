"""The outcomes of audits, and the alarms that they raise."""

import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from gateway.core.decision import Picked
from gateway.policy.risks import Answered, Risk
from gateway.records.change_detection import HORIZON, Breach, find_breach
from gateway.records.database import Database, upsert
from gateway.records.record import Answer, Content, Record
from gateway.records.schema import alarms, audits, decisions, labels, review_queue
from gateway.records.times import DAY, first_id_at, iso_time, seconds_of

# Draws that nobody labels must not hold off an alarm for good.
_PATIENCE_SECONDS = 7 * DAY


class Alarm(NamedTuple):
    time: float
    reason: str
    # The run of audits that raised it. Older alarms don't say.
    since: float | None
    audits: int | None
    errors: int | None
    bound: str | None


def stream_of(guarantee: str, number: int) -> str:
    """What a bound's audits are stored under. The overall one has the number 0."""
    return f"{guarantee}/{number}" if number else guarantee


def set_outcomes(connection: Connection, record: Record, answer: Answer, label: Picked | None) -> None:
    """A draw is one row for each bound that it counts for. A new label changes that in its place, or removes it."""
    for stream, risk in _streams(answer).items():
        place = {"guarantee": stream, "decision_id": record.id}
        wrong = None if label is None else risk.misses(Answered(label, answer.picked, answer.review is False))
        if wrong is None:
            connection.execute(audits.delete().filter_by(**place))
        else:
            insert = upsert(connection, audits).values(**place, owner=record.owner, wrong=wrong)
            connection.execute(
                insert.on_conflict_do_update(index_elements=list(place), set_={"wrong": wrong})
            )


def run_test(database: Database, answer: Answer) -> None:
    """Tests the guarantee of a drawn answer. Call it after the commit, so that it sees other gateways' audits."""
    with database.reading() as connection:
        if connection.scalar(select(exists().where(alarms.c.guarantee == answer.guarantee))):
            return
        found = (_alarm_of(connection, answer, *one) for one in _streams(answer).items())
        alarm = next(filter(None, found), None)
    if alarm:
        with database.writing() as connection:
            insert = upsert(connection, alarms).values(guarantee=answer.guarantee, **alarm._asdict())
            connection.execute(insert.on_conflict_do_nothing())


def _streams(answer: Answer) -> dict[str, Risk]:
    assert answer.guarantee is not None and answer.max_error is not None
    risks = [Risk(answer.max_error), *answer.option_risks]
    return {stream_of(answer.guarantee, number): risk for number, risk in enumerate(risks)}


def _alarm_of(connection: Connection, answer: Answer, stream: str, risk: Risk) -> Alarm | None:
    # Audits and flagged draws may be labelled by different hands. In that order, the misses would come in runs.
    order = audits.c.decision_id if risk.measure == "recall" else audits.c.sequence
    latest = (
        select(audits.c.decision_id, audits.c.wrong)
        .where(audits.c.guarantee == stream)
        .order_by(order.desc())
    )
    outcomes = {row.decision_id: row.wrong for row in connection.execute(latest.limit(HORIZON)).all()[::-1]}
    test = partial(find_breach, max_error=risk.bound, bounds=1 + len(answer.option_risks))
    if (breach := test(list(outcomes.values()))) and risk.measure == "recall":
        # Any flagged draw that still waits may be a row of the option that was not missed.
        outcomes = dict(
            sorted((dict.fromkeys(_flagged_and_waiting(connection, answer), False) | outcomes).items())
        )
        breach = test(list(outcomes.values()))
    if not breach:
        return None
    since = seconds_of(list(outcomes)[breach.after - breach.audits])
    reason = (
        f"From {iso_time(since)[:10]} on, {_finding(risk, breach)}. Automation is off until a profile is certified on "
        "newer rows."
    )
    return Alarm(time.time(), reason, since, breach.audits, breach.errors, risk.title)


def _flagged_and_waiting(connection: Connection, answer: Answer) -> Iterator[str]:
    is_recent = review_queue.c.decision_id >= first_id_at(time.time() - _PATIENCE_SECONDS)
    waiting = (
        select(decisions.c.id, decisions.c.content).join(review_queue).where(review_queue.c.drawn, is_recent)
    )
    for decision_id, content in connection.execute(waiting.order_by(decisions.c.id).limit(HORIZON)):
        if any(
            one and one.review and one.guarantee == answer.guarantee for one in Content.parse(content).answers
        ):
            yield decision_id


def _finding(risk: Risk, breach: Breach) -> str:
    if risk.measure == "error":
        return (
            f"audits found {breach.errors:,} errors in {breach.audits:,} automated answers, and the profile allows "
            f"{risk.bound * 100:g}%"
        )
    found = (
        "drawn rows were automated without it"
        if risk.measure == "recall"
        else "such automated answers were wrong"
    )
    counts = f"{breach.errors:,} of {breach.audits:,}"
    return f"audits found the {risk.title} below its bound of {risk.least:g}: {counts} {found}"


def read_alarms(connection: Connection) -> dict[str, Alarm]:
    return {guarantee: Alarm(*rest) for guarantee, *rest in connection.execute(select(alarms))}


def any_settled_since(connection: Connection, since: float) -> bool:
    """Whether a person or a teacher has labelled anything, which is what settles draws."""
    settled = labels.c.time >= since, labels.c.source.in_(("person", "teacher"))
    return bool(connection.scalar(select(exists().where(*settled))))
