"""Begins the labelling of a file, or goes on with it: reserves its rows, and takes in the labels that it has."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Connection

from gateway.core.decision import Item
from gateway.core.errors import ConfigurationError
from gateway.core.state.places import text_of
from gateway.data import ReadOptions, RowFile
from gateway.dialects.shared.questions import parse_question
from gateway.jobs.evaluation.examples import NO_LABEL, Columns, Example, ExampleReader
from gateway.learn.active.sample import FileSample, digest_of, draw_sample
from gateway.records import labelling, store
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.labelling import OWNER, Project
from gateway.records.reader import read_from
from gateway.records.record import Answer, Content, QuestionSet, Record
from gateway.records.schema import decisions
from gateway.records.spelling import Labelling
from gateway.records.times import new_id


class Opened(NamedTuple):
    project: Project
    sample: FileSample
    rows: int
    # What to tell the user.
    notes: list[str]


def open_project(location: str, rows: RowFile, reading: ReadOptions, columns: Columns) -> Opened:
    reader, questions = ExampleReader(rows, columns), dict(columns.questions or {})
    source = digest_of(rows, reading, reader.state)
    with closing(Database(location)) as database:
        try:
            database.prepare()
            with database.reading() as connection:
                before = labelling.project_in(connection)
            goes_on = before is not None and before.is_for(source, questions)
            seed = before.seed if before and goes_on else secrets.randbits(63)
            sample = draw_sample(rows, reader, seed)
            project = Project(source, questions, seed, file=rows.name, state=reader.state)
            with database.writing() as connection:
                project = labelling.begin(connection, database.name, project)
                taken_in = _take_in(connection, database.name, project, sample.labelled, goes_on)
        except RecordsUnavailableError as error:
            raise ConfigurationError(f"{database.name} can't be used: {error.reason}.") from None
    notes = [*rows.notes, *reader.notes, *sample.notes]
    if goes_on:
        notes.append("Going on with the labels so far.")
    elif before:
        changed = "file has" if before.questions == questions else "questions have"
        notes.append(
            f"The {changed} changed. The labels that still apply go on teaching, and new rows are reserved."
        )
    if taken_in:
        notes.append(
            f"{taken_in:,} rows have a label. Those teach, but can't certify, since they may not be random."
        )
    return Opened(project, replace(sample, labelled=[]), rows.count, notes)


def record_of(state: Any, questions: QuestionSet, answers: Sequence[Answer]) -> Record:
    return Record(new_id(), OWNER, "label", questions, Content(None, state, None, {}, 0, answers))


def question_set(questions: Mapping[str, Any]) -> QuestionSet:
    return QuestionSet.of([Item(name, question) for name, question in questions.items()])


def no_answers(questions: QuestionSet, drawn: bool) -> list[Answer]:
    """No head is asked about such a row, so no route can show how it would be answered."""
    answers = []
    for item in questions.items:
        count, of_tags = len(item.question.options), item.question.kind == "tags"
        answers.append(
            Answer(
                [0.5 if of_tags else 1 / count] * count,
                [] if of_tags else 0,
                True,
                None,
                None,
                None,
                None,
                None,
                drawn,
            )
        )
    return answers


def _take_in(
    connection: Connection, name: str, project: Project, examples: Sequence[Example], goes_on: bool
) -> int:
    """They replace an earlier file's labels for the same states, and yield to those that people gave here."""
    states = {text_of(one.request["state"]) for one in examples}
    settled = set()
    for row in read_from(connection, name).rows if examples else ():
        if goes_on or not row.is_from_file:
            settled.add(text_of(row.request["state"]))
        elif text_of(row.request["state"]) in states:
            store.erase(connection, decisions.c.id == row.id)
    questions = question_set({name: parse_question(name, wire) for name, wire in project.questions.items()})
    answers, new = (
        no_answers(questions, False),
        [one for one in examples if text_of(one.request["state"]) not in settled],
    )
    for example in new:
        given = (example.labels[name].option for name in questions.ids)
        labels = {at: Labelling(option) for at, option in enumerate(given) if option != NO_LABEL}
        labelling.add(connection, record_of(example.request["state"], questions, answers), labels)
    return len(new)
