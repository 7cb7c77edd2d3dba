"""What `label` keeps beside its records: which file and questions they are for, and how far it has come."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, exists, func, inspect, select

from gateway.core.errors import ConfigurationError
from gateway.records import queue, store
from gateway.records.database import upsert
from gateway.records.labels import Given, Labels
from gateway.records.record import Content, Record
from gateway.records.schema import decisions, labelling, labels, question_sets, review_queue
from gateway.records.spelling import Labelling
from gateway.records.times import first_id_at

# Of its records, and of the labels that were in its file. No key can have these names.
OWNER, FILE = "(label)", "(file)"


@dataclass(frozen=True)
class Project:
    """The names of these fields are stored."""

    # A digest of the file and of how it is read. With the questions, it says whether the reserved rows still stand.
    source: str
    # As a request has them.
    questions: dict[str, Any]
    # It decides which rows are reserved, and their order.
    seed: int
    # Records with an id from these on are of this reservation, and of these questions.
    reserved_since: str = ""
    questions_since: str = ""
    file: str = ""
    state: Sequence[str] = ()

    def is_for(self, source: str, questions: dict[str, Any]) -> bool:
        return (self.source, self.questions) == (source, questions)


def project_in(connection: Connection) -> Project | None:
    # A reader migrates nothing.
    text = (
        connection.scalar(select(labelling.c.project))
        if inspect(connection).has_table(labelling.name)
        else None
    )
    return Project(**json.loads(text)) if text else None


def begin(connection: Connection, name: str, wanted: Project) -> Project:
    """One that was for the same rows and questions goes on."""
    if connection.scalar(select(exists().where(decisions.c.owner != OWNER))):
        raise ConfigurationError(f"{name} holds a server's decisions. Name a new file with --records.")
    before, now = project_in(connection), first_id_at(time.time())
    if before and before.is_for(wanted.source, wanted.questions):
        # The file may have moved.
        write_column(connection, "project", asdict(project := replace(before, file=wanted.file)))
        return project
    _end_reservation(connection)
    since = before.questions_since if before and before.questions == wanted.questions else now
    project = replace(wanted, reserved_since=now, questions_since=since)
    connection.execute(labelling.delete())
    connection.execute(
        labelling.insert().values(
            project=json.dumps(asdict(project)), dealt=0, tests="[]", points="{}", fit_flags="{}"
        )
    )
    return project


def counts(connection: Connection) -> dict[str, int]:
    """Of the rows that have a label, and of the random ones."""
    is_labelled = exists().where(labels.c.decision_id == decisions.c.id)
    dealt = connection.execute(select(labelling.c.dealt)).scalar_one()
    waiting = connection.execute(select(func.count()).where(review_queue.c.drawn)).scalar_one()
    return {
        "labels": connection.execute(
            select(func.count()).select_from(decisions).where(is_labelled)
        ).scalar_one(),
        "random_labels": dealt - waiting,
        "skipped_random": len(queue.skipped_draws(connection)),
    }


def _end_reservation(connection: Connection) -> None:
    """Its labels go on teaching. They are no random sample of other rows, nor answers to other options."""
    store.erase(connection, ~exists().where(labels.c.decision_id == decisions.c.id))
    connection.execute(review_queue.delete())
    for decision_id, text in connection.execute(select(decisions.c.id, decisions.c.content)).all():
        content = Content.parse(text)
        if any(answer and answer.drawn for answer in content.answers):
            answers = [answer and replace(answer, drawn=False) for answer in content.answers]
            _rewrite(connection, decision_id, replace(content, answers=answers))


def take_reserved(connection: Connection, count: int) -> int | None:
    """The position of the next of so many, which then counts as dealt."""
    taking = labelling.update().where(labelling.c.dealt < count).values(dealt=labelling.c.dealt + 1)
    dealt = connection.scalar(taking.returning(labelling.c.dealt))
    return None if dealt is None else dealt - 1


def add(connection: Connection, record: Record, from_file: Mapping[int, Labelling] | None = None) -> None:
    """It waits for review, unless the file has labels for it. Those are by their questions' positions."""
    questions = {"digest": record.questions.digest, "questions": record.questions.text}
    connection.execute(upsert(connection, question_sets).values(questions).on_conflict_do_nothing())
    connection.execute(decisions.insert(), dict(zip(decisions.c.keys(), store.row_of(record), strict=True)))
    for position, label in (from_file or {}).items():
        place = {"decision_id": record.id, "position": position, "source": "person", "time": time.time()}
        connection.execute(labels.insert(), place | Given(label, "person", FILE).stored)
    if not from_file:
        queue.set_waiting(connection, record, True)


def ask_again(
    connection: Connection, decision_id: str, position: int, best: int | list[int], reason: str
) -> bool:
    """Puts a label that teaches before a person a second time, and never a third. It counts until then."""
    given = Labels.read(connection, record := store.find(connection, decision_id, None, lock=True))
    if record.is_drawn_for_person or not given.doubt(connection, position):
        return False
    # The probabilities stay those from before the row had a label, which are what a head is calibrated by.
    answers = [
        replace(one, best=best, review_reason=reason) if one and at == position else one
        for at, one in enumerate(record.content.answers)
    ]
    _rewrite(connection, decision_id, replace(record.content, answers=answers))
    queue.set_waiting(connection, record, True)
    return True


def read_column(connection: Connection, name: str) -> Any:
    return json.loads(connection.execute(select(labelling.c[name])).scalar_one())


def write_column(connection: Connection, name: str, value: Any) -> None:
    connection.execute(labelling.update().values({name: json.dumps(value)}))


def _rewrite(connection: Connection, decision_id: str, content: Content) -> None:
    connection.execute(decisions.update().where(decisions.c.id == decision_id).values(content=content.text()))
