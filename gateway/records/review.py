"""What reviewers and callers do to labels. Each change is one transaction, followed by the sequential test."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from gateway.core.decision import Picked
from gateway.core.errors import HttpError, shorten
from gateway.records import queue, store, teacher_queue
from gateway.records.audits import run_test
from gateway.records.database import Database
from gateway.records.fits import as_profiles_name, profile_ids
from gateway.records.labels import Given, Labels
from gateway.records.new_options import new_options_of
from gateway.records.queue import Access
from gateway.records.record import Record
from gateway.records.schema import decisions
from gateway.records.spelling import Label, label_of


class Session(NamedTuple):
    """One reviewer's sitting. Several may share a key."""

    key_name: str
    token: str
    access: Access

    @property
    def id(self) -> str:
        return f"{self.key_name}:{self.token}"


class NextItem(NamedTuple):
    labels: Labels | None
    # By question_key.
    new_options: dict[str, list[str]]
    waiting: int


def give_feedback(
    database: Database,
    decision_id: str,
    owner: str | None,
    given: Mapping[str, Label | None],
    key_name: str,
    *,
    settles: bool,
    allows_new: bool,
) -> Labels:
    with _changing(database, decision_id, owner) as (connection, labels):
        for position, option in labels.parse(connection, given, allows_new).items():
            labels.give_feedback(connection, position, option, key_name, settles=settles)
        queue.set_waiting(connection, labels.record, bool(labels.waiting()))
    return labels


def give_teachers_label(database: Database, audit: teacher_queue.Audit, option: Picked, teacher: str) -> None:
    with _changing(database, audit.record.id, None) as (connection, labels):
        labels.teach(connection, audit.position, option, teacher)
        teacher_queue.remove(connection, audit)


def erase(database: Database, decision_id: str, access: Access) -> None:
    with _changing(database, decision_id, access.owner) as (connection, labels):
        # Callers who erased their wrong answers would leave only the right ones to be audited.
        if not access.draws and (
            any(labels.record.answers[position].is_audit for position in labels.waiting())
            or teacher_queue.holds(connection, decision_id)
        ):
            raise HttpError(
                409,
                "audit_pending",
                "This decision waits for an audit. Erase it afterwards, or with a reviewer's key.",
            )
        store.erase(connection, decisions.c.id == decision_id)
    database.overwrite_erased()


def next_item(
    database: Database, session: Session, deal: Callable[[Connection, str], None] | None = None
) -> NextItem:
    """Leases it. `deal` may first add one to the queue for that session."""
    with database.writing() as connection:
        if deal:
            deal(connection, session.id)
        decision_id = queue.lease_next(connection, session.access, session.id)
        record = store.find(connection, decision_id, None) if decision_id else None
        item = Labels.read(connection, _as_reviewers_see(connection, record)) if record else None
    with database.reading() as connection:
        offered = new_options_of(connection, item.record.questions.keys, session.access.owner) if item else {}
        return NextItem(item, offered, queue.count_waiting(connection, session.access))


def label(
    database: Database,
    session: Session,
    decision_id: str,
    given: Mapping[str, Label],
    *,
    overwrite: bool,
    allows_new: bool,
) -> None:
    with _reviewing(database, session, decision_id) as (connection, labels):
        record = _as_reviewers_see(connection, labels.record)
        options = labels.parse(connection, given, allows_new, record.questions.ids)
        others = {at: one for at, one in _by_others(labels, session).items() if at in options}
        outranked = not session.access.draws and any(
            one.labeller != session.key_name for one in others.values()
        )
        if others and (outranked or not overwrite):
            raise _labelled(record, others)
        # A session that has labelled it already is sending the same again, or correcting itself.
        is_own = options.keys() <= labels.from_queue().keys()
        if not (overwrite or is_own) and queue.is_held_by_another(connection, decision_id, session.id):
            raise _held()
        for position, option in options.items():
            assert option is not None
            labels.review(connection, position, option, session.key_name, session.id)
        queue.set_waiting(connection, labels.record, bool(labels.waiting()))
        queue.move_to_back(connection, decision_id, session.id)


def skip(database: Database, session: Session, decision_id: str) -> None:
    with _reviewing(database, session, decision_id) as (connection, _):
        queue.move_to_back(connection, decision_id, session.id)


def undo(database: Database, session: Session, decision_id: str) -> None:
    with _reviewing(database, session, decision_id) as (connection, labels):
        others = _by_others(labels, session)
        if others and others == labels.from_queue() and not labels.waiting():
            raise _labelled(_as_reviewers_see(connection, labels.record), others)
        if queue.is_held_by_another(connection, decision_id, session.id):
            raise _held()
        labels.undo(connection, session.id)
        queue.set_waiting(connection, labels.record, bool(labels.waiting()))
        if queue.lease(connection, decision_id, session.id):
            queue.release_others(connection, decision_id, session.id)


@contextmanager
def _changing(database: Database, decision_id: str, owner: str | None) -> Iterator[tuple[Connection, Labels]]:
    with database.writing() as connection:
        labels = Labels.read(connection, store.find(connection, decision_id, owner, lock=True))
        yield connection, labels
    for answer in labels.to_test:
        run_test(database, answer)


@contextmanager
def _reviewing(database: Database, session: Session, decision_id: str) -> Iterator[tuple[Connection, Labels]]:
    with _changing(database, decision_id, session.access.owner) as (connection, labels):
        if labels.record.is_drawn_for_person and not session.access.draws:
            raise HttpError(
                403,
                "permission_error",
                "This decision was drawn at random, so only a reviewer's key can review it. Use /v1/feedback.",
            )
        yield connection, labels


def _as_reviewers_see(connection: Connection, record: Record) -> Record:
    """Each question has its profile's id, whatever its caller called it."""
    return replace(
        record, questions=as_profiles_name(record.questions, profile_ids(connection, record.questions.keys))
    )


def _by_others(labels: Labels, session: Session) -> dict[int, Given]:
    return {at: given for at, given in labels.from_queue().items() if given.session != session.id}


def _labelled(record: Record, others: Mapping[int, Given]) -> HttpError:
    items = record.questions.items
    who = " and ".join(sorted({given.labeller or "Another reviewer" for given in others.values()}))
    chosen = {items[at].key: label_of(items[at].question, *given.label) for at, given in others.items()}
    what = ", ".join(
        f"{name}: {str(one).lower() if isinstance(one, bool) else one}" for name, one in chosen.items()
    )
    return HttpError(409, "conflict", f"{who} has labelled this item already ({shorten(what, 400)}).")


def _held() -> HttpError:
    return HttpError(409, "conflict", "Another reviewer has this item now, and has not labelled it yet.")
