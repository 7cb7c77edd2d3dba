"""What reviewers and callers do to labels. Each change is one transaction, followed by the sequential test."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from gateway.core.errors import HttpError
from gateway.records import queue, store
from gateway.records.audits import run_test
from gateway.records.database import Database
from gateway.records.fits import as_profiles_name, profile_ids
from gateway.records.labels import LabelAuthor, Labels
from gateway.records.record import Record
from gateway.records.spelling import Label


class Session(NamedTuple):
    """One reviewer's sitting. Several may share a key."""

    key_name: str
    token: str
    # Whose records it may see. None is everyone's.
    owner: str | None

    @property
    def id(self) -> str:
        return f"{self.key_name}:{self.token}"

    @property
    def author(self) -> LabelAuthor:
        return LabelAuthor(self.key_name, session=self.id)


def give_feedback(
    database: Database,
    decision_id: str,
    owner: str | None,
    given: Mapping[str, Label | None],
    author: LabelAuthor,
) -> Labels:
    with _changing(database, decision_id, owner) as (connection, labels):
        labels.change(connection, labels.parse(given), author)
        queue.set_waiting(connection, labels.record, bool(labels.waiting()))
    return labels


def give_teachers_label(
    database: Database, decision_id: str, position: int, option: int, teacher: str
) -> None:
    with _changing(database, decision_id, None) as (connection, labels):
        labels.change(connection, {position: option}, LabelAuthor(teacher, "teacher"))


def next_item(database: Database, session: Session) -> tuple[Labels | None, int]:
    """Leases it. Also says how many items wait."""
    with database.writing() as connection:
        decision_id = queue.lease_next(connection, session.owner, session.id)
        record = store.find(connection, decision_id, None) if decision_id else None
        item = Labels.read(connection, _as_reviewers_see(connection, record)) if record else None
    with database.reading() as connection:
        return item, queue.count_waiting(connection, session.owner)


def label(database: Database, session: Session, decision_id: str, given: Mapping[str, Label]) -> None:
    with _changing(database, decision_id, session.owner) as (connection, labels):
        options = labels.parse(given, _as_reviewers_see(connection, labels.record).questions.ids)
        # A session that has labelled it already is sending the same again, or correcting itself.
        if not queue.lease(connection, decision_id, session.id) and not labels.given_in(session.id):
            raise _taken()
        labels.change(connection, options, session.author)
        queue.set_waiting(connection, labels.record, bool(labels.waiting()))
        queue.move_to_back(connection, decision_id, session.id)


def skip(database: Database, session: Session, decision_id: str) -> None:
    with _changing(database, decision_id, session.owner) as (connection, _):
        queue.move_to_back(connection, decision_id, session.id)


def undo(database: Database, session: Session, decision_id: str) -> None:
    with _changing(database, decision_id, session.owner) as (connection, labels):
        labels.change(connection, dict.fromkeys(labels.given_in(session.id)), session.author)
        queue.set_waiting(connection, labels.record, bool(labels.waiting()))
        if not queue.lease(connection, decision_id, session.id):
            raise _taken()
        queue.release_others(connection, decision_id, session.id)


@contextmanager
def _changing(database: Database, decision_id: str, owner: str | None) -> Iterator[tuple[Connection, Labels]]:
    with database.writing() as connection:
        labels = Labels.read(connection, store.find(connection, decision_id, owner, lock=True))
        yield connection, labels
    for answer in labels.to_test:
        run_test(database, answer)


def _as_reviewers_see(connection: Connection, record: Record) -> Record:
    """Each question has its profile's id, whatever its caller called it."""
    return replace(
        record, questions=as_profiles_name(record.questions, profile_ids(connection, record.questions.keys))
    )


def _taken() -> HttpError:
    return HttpError(
        409, "conflict", "Someone else has this item now, or has labelled it. Ask for the next one."
    )
