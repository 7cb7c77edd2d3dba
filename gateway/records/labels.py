"""A record's labels: which one counts, and which questions still wait for one."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, select

from gateway.core.decision import Picked
from gateway.core.errors import InvalidRequestError, shorten
from gateway.records.audits import set_outcomes
from gateway.records.database import upsert
from gateway.records.fits import renames_of
from gateway.records.record import Answer, Record
from gateway.records.schema import labels
from gateway.records.spelling import Label, Labelling, labelling_of

# A question has at most one label from each. These names are stored.
# - person: from the review queue, or from a key whose feedback covers every draw.
# - complaint: any other feedback. Mostly wrong answers get it, so it settles no audit.
# - overwritten: a person's label that a reviewer saved over, kept for that reviewer's undo.
# - doubted: a person's label that `label` has put back into the queue for a second look.
Source = Literal["person", "teacher", "complaint", "overwritten", "doubted"]
_STRONGEST_FIRST: tuple[Source, ...] = ("person", "teacher", "complaint", "doubted")

Role = Literal["reviewer", "teacher", "caller"]
_OF_TAGS = -1


class Given(NamedTuple):
    label: Labelling
    source: Source
    # The name of the key or of the teacher.
    labeller: str
    # Set for a label from the review queue.
    session: str | None = None

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> "Given":
        """A reader migrates nothing, so the row may lack the later columns."""
        tags, new_options = (json.loads(row.get(name) or "null") for name in ("tags", "new_options"))
        label = Labelling(row["option"] if tags is None else frozenset(tags), new_options or ())
        return cls(label, row["source"], row["labeller"], row["session"])

    @property
    def stored(self) -> dict[str, Any]:
        picked, new_options = self.label
        return {
            "option": picked if isinstance(picked, int) else _OF_TAGS,
            "tags": None if isinstance(picked, int) else json.dumps(sorted(picked)),
            "new_options": json.dumps(new_options) if new_options else None,
            "labeller": self.labeller,
            "session": self.session,
        }

    @property
    def role(self) -> Role:
        return (
            "teacher"
            if self.source == "teacher"
            else "reviewer"
            if self.session or self.source == "doubted"
            else "caller"
        )


class Labels:
    """A change takes a connection that has locked the record."""

    def __init__(self, record: Record, rows: Iterable[Row[Any]]) -> None:
        self.record = record
        self._answers = record.answers
        self._given: dict[tuple[int, Source], Given] = {
            (row.position, row.source): Given.of(row._mapping) for row in rows
        }
        # Audited answers whose new outcome could break their guarantee.
        self.to_test: list[Answer] = []

    @classmethod
    def read(cls, connection: Connection, record: Record) -> "Labels":
        return cls(record, connection.execute(select(labels).where(labels.c.decision_id == record.id)))

    def strongest(self) -> dict[int, Given]:
        """By the question's position."""
        return {
            position: given
            for position in self._answers
            for source in reversed(_STRONGEST_FIRST)
            if (given := self._given.get((position, source)))
        }

    def from_queue(self) -> dict[int, Given]:
        return {position: given for position, given in self.strongest().items() if given.session}

    def is_random(self, position: int) -> bool:
        answer = self._answers[position]
        return answer.drawn and (position, _auditor(answer)) in self._given

    def waiting(self) -> list[int]:
        """The positions of the questions that wait for a person. Feedback will do for one that was not drawn."""
        return [
            position
            for position, answer in self._answers.items()
            if answer.needs_person
            and (position, "person") not in self._given
            and (answer.is_drawn_for_person or (position, "complaint") not in self._given)
        ]

    def parse(
        self,
        connection: Connection,
        given: Mapping[str, Label | None],
        allows_new: bool,
        ids: Sequence[str] = (),
    ) -> dict[int, Labelling | None]:
        """Labels by their questions' ids, to options by position. `ids` are other names, and come first."""
        questions = self.record.questions
        named = (*enumerate(questions.ids), *enumerate(ids))
        positions = {name: position for position, name in named if position in self._answers}
        options: dict[int, Labelling | None] = {}
        for name, label in given.items():
            if (position := positions.get(name)) is None:
                known = shorten(", ".join(positions), 400)
                raise InvalidRequestError(
                    ("labels", name), f"the decision answered no such question. It has: {known}."
                )
            try:
                question, answered = questions.items[position].question, self._answers[position].picked
                renamed = partial(renames_of, connection, questions.keys[position])
                options[position] = (
                    None if label is None else labelling_of(question, label, answered, renamed, allows_new)
                )
            except ValueError as error:
                raise InvalidRequestError(("labels", name), str(error)) from None
        return options

    def give_feedback(
        self, connection: Connection, position: int, option: Labelling | None, key: str, *, settles: bool
    ) -> None:
        """None takes feedback back. A label that has settled an audit can be corrected, but it stays."""
        is_drawn, person = self._answers[position].is_drawn_for_person, self._given.get((position, "person"))
        from_queue = person is not None and person.role == "reviewer"
        source: Source = "complaint"
        if is_drawn and settles and option is not None and not from_queue:
            source = "person"
        # Version 1 stored feedback as a person's label.
        replaced: list[Source] = [source] if is_drawn or from_queue else [source, "person"]
        before = [self._given[position, one] for one in replaced if (position, one) in self._given]
        # Besides the record's own key, only a reviewer's can have sent those.
        if key == self.record.owner and any(one.labeller != key for one in before):
            return
        for one in before:
            if one.source != source:
                self._put(connection, position, one.source, None)
        self._put(connection, position, source, None if option is None else Given(option, source, key))

    def review(
        self, connection: Connection, position: int, option: Labelling, key: str, session: str
    ) -> None:
        if (before := self._given.get((position, "person"))) and before.session != session:
            self._put(connection, position, "overwritten", before)
        self._put(connection, position, "person", Given(option, "person", key, session))

    def undo(self, connection: Connection, session: str) -> None:
        for position, given in self.from_queue().items():
            if given.session == session:
                self._put(connection, position, "person", self._given.get((position, "overwritten")))
                self._put(connection, position, "overwritten", None)

    def doubt(self, connection: Connection, position: int) -> bool:
        """False if it has no person's label, or has had its second look."""
        if (given := self._given.get((position, "person"))) is None or (position, "doubted") in self._given:
            return False
        self._put(connection, position, "doubted", given._replace(session=None))
        self._put(connection, position, "person", None)
        return True

    def teach(self, connection: Connection, position: int, option: Picked, teacher: str) -> None:
        self._put(connection, position, "teacher", Given(Labelling(option), "teacher", teacher))

    def _put(self, connection: Connection, position: int, source: Source, given: Given | None) -> None:
        place = {"decision_id": self.record.id, "position": position, "source": source}
        if given is None:
            connection.execute(labels.delete().filter_by(**place))
            self._given.pop((position, source), None)
        else:
            self._given[position, source] = given = given._replace(source=source)
            values = given.stored | {"time": time.time()}
            insert = upsert(connection, labels).values(place | values)
            connection.execute(insert.on_conflict_do_update(index_elements=list(place), set_=values))
        answer = self._answers[position]
        if (answer.is_audit or answer.option_risks) and answer.guarantee and source == _auditor(answer):
            label = given.label.picked if given else None
            set_outcomes(connection, self.record, answer, label)
            # A draw that waited has counted in favour of recall, so any label of one may tip that.
            if label != answer.picked or answer.option_risks:
                self.to_test.append(answer)


def _auditor(answer: Answer) -> Source:
    """A teacher's profile bounds disagreement with that teacher, so a person's label can't test it."""
    return "teacher" if answer.teacher is not None else "person"
