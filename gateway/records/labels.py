"""A record's labels: which one counts, and which questions still wait for one."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, select

from gateway.core.errors import InvalidRequestError, shorten
from gateway.records.audits import set_outcome
from gateway.records.database import upsert
from gateway.records.record import Answer, Record
from gateway.records.schema import labels
from gateway.records.spelling import Label, option_of

# A complaint about an answer that was drawn at random is kept apart, since only wrong answers get one.
Source = Literal["person", "complaint", "teacher"]
_STRONGEST_FIRST: tuple[Source, ...] = ("person", "complaint", "teacher")


class LabelAuthor(NamedTuple):
    name: str
    source: Source = "person"
    session: str | None = None


class Given(NamedTuple):
    option: int
    session: str | None


class Labels:
    def __init__(self, record: Record, rows: Iterable[Row[Any]]) -> None:
        self.record = record
        self._answers = record.answers
        self._given = {(row.position, row.source): Given(row.option, row.session) for row in rows}
        # Audited answers whose new outcome could break their guarantee.
        self.to_test: list[Answer] = []

    @classmethod
    def read(cls, connection: Connection, record: Record) -> "Labels":
        return cls(record, connection.execute(select(labels).where(labels.c.decision_id == record.id)))

    def strongest(self) -> dict[int, tuple[int, Source]]:
        """By the question's position: the option, and who says so."""
        return {
            position: (given.option, source)
            for position in self._answers
            for source in reversed(_STRONGEST_FIRST)
            if (given := self._given.get((position, source)))
        }

    def is_random(self, position: int) -> bool:
        answer = self._answers[position]
        return answer.drawn and (position, _auditor(answer)) in self._given

    def waiting(self) -> list[int]:
        """The positions of the questions that wait for a person."""
        return [
            position
            for position, answer in self._answers.items()
            if answer.needs_person and (position, "person") not in self._given
        ]

    def given_in(self, session: str) -> list[int]:
        return [position for (position, _), given in self._given.items() if given.session == session]

    def parse(self, given: Mapping[str, Label | None], ids: Sequence[str] = ()) -> dict[int, int | None]:
        """Labels by their questions' ids, to options by position. `ids` are other names, and come first."""
        questions = self.record.questions
        named = (*enumerate(questions.ids), *enumerate(ids))
        positions = {name: position for position, name in named if position in self._answers}
        options: dict[int, int | None] = {}
        for name, label in given.items():
            if (position := positions.get(name)) is None:
                known = shorten(", ".join(positions), 400)
                raise InvalidRequestError(
                    ("labels", name), f"the decision answered no such question. It has: {known}."
                )
            try:
                options[position] = (
                    None if label is None else option_of(questions.items[position].question, label)
                )
            except ValueError as error:
                raise InvalidRequestError(("labels", name), str(error)) from None
        return options

    def change(self, connection: Connection, options: Mapping[int, int | None], author: LabelAuthor) -> None:
        """None takes a label back. The record must be locked."""
        for position, option in options.items():
            answer, source = self._answers[position], author.source
            awaits_audit = answer.drawn and _auditor(answer) == "person" and not self.is_random(position)
            if source == "complaint" and not awaits_audit:
                source = "person"
            if option is None and author.session is None:
                self._write(connection, position, "complaint", None, author)
            self._write(connection, position, source, option, author)
            if answer.is_audit and answer.guarantee and source == _auditor(answer):
                set_outcome(connection, self.record, answer, option)
                if option != answer.best:
                    self.to_test.append(answer)

    def _write(
        self, connection: Connection, position: int, source: Source, option: int | None, author: LabelAuthor
    ) -> None:
        place = {"decision_id": self.record.id, "position": position, "source": source}
        if option is None:
            connection.execute(labels.delete().filter_by(**place))
            self._given.pop((position, source), None)
            return
        values = {
            "option": option,
            "labeller": author.name,
            "session": author.session,
            "time": time.time(),
        }
        insert = upsert(connection, labels).values(place | values)
        connection.execute(insert.on_conflict_do_update(index_elements=list(place), set_=values))
        self._given[position, source] = Given(option, author.session)


def _auditor(answer: Answer) -> Source:
    """A teacher's profile bounds disagreement with that teacher, so a person's label can't test it."""
    return "teacher" if answer.teacher is not None else "person"
