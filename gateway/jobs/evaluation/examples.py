"""Labelled rows as requests with their right answers. A faulty row stops the run before it costs anything."""

import json
import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import Any, NamedTuple, get_args

from gateway.core.decision import NAMED_KINDS, Option, Picked, Question
from gateway.core.errors import ConfigurationError, InvalidRequestError, shorten
from gateway.core.question_key import question_key
from gateway.data import FileError, Row, Rows
from gateway.data.row import listed, matching_names
from gateway.dialects.shared.questions import parse_question
from gateway.dialects.systemone.models import SystemOneRequest
from gateway.jobs.blank_states import find_blanks, refuse_all_blank
from gateway.jobs.evaluation.labels import names_marked, option_of, options_by_number, sole_label
from gateway.jobs.evaluation.record_mark import MARK, RecordMark, mark_of
from gateway.jobs.evaluation.tag_cells import EmptyTags, about_empty_cells, is_empty, tags_in
from gateway.jobs.media_columns import MediaColumns, MediaFile

_NOT_SENT = ("labels", "label", "id")
# In place of an option, for a row that is asked without a label.
NO_LABEL = -1
_ROW_SHAPE = 'A row is {"state": ..., "questions": {"q": ...}, "labels": {"q": ...}}'
# With fewer, a level may be absent by chance.
_ROWS_TO_MISS_A_LEVEL = 20

# Given the rows and the questions, if any were named: the questions to ask, and the state's columns by default.
Defaults = Callable[[Rows, dict[str, Any] | None], tuple[dict[str, Any] | None, Sequence[str]]]


class InferredQuestion(dict[str, Any]):
    """A question that was made of a column's values, and that nobody wrote."""


@dataclass(frozen=True)
class Columns:
    """Where a file keeps what. Empty means that the file decides."""

    questions: Mapping[str, Any] | None = None
    # Each is COLUMN or ID=COLUMN.
    labels: Sequence[str] = ()
    state: Sequence[str] = ()
    first_level: int | None = None
    # No label is read, and every question of every row gets NO_LABEL.
    unlabelled: bool = False
    # A question with no label is kept, with NO_LABEL.
    labels_optional: bool = False
    # A null state is read as an empty one, and is no error.
    null_is_blank: bool = False
    media: MediaColumns = field(default_factory=MediaColumns)
    empty_tags: EmptyTags | None = None
    # Those that a label may have though its question lacks them, such as former ones. Called only if one might.
    other_names: Callable[[], Sequence[str]] = tuple
    # Labels that say no option applies. Their rows are kept, with NO_LABEL.
    out_of_scope: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.empty_tags not in (None, *get_args(EmptyTags)):
            raise ConfigurationError(f"empty_tags must be one of: {', '.join(get_args(EmptyTags))}.")

    @property
    def keeps_all(self) -> bool:
        return self.unlabelled or self.labels_optional


@dataclass(frozen=True, slots=True)
class Label:
    question: Question
    # The question's content, as a profile knows it.
    key: str
    # Its position among `names`, or those of its tags.
    option: Picked
    # Drawn at random from the traffic, as a file's rows and audits are. Only such labels may certify anything.
    random: bool = True
    # A model gave it, and not a person.
    by_teacher: bool = False
    # Set for some version of a profile's question.
    profile_id: str | None = None
    # What it has that the question lacks, until `versions.py` has added those.
    new_options: Sequence[str] = ()
    is_out_of_scope: bool = False

    @property
    def names(self) -> list[str]:
        return [*(option.name for option in self.question.options), *self.new_options]


@dataclass(frozen=True, slots=True)
class Example:
    line: int
    request: dict[str, Any]
    labels: dict[str, Label]
    # The id of the decision, for a row that comes from the records. One that is in no file has the line 0.
    record: str | None = None
    # Read only when it is asked.
    files: Sequence[MediaFile] = ()
    # `label` drew it at random to teach, and not to certify.
    is_ordinary: bool = False

    @property
    def place(self) -> str:
        return place_of(self.line, self.record)

    @property
    def random(self) -> bool:
        return all(label.random for label in self.labels.values())


class Reservation(NamedTuple):
    """What is known of records whose random rows `label` reserved, to certify and for nothing else."""

    # Of the records.
    location: str
    file: str


@dataclass
class Labelled:
    name: str
    examples: list[Example] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The columns that the states are made of. Empty where each row is a request.
    state: Sequence[str] = ()
    first_level: int | None = None
    # Nobody named those columns: they are all but the labels.
    state_is_inferred: bool = False
    # The questions whose options are whatever their column holds, by question_key.
    inferred_questions: frozenset[str] = frozenset()
    # Whether a new file that quotes the rows must be for its owner alone.
    private: bool = True
    # By a question's id: former names of its options, each with its name now.
    renamed: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    reservation: Reservation | None = None

    @property
    def has_other_versions(self) -> bool:
        """Whether some label may be for another version of its question than a profile has."""
        return any(
            label.profile_id or label.new_options for one in self.examples for label in one.labels.values()
        )


def brings_questions(rows: Rows) -> bool:
    return not rows.is_table and bool(matching_names("questions", rows.columns))


def place_of(line: int | None, record: str | None) -> str:
    return f"line {line}" if line else f"record {record}"


def read_examples(rows: Rows, columns: Columns, limit: int | None = None) -> Labelled:
    if rows.splits:
        ways = " or ".join(map(shlex.quote, rows.splits.values()))
        every = shlex.quote(os.path.join(rows.name, "*"))
        raise FileError(
            rows.name,
            f"it holds the splits {listed(rows.splits)}, which must stay apart for a fair test. "
            f"In its place, name one: {ways}. To merge them, name {every}.",
        )
    columns.media.check(rows.name, rows.all_columns, rows)
    reader = ExampleReader(rows, columns)
    found = Labelled(rows.name, [], [], reader.state, columns.first_level, not columns.state)
    # A fit skips blank rows, and says so itself.
    if reader.state and not (columns.null_is_blank or columns.media):
        refuse_all_blank(rows.name, blanks := find_blanks(rows, reader.state))
        reader.notes += blanks.notes
    unlabelled = 0
    for row in rows:
        if len(found.examples) == limit:
            break
        example = reader.example(row)
        if example.labels:
            found.examples.append(example)
        else:
            unlabelled += 1
    for name, empty in reader.empty_tags.items() if columns.empty_tags is None else ():
        reader.notes += about_empty_cells(rows.name, name, empty)
    if reader.unmet_marks and limit is None:
        raise FileError(
            rows.name, f"--out-of-scope names {listed(sorted(reader.unmet_marks))}, which labels no row."
        )
    if not found.examples:
        raise FileError(rows.name, f"no row has a {'question' if columns.keeps_all else 'label'}.")
    found.notes = [*columns.media.notes(rows), *reader.notes]
    found.private = rows.private
    found.inferred_questions = frozenset(reader.inferred_questions)
    if unlabelled:
        found.notes.append(f"Rows with no label are left out: {unlabelled:,}.")
    if columns.first_level is None:
        found.notes += _doubts_about_levels(found.examples)
    return found


class ExampleReader:
    def __init__(self, rows: Rows, columns: Columns) -> None:
        self.notes: list[str] = []
        self.inferred_questions: set[str] = set()
        # For each question of tags, whether each row's cell is empty.
        self.empty_tags: defaultdict[str, list[bool]] = defaultdict(list)
        self._columns = columns
        self.unmet_marks = set(columns.out_of_scope)
        self._has_labels = _has_labels(rows, columns)
        self._class_names = rows.reader.class_names
        # By question: see options_by_number.
        self._by_number: dict[str, dict[str, int]] = {}
        # Parsed once, as most files repeat their questions in every row.
        self._questions: dict[str, tuple[Any, Question, str]] = {}
        self._label_columns: dict[str, str] = {}
        self.state: Sequence[str] = ()
        # Otherwise each row is a request.
        self._by_columns = False
        if columns.questions is None:
            if rows.is_table or columns.labels or columns.state:
                raise FileError(rows.name, "to read it by its columns, give the questions with --questions.")
        elif columns.unlabelled or (columns.labels_optional and not self._has_labels):
            if rows.is_table or columns.state or not matching_names("state", rows.columns):
                self.state = self._state_columns(rows, ["label", "labels"])
        elif rows.is_table or columns.labels or not matching_names("labels", rows.columns):
            self._label_columns = _label_columns(rows, columns.questions, columns.labels)
            self.state = self._state_columns(rows, list(self._label_columns.values()))
        elif columns.state or not matching_names("state", rows.columns):
            self.state = self._state_columns(rows, matching_names("labels", rows.columns))

    def example(self, row: Row) -> Example:
        mark = mark_of(row)
        if self._columns.null_is_blank and len(self.state) <= 1:
            row = _with_blank_for_null(row, self.state[0] if self.state else "state")
        request, files = self._request_and_files(row)
        for name in matching_names(MARK, request) if mark else ():
            del request[name]
        questions = self._columns.questions or request.get("questions")
        if not isinstance(questions, Mapping):
            raise row.error(f"it has no map of `questions`. {_ROW_SHAPE}; or pass --questions.")
        request["questions"] = sent = dict(questions)
        given_labels = {} if self._columns.unlabelled else self._given_labels(row, questions)
        labels = {}
        for name in {**questions, **given_labels} if self._columns.keeps_all else given_labels:
            sent[name], question, key = self._question(row, name, questions[name])
            try:
                option, new = (
                    self._label(name, given_labels[name], question, mark)
                    if name in given_labels
                    else (None, ())
                )
            except ValueError as error:
                raise row.error(f"question {shorten(name)!r}: {error}") from None
            if option is not None or self._columns.keeps_all:
                origin = (name in mark.random, name in mark.by_teacher) if mark else (True, False)
                profile_id = name if mark and name in mark.fitted else None
                labels[name] = Label(
                    question,
                    key,
                    NO_LABEL if option is None else option,
                    *origin,
                    profile_id,
                    new,
                    option == NO_LABEL,
                )
        return Example(row.line, request, labels, mark.id if mark else None, files)

    def state_of(self, row: Row) -> Any:
        return self._request_and_files(row)[0]["state"]

    def may_have_label(self, row: Row) -> bool:
        """Far quicker than `example`, for a large file with few labels."""
        if row.problem or not self._has_labels or not isinstance(row.data, dict):
            return False
        return any(
            label not in (None, "")
            for label in self._given_labels(row, self._columns.questions or {}).values()
        )

    def _request_and_files(self, row: Row) -> tuple[dict[str, Any], Sequence[MediaFile]]:
        media = self._columns.media
        if not self._by_columns:
            request, files = _request(media.without(row)), media.files(row)
        elif self._columns.state:
            text, files = media.state_and_files(row, self.state)
            request = {"state": text}
        else:
            # The rest of the row would hold the labels, so only its files are taken.
            _, files = media.state_and_files(row, ())
            request = {"state": row.state(self.state) if self.state else ""}
        for file in files:
            file.check()
        return request, files

    def _label(
        self, name: str, given: Any, question: Question, mark: RecordMark | None
    ) -> tuple[Picked | None, Sequence[str]]:
        """Also gives the names that it counts on beyond the question's. Raises ValueError."""
        if marked := names_marked(given, self._columns.out_of_scope):
            self.unmet_marks.difference_update(marked)
            return NO_LABEL, ()
        if question.kind == "tags":
            self.empty_tags[name].append(is_empty(given, [option.name for option in question.options]))
            if self.empty_tags[name][-1]:
                return None if self._columns.empty_tags == "unlabelled" else frozenset(), ()
        # The records count levels from 0, whatever a file beside them does.
        first_level = 0 if mark else self._columns.first_level
        try:
            return self._option(name, given, question, first_level), ()
        except ValueError as error:
            if question.kind not in NAMED_KINDS:
                raise
            names = [option.name for option in question.options]
            others = dict.fromkeys([*(mark.new_options if mark else ()), *self._columns.other_names()])
            new = [other for other in others if not matching_names(other, names)]
            wider = question._replace(options=(*question.options, *map(Option, new)))
            try:
                return self._option(name, given, wider, first_level), new
            except ValueError:
                raise error from None

    def _option(self, name: str, given: Any, question: Question, first_level: int | None) -> Picked | None:
        if question.kind == "tags":
            return tags_in(given, [option.name for option in question.options])
        if name not in self._by_number:
            columns = matching_names(self._label_columns.get(name, ""), self._class_names)
            classes = self._class_names[columns[0]] if columns else ()
            self._by_number[name] = found = options_by_number(classes, question, first_level)
            if found:
                pairs = (
                    f"{shorten(one)!r} is {shorten(question.options[at].name)!r}" for one, at in found.items()
                )
                self.notes.append(
                    f"For {shorten(name)!r}, the classes count by their numbers: {', '.join(pairs)}."
                )
        if by_number := self._by_number[name]:
            given = sole_label(given)
            if given in by_number:
                return by_number[given]
        return option_of(given, question, first_level)

    def _state_columns(self, rows: Rows, labels: Sequence[str]) -> Sequence[str]:
        self._by_columns, media = True, self._columns.media
        if self._columns.state:
            state = rows.select(self._columns.state)
            if leaked := [name for name in state if matching_names(name, labels)]:
                raise FileError(rows.name, f"--state would show the model the labels in {listed(leaked)}.")
            return state
        # A column named as a question holds its labels, even if they aren't used in this run.
        hidden = [*labels, *(self._columns.questions or ())]
        others: list[str] = []
        for name in filterfalse(media.has, rows.columns):
            # Rows of JSON may each spell a key in their own case.
            if not matching_names(name, hidden) and (rows.is_table or not matching_names(name, others)):
                others.append(name)
        if not (others or media):
            raise FileError(rows.name, "it has labels, but no column for the model to read.")
        self.notes.append(
            f"The model sees {listed([*media.names, *others])}. To show it other columns, pass --state."
        )
        return others

    def _given_labels(self, row: Row, questions: Mapping[str, Any]) -> dict[str, Any]:
        if self._label_columns:
            return {
                name: row.get(column) if row.has(column) else None
                for name, column in self._label_columns.items()
            }
        if not row.has("labels"):
            if row.has("label") and len(questions) == 1:
                return dict.fromkeys(questions, row.get("label"))
            return {}
        given = row.get("labels")
        if isinstance(given, list) and len(questions) == 1:
            return dict.fromkeys(questions, given)
        if not isinstance(given, dict | None):
            raise row.error(f"`labels` must map ids to answers. {_ROW_SHAPE}.")
        labels = {}
        for name, label in (given or {}).items():
            found = matching_names(name, questions)
            if len(found) != 1 or found[0] in labels:
                raise row.error(
                    f"the label {shorten(name)!r} has no question of its own. The ids are: {listed(questions)}."
                )
            labels[found[0]] = label
        return labels

    def _question(self, row: Row, name: str, wire: Any) -> tuple[Any, Question, str]:
        spelling = json.dumps(wire)
        if spelling not in self._questions:
            try:
                question = parse_question(name, wire)
            except InvalidRequestError as error:
                if self._columns.questions:
                    raise FileError("--questions", error.message) from None
                raise row.error(error.message) from None
            self._questions[spelling] = wire, question, question_key(question)
            if isinstance(wire, InferredQuestion):
                self.inferred_questions.add(question_key(question))
        return self._questions[spelling]


def _with_blank_for_null(row: Row, column: str) -> Row:
    nulls = [name for name in matching_names(column, row.fields()) if row.data[name] is None]
    return replace(row, data=row.data | dict.fromkeys(nulls, "")) if nulls else row


def _request(row: Row) -> dict[str, Any]:
    """The row's own fields, unknown ones too: another server may know them."""
    if not row.has("state") or row.get("state") is None:
        raise row.error(f"it has no `state`. {_ROW_SHAPE}; or pass --questions and --label.")
    request = {}
    for name, value in row.fields().items():
        known = name.strip().lower()
        if known not in _NOT_SENT:
            request[known if known in SystemOneRequest.model_fields else name] = value
    return request | {"state": row.get("state")}


def _has_labels(rows: Rows, columns: Columns) -> bool:
    names = ["label", "labels", *(columns.questions or ())]
    return bool(columns.labels) or any(matching_names(name, rows.columns) for name in names)


def _label_columns(rows: Rows, questions: Mapping[str, Any], given: Sequence[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for text in given:
        name, equals, column = text.partition("=")
        if not equals or matching_names(text, rows.columns):
            name, column = next(iter(questions)) if len(questions) == 1 else text, text
        found = matching_names(name, questions)
        if len(found) != 1 or found[0] in columns:
            raise FileError(
                rows.name,
                f"--label {shorten(text)} needs a question of its own. "
                f"Write --label ID=COLUMN, with one of: {listed(questions)}.",
            )
        columns[found[0]] = _column(rows, column)
    if given:
        return columns
    columns = {name: _column(rows, name) for name in questions if matching_names(name, rows.columns)}
    if len(questions) == 1 and matching_names("label", rows.columns):
        columns.setdefault(next(iter(questions)), _column(rows, "label"))
    if not columns:
        raise FileError(rows.name, f"name the labels' column with --label. It has: {listed(rows.columns)}.")
    return columns


def _column(rows: Rows, name: str) -> str:
    # Rows of JSON may each spell a key in their own case.
    return name if not rows.is_table and matching_names(name, rows.columns) else rows.column(name)


def _doubts_about_levels(examples: Sequence[Example]) -> list[str]:
    levels: dict[str, list[int]] = {}
    for example in examples:
        for name, label in example.labels.items():
            if (
                label.question.kind == "score"
                and isinstance(label.option, int)
                and label.option != NO_LABEL
                and not example.record
            ):
                levels.setdefault(name, []).append(label.option)
    return [
        f"No row has the lowest level of {shorten(name)!r}. If its labels count from 1, pass --first-level 1."
        for name, seen in levels.items()
        if len(seen) >= _ROWS_TO_MISS_A_LEVEL and min(seen) > 0
    ]
