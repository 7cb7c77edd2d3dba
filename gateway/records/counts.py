"""Answers counted by the hour, so that a report on quality needn't read the records themselves."""

import threading
import time
from collections import Counter
from typing import NamedTuple

from sqlalchemy import Connection, Integer, cast, func, select

from gateway.core.layers.orders import canonical_order
from gateway.records.database import Database, upsert
from gateway.records.record import QuestionSet, Record
from gateway.records.schema import answer_counts, audits, question_sets
from gateway.records.store import owned_by
from gateway.records.times import HOUR, first_id_at

# In place of the option. Such answers are often a test's or a batch's, so they say nothing of the traffic's mix.
_UNRECORDED = -1
# An answer of tags counts once under this, and again under each of its tags.
_SET_OF_TAGS = -2


class Subject(NamedTuple):
    """A question, as one model answers it under one fit."""

    model: str
    question: str
    # Empty for none.
    guarantee: str


class Volume(NamedTuple):
    # By the option's position in canonical order.
    answers: Counter[int]
    recorded: int
    unrecorded: int
    # Of both kinds.
    automated: int
    # None once every record of the question is erased.
    questions: QuestionSet | None


class AnswerCounter:
    """Counts in memory between flushes, which spares each request a write."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._flushing = threading.Lock()
        # By hour, owner, model, question set, position, guarantee, option, and whether it was automated.
        self._counts: Counter[tuple[int, str, str, str, int, str, int, bool]] = Counter()
        self._sets: dict[str, QuestionSet] = {}

    def add(self, record: Record, model: str, *, stored: bool) -> None:
        """`model` is the name in the config file."""
        request = (int(time.time() // HOUR), record.owner, model, record.questions.digest)
        with self._lock:
            self._sets[record.questions.digest] = record.questions
            for position, answer in enumerate(record.content.answers):
                if answer:
                    place, best = (
                        (*request, position, answer.guarantee or ""),
                        answer.best if stored else _UNRECORDED,
                    )
                    self._counts[
                        *place, best if isinstance(best, int) else _SET_OF_TAGS, answer.review is False
                    ] += 1
                    if not isinstance(best, int):
                        self._counts.update((*place, tag, False) for tag in best)

    def flush(self, database: Database) -> None:
        with self._flushing:
            with self._lock:
                counts, sets, self._counts, self._sets = self._counts, self._sets, Counter(), {}
            rows = []
            for (hour, owner, model, digest, position, guarantee, best, automated), count in counts.items():
                questions = sets[digest]
                order = canonical_order(questions.items[position].question)
                option = best if best < 0 else order.index(best)
                place = (hour, owner, model, questions.keys[position], guarantee, option)
                rows.append((*place, digest, count, count * automated))
            try:
                if rows:
                    with database.writing() as connection:
                        # In one order everywhere, so that two gateways can't deadlock.
                        _add_rows(connection, sorted(rows))
            except BaseException:
                with self._lock:
                    self._counts.update(counts)
                    self._sets.update(sets)
                raise


def busiest(connection: Connection, since: float, owner: str | None, limit: int) -> tuple[list[Subject], int]:
    """Of the questions that have no guarantee. Also says how many there are."""
    columns = answer_counts.c
    query = (
        select(columns.model, columns.question, func.count().over())
        .where(columns.hour >= int(since // HOUR), owned_by(answer_counts, owner), columns.guarantee == "")
        .group_by(columns.model, columns.question)
        .order_by(func.sum(columns.answers).desc(), columns.model, columns.question)
    )
    rows = connection.execute(query.limit(limit)).all()
    return [Subject(model, question, "") for model, question, _ in rows], rows[0][2] if rows else 0


def volumes(
    connection: Connection, subjects: list[Subject], since: float, owner: str | None
) -> dict[Subject, Volume]:
    columns = answer_counts.c
    place = (columns.model, columns.question, columns.guarantee, columns.option)
    query = (
        select(
            *place, func.sum(columns.answers), func.sum(columns.automated), func.max(question_sets.c.digest)
        )
        .outerjoin_from(answer_counts, question_sets, columns.question_set == question_sets.c.digest)
        .where(columns.hour >= int(since // HOUR), owned_by(answer_counts, owner))
        .where(columns.question.in_({subject.question for subject in subjects}))
        .group_by(*place)
    )
    answers: dict[Subject, Counter[int]] = {subject: Counter() for subject in subjects}
    automated: Counter[Subject] = Counter()
    digests: dict[Subject, str] = {}
    for model, question, guarantee, option, count, count_automated, digest in connection.execute(query):
        if (subject := Subject(model, question, guarantee)) in answers:
            answers[subject][option] = int(count)
            automated[subject] += int(count_automated)
            digests[subject] = digest or digests.get(subject, "")
    wordings = connection.execute(
        select(question_sets).where(question_sets.c.digest.in_(set(digests.values())))
    )
    sets = {row.digest: QuestionSet.parse(row.questions) for row in wordings}
    unrecorded = {one: answers[one].pop(_UNRECORDED, 0) for one in subjects}
    recorded = {one: answers[one].pop(_SET_OF_TAGS, 0) or answers[one].total() for one in subjects}
    return {
        one: Volume(answers[one], recorded[one], unrecorded[one], automated[one], sets.get(digests.get(one)))
        for one in subjects
    }


def audit_counts(
    connection: Connection, guarantees: list[str], since: float, owner: str | None
) -> dict[str, tuple[int, int]]:
    """For each guarantee that has any: its audits, and the errors among them."""
    query = (
        select(audits.c.guarantee, func.count(), func.sum(cast(audits.c.wrong, Integer)))
        .where(
            audits.c.guarantee.in_(guarantees),
            audits.c.decision_id >= first_id_at(since),
            owned_by(audits, owner),
        )
        .group_by(audits.c.guarantee)
    )
    return {guarantee: (count, int(errors)) for guarantee, count, errors in connection.execute(query)}


def _add_rows(connection: Connection, rows: list[tuple[object, ...]]) -> None:
    insert, columns = upsert(connection, answer_counts), answer_counts.c
    added = {
        "question_set": insert.excluded.question_set,
        "answers": columns.answers + insert.excluded.answers,
        "automated": columns.automated + insert.excluded.automated,
    }
    update = insert.on_conflict_do_update(index_elements=list(answer_counts.primary_key), set_=added)
    connection.execute(update, [dict(zip(columns.keys(), row, strict=True)) for row in rows])
