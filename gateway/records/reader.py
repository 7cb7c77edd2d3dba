"""Reads records as rows, for `eval`, `fit` and `records export`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, inspect, select

from gateway.core.decision import Picked, Question
from gateway.core.errors import ConfigurationError, GatewayError
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.fits import as_profiles_name, latest_renames, profile_ids
from gateway.records.labelling import FILE, OWNER, Project, project_in, read_column
from gateway.records.labels import Labels, Role
from gateway.records.migrations import has_column, stored_version
from gateway.records.queue import skipped_draws
from gateway.records.record import Content, QuestionSet, Record
from gateway.records.schema import decisions, fits, labels, question_sets, review_queue
from gateway.records.spelling import has_wire_form, label_of, wire_questions
from gateway.records.times import first_id_at, iso_time, seconds_of

EXPORT_VERSION = 1


class RecordedAnswer(NamedTuple):
    question: Question
    key: str
    probabilities: tuple[float, ...]
    best: Picked
    review: bool | None
    answered_by: str | None
    # A profile had its question, under the id that it has here.
    is_fitted: bool


class RecordedLabel(NamedTuple):
    option: Picked
    new_options: Sequence[str]
    # Its row was drawn at random, so it may certify a threshold.
    random: bool
    role: Role
    # The name of the key or of the teacher.
    labeller: str

    @property
    def by_teacher(self) -> bool:
        return self.role == "teacher"


@dataclass(frozen=True, slots=True)
class RecordedRow:
    id: str
    time: datetime
    model: str
    # A body for /v1/systemone.
    request: dict[str, Any]
    answers: dict[str, RecordedAnswer]
    labels: dict[str, RecordedLabel]
    is_from_label: bool = False
    is_drawn: bool = False
    # Known only for the draws of `label`.
    was_skipped: bool = False

    @property
    def is_from_file(self) -> bool:
        return any(label.labeller == FILE for label in self.labels.values())

    def exported(self) -> dict[str, Any]:
        """As a line of a labelled file."""
        given = self.labels.items()
        return self.request | {
            "labels": {
                name: label_of(self.answers[name].question, label.option, label.new_options)
                for name, label in given
            },
            "record": {
                "version": EXPORT_VERSION,
                "id": self.id,
                "time": iso_time(seconds_of(self.id)),
                # A fair test of `label`'s rows needs those that were skipped, and the count of earlier tests.
                "random": {name: label.random and not self.is_from_label for name, label in given},
                "by_teacher": {name: label.by_teacher for name, label in given},
                "fitted": {name: answer.is_fitted for name, answer in self.answers.items()},
                "new_options": [one for label in self.labels.values() for one in label.new_options],
                "labelled_by": {
                    name: {"source": label.role, "name": label.labeller} for name, label in given
                },
            },
        }


@dataclass
class RecordedRows:
    name: str
    rows: list[RecordedRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # By a question's id: former names of its options.
    renamed: dict[str, dict[str, str]] = field(default_factory=dict)
    # Set where `label` keeps its labels in them.
    project: Project | None = None
    location: str = ""


def read_records(
    location: str,
    *,
    labelled_only: bool = True,
    since: datetime | None = None,
    model: str | None = None,
    limit: int | None = None,
    page_size: int = 500,
) -> RecordedRows:
    """Oldest first. With a limit, the newest so many."""
    wanted = [decisions.c.id >= first_id_at(since.timestamp() if since else 0)]
    if model is not None:
        wanted.append(decisions.c.model == model)
    with closing(Database(location, read_only=True)) as database:
        try:
            with database.reading() as connection:
                if stored_version(connection, database.name) is None:
                    raise RecordsUnavailableError("it holds no records. `serve --records` writes them")
                return replace(
                    read_from(connection, database.name, labelled_only, wanted, limit, page_size),
                    location=location,
                )
        except RecordsUnavailableError as error:
            raise ConfigurationError(f"{database.name} can't be read: {error.reason.rstrip('.')}.") from None


def fit_flags_in(location: str) -> dict[str, Any]:
    """Those that `label` was given, if it keeps its labels there. A fault is left for `read_records` to name."""
    with (
        suppress(GatewayError),
        closing(Database(location, read_only=True)) as database,
        database.reading() as connection,
    ):
        return read_column(connection, "fit_flags") if project_in(connection) else {}
    return {}


def read_from(
    connection: Connection,
    name: str,
    labelled_only: bool = True,
    wanted: Sequence[ColumnElement[bool]] = (),
    limit: int | None = None,
    page_size: int = 500,
) -> RecordedRows:
    found = RecordedRows(name, project=project_in(connection))
    skipped = set(skipped_draws(connection) if found.project else ())
    left_out: Counter[str] = Counter()
    # Rows share their questions, which can be far larger than their states.
    wire = lru_cache(maxsize=256)(wire_questions)
    labelled = (
        [decisions.c.id.in_(select(labels.c.decision_id)) | decisions.c.id.in_(skipped)]
        if labelled_only
        else []
    )
    # These records may be older than the table of fits, and a reader migrates nothing.
    ids = profile_ids(connection) if inspect(connection).has_table(fits.name) else {}
    found.renamed = latest_renames(connection) if has_column(connection, fits.c.renamed) else {}
    for given in _newest_first(connection, [*wanted, *labelled], ids, page_size):
        if len(found.rows) == limit:
            break
        if obstacle := _obstacle(given.record):
            left_out[obstacle] += 1
        else:
            found.rows.append(_row(given, wire(given.record.questions), ids, given.record.id in skipped))
    found.rows.reverse()
    found.notes = [f"Records {obstacle} are left out: {count:,}." for obstacle, count in left_out.items()]
    if labelled_only and not found.project and (waiting := _draws_waiting(connection, wanted)):
        found.notes.append(
            f"Random draws that still wait for a label: {waiting:,}. The labelled ones are a fair sample only "
            "if nobody picked them by how hard they were."
        )
    return found


def _newest_first(
    connection: Connection, wanted: list[ColumnElement[bool]], ids: dict[str, str], page_size: int
) -> Iterator[Labels]:
    parse_questions = lru_cache(maxsize=256)(lambda text: as_profiles_name(QuestionSet.parse(text), ids))
    query = select(decisions, question_sets.c.questions).join_from(decisions, question_sets).where(*wanted)
    columns = [column for column in labels.c if has_column(connection, column)]
    page = query = query.order_by(decisions.c.id.desc()).limit(page_size)
    while rows := connection.execute(page).all():
        given = defaultdict(list)
        for label in connection.execute(
            select(*columns).where(labels.c.decision_id.in_([row.id for row in rows]))
        ):
            given[label.decision_id].append(label)
        for row in rows:
            record = Record(
                row.id, row.owner, row.model, parse_questions(row.questions), Content.parse(row.content)
            )
            yield Labels(record, given[row.id])
        page = query.where(decisions.c.id < rows[-1].id)


def _draws_waiting(connection: Connection, wanted: Sequence[ColumnElement[bool]]) -> int:
    waiting = (
        select(func.count()).select_from(review_queue.join(decisions)).where(review_queue.c.drawn, *wanted)
    )
    return connection.scalar(waiting) or 0


def _obstacle(record: Record) -> str | None:
    """Why its request can't be made again."""
    if record.content.state is None:
        return "with no state (--records-state none)"
    if record.content.media:
        return "that had images or audio, which are not kept,"
    if not all(has_wire_form(item.question) for item in record.questions.items):
        return "with a question that only the OpenAI routes can ask"
    return None


def _row(
    given: Labels, questions: dict[str, Any], profile_ids: dict[str, str], was_skipped: bool
) -> RecordedRow:
    record, content = given.record, given.record.content
    ids, items, keys = record.questions.ids, record.questions.items, record.questions.keys
    fields = content.read_options | ({"instructions": content.instructions} if content.instructions else {})
    return RecordedRow(
        record.id,
        datetime.fromtimestamp(seconds_of(record.id), UTC),
        record.model,
        {"state": content.state, "questions": questions, **fields},
        {
            ids[at]: RecordedAnswer(
                items[at].question,
                keys[at],
                tuple(one.probabilities),
                one.picked,
                one.review,
                one.stage,
                one.guarantee is not None or profile_ids.get(keys[at]) == ids[at],
            )
            for at, one in record.answers.items()
        },
        {
            ids[at]: RecordedLabel(*label.label, given.is_random(at), label.role, label.labeller)
            for at, label in given.strongest().items()
        },
        record.owner == OWNER,
        record.is_drawn_for_person,
        was_skipped,
    )
