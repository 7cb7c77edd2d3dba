"""Stores, finds and erases records. An `owner` of None stands for a reviewer, who may see them all."""

from sqlalchemy import ColumnElement, Connection, Table, exists, select, true

from gateway.core.errors import HttpError
from gateway.records.record import Content, QuestionSet, Record
from gateway.records.schema import decisions, question_sets
from gateway.records.times import DECISION_ID


def row_of(record: Record) -> tuple[object, ...]:
    return record.id, record.owner, record.model, record.questions.digest, record.content.text()


def find(connection: Connection, decision_id: str, owner: str | None, *, lock: bool = False) -> Record:
    """`lock` makes other changes to its labels wait. Another's record looks the same as none."""
    query = (
        select(decisions.c.owner, decisions.c.model, question_sets.c.questions, decisions.c.content)
        .join_from(decisions, question_sets)
        .where(decisions.c.id == decision_id, owned_by(decisions, owner))
    )
    query = query.with_for_update(of=decisions) if lock else query
    row = connection.execute(query).first() if DECISION_ID.fullmatch(decision_id) else None
    if row is None:
        raise HttpError(
            404,
            "not_found_error",
            "This key has no record with that id. It may have been erased, or have expired.",
        )
    return Record(
        decision_id, row.owner, row.model, QuestionSet.parse(row.questions), Content.parse(row.content)
    )


def erase(connection: Connection, which: ColumnElement[bool]) -> int:
    """Labels go with their decisions, and so do questions that no other decision has."""
    digests = connection.scalars(decisions.delete().where(which).returning(decisions.c.question_set)).all()
    if digests:
        unused = ~exists().where(decisions.c.question_set == question_sets.c.digest)
        # A set that is locked is just being used again.
        free = select(question_sets.c.digest).where(question_sets.c.digest.in_(set(digests)), unused)
        free = free.with_for_update(skip_locked=True).correlate(None)
        connection.execute(question_sets.delete().where(question_sets.c.digest.in_(free)))
    return len(digests)


def owned_by(table: Table, owner: str | None) -> ColumnElement[bool]:
    return true() if owner is None else table.c.owner == owner
