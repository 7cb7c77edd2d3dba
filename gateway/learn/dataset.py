"""Sorts labelled rows by question, and spells each state as serving will."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from gateway.core.decision import (
    FEWEST_WINDOW_TOKENS,
    Doubt,
    Item,
    Picked,
    Question,
    options_in,
    structure_of,
)
from gateway.core.errors import ConfigurationError, GatewayError, InvalidRequestError, shorten
from gateway.core.layers.combining import combine_of
from gateway.core.layers.orders import canonical_order, reindexed, reorder
from gateway.core.state.places import text_of
from gateway.data import FileError
from gateway.data.row import listed
from gateway.dialects.shared.extensions import REPORTING_FIELDS, MediaOptions, ReadOptions
from gateway.dialects.shared.unknown_fields import refuse_media
from gateway.dialects.systemone.models import SystemOneRequest
from gateway.jobs.evaluation.examples import NO_LABEL, Example, Labelled
from gateway.learn.field_kinds import about_fields
from gateway.learn.label_checks import about_labels
from gateway.learn.leaks import leaking_columns
from gateway.learn.naming import name_questions
from gateway.learn.near_copies import group_near_copies
from gateway.learn.options import FEWEST_ROWS
from gateway.learn.shapes import having_seen, shape_of
from gateway.policy.policy import Windowing
from gateway.policy.risks import Risk
from gateway.policy.states import FieldKind, StateShape, composed, is_blank
from gateway.strict_json import encode

_BLANK_ROWS_NAMED = 5
_PLAIN_VALUES = {
    "samples": 1,
    "steps": 1,
    "joint": False,
    "sequential": False,
    "think": 0,
    "overflow": "error",
}
_CHANGES_THE_READ = {
    *ReadOptions.model_fields,
    *MediaOptions.model_fields,
    "instructions",
    "assets",
} - REPORTING_FIELDS
_WINDOW_FIELDS = frozenset(["overflow", "window_tokens"])


class Case(NamedTuple):
    """One row of one question."""

    example: Example
    state: str
    # The JSON that the state spells, if any.
    structure: Any
    # Equal for states that differ only in case, spacing or how their accents are saved.
    fingerprint: bytes
    # The digest by which a policy would withhold it.
    wording: str
    # Why it is never automated, if it is unlike nearly all the others.
    doubt: Doubt | None
    label: Picked
    # Drawn at random from the traffic. Other rows may teach, but not certify.
    random: bool

    @classmethod
    def of(cls, example: Example, shape: StateShape, label: Picked, random: bool) -> "Case":
        content = shape.conform(example.request["state"])
        state = text_of(content)
        fingerprint = hashlib.sha256(
            " ".join(composed(state).casefold().split()).encode(errors="surrogatepass")
        ).digest()
        wording, doubt = shape.wording(content).digest, shape.doubt(content)
        return cls(example, state, structure_of(content), fingerprint, wording, doubt, label, random)

    @property
    def content(self) -> Any:
        return self.state if self.structure is None else self.structure

    @property
    def is_ordinary(self) -> bool:
        return self.random or self.example.is_ordinary

    @property
    def record(self) -> str | None:
        return self.example.record


def row_id(case: Case, question: Question) -> bytes:
    """For a RowSketch. A record is the same row whatever its label has become. A file's rows have no id."""
    return encode(case.record or [case.fingerprint.hex(), *question.names_of(case.label)])


class TooFewRowsError(FileError):
    pass


class UnreadableRowError(GatewayError):
    def __init__(self, case: Case, cause: GatewayError) -> None:
        super().__init__(f"the row at {case.example.place} can't be read: {cause.message}")


@dataclass
class Dataset:
    """A question in canonical order, however its rows name and list it."""

    id: str
    question: Question
    # Repeats included, in an order that does not depend on the file's own.
    cases: list[Case]
    shape: StateShape
    windowing: Windowing | None = None
    option_risks: Sequence[Risk] = ()
    # Former names of its options.
    renamed: Mapping[str, str] = field(default_factory=dict)
    # For the rows of `label`: all the random ones certify, and most of the others were chosen for being hard.
    are_draws_reserved: bool = False

    @property
    def option_names(self) -> list[str]:
        return [option.name for option in self.question.options]

    @property
    def options_without_rows(self) -> list[str]:
        labelled = {option for case in self.cases for option in options_in(case.label)}
        return [name for index, name in enumerate(self.option_names) if index not in labelled]

    @cached_property
    def groups(self) -> list[int]:
        """For each row, a number that its near copies share."""
        groups: list[int] = group_near_copies(
            [self.shape.wording(case.content) for case in self.cases]
        ).tolist()
        return groups

    def ordinary_among(self, rows: list[int]) -> list[int]:
        """If there are enough. Plans that were made on hard rows would have the test begin where it must fail."""
        ordinary = [row for row in rows if self.cases[row].is_ordinary] if self.are_draws_reserved else []
        return ordinary if len(ordinary) >= FEWEST_ROWS else rows

    def having_seen(self, rows: Sequence[int]) -> "Dataset":
        """A category or a number that these rows lack then needs review, in the test as in service."""
        if (shape := having_seen(self.shape, [self.cases[row].content for row in rows])) == self.shape:
            return self
        cases = [case._replace(doubt=shape.doubt(case.content)) for case in self.cases]
        return replace(self, shape=shape, cases=cases)


# A row, and its name for the question.
Asked = tuple[Example, str]


def find_datasets(
    labelled: Labelled,
    window_tokens: int | None = None,
    known_ids: Mapping[str, str] | None = None,
    kinds: Mapping[str, FieldKind] | None = None,
) -> tuple[list[Dataset], list[str]]:
    """Also says why each other question is left out, and raises FileError if all are. It adds to the rows' notes.

    `known_ids` are those of the profile that is to be replaced, by question_key. `kinds` are the user's word
    on some fields.
    """
    if window_tokens is not None and (type(window_tokens) is not int or window_tokens < FEWEST_WINDOW_TOKENS):
        raise ConfigurationError(f"window_tokens must be a whole number from {FEWEST_WINDOW_TOKENS}.")
    by_question, reasons = _by_question(labelled, bool(window_tokens))
    datasets = {
        key: _dataset(labelled, rows, window_tokens, kinds or {}) for key, rows in by_question.items()
    }
    states = {key: len({case.fingerprint for case in dataset.cases}) for key, dataset in datasets.items()}
    reasons += _too_few([(datasets[key].id, count) for key, count in states.items() if count < FEWEST_ROWS])
    if not (kept := {key: by_question[key] for key, count in states.items() if count >= FEWEST_ROWS}):
        raise TooFewRowsError(labelled.name, f"no question can be fitted. {' '.join(reasons[:5])}")
    for key, name in name_questions(labelled, kept, known_ids or {}).items():
        datasets[key].id, datasets[key].renamed = name, labelled.renamed.get(name, {})
        if labelled.state_is_inferred and len(labelled.state) > 1:
            _refuse_leaks(labelled, datasets[key])
        labelled.notes += about_labels(datasets[key], key in labelled.inferred_questions)
    labelled.notes += about_fields([datasets[key].shape for key in kept], kinds or {})
    return [datasets[key] for key in kept], reasons


def _by_question(labelled: Labelled, in_windows: bool) -> tuple[dict[str, list[Asked]], list[str]]:
    by_question: dict[str, list[Asked]] = {}
    reasons: dict[str, None] = {}
    blank = []
    for example in labelled.examples:
        if changed := _field_changing_the_read(example.request, in_windows):
            unless = " unless it is fitted with --window-tokens" if changed in _WINDOW_FIELDS else ""
            if not example.record:
                reason = (
                    f"a profile doesn't cover requests with `{changed}`{unless}. Remove it from the rows."
                )
                raise FileError(labelled.name, reason, example.line)
            reasons[f"Records with `{changed}`, which a profile doesn't cover{unless}."] = None
            continue
        if is_blank(example.request["state"]):
            blank.append(example.place)
            continue
        for name, label in example.labels.items():
            wire = example.request["questions"][name]
            if wire.get("depends_on") or wire.get("ask_if"):
                reasons[f"{shorten(name)!r} depends on other questions, which a profile doesn't cover."] = (
                    None
                )
            elif len(label.question.options) == 1 and label.question.kind != "tags":
                reasons[f"{shorten(name)!r} has one option, so there is nothing to fit."] = None
            else:
                by_question.setdefault(label.key, []).append((example, name))
    if blank:
        more = f" and {len(blank) - _BLANK_ROWS_NAMED:,} more" if len(blank) > _BLANK_ROWS_NAMED else ""
        note = f"Rows with a blank state are skipped: {', '.join(blank[:_BLANK_ROWS_NAMED])}{more}."
        if by_question:
            labelled.notes.append(note)
        else:
            reasons[note] = None
    return by_question, list(reasons)


def _dataset(
    labelled: Labelled, rows: Sequence[Asked], window_tokens: int | None, kinds: Mapping[str, FieldKind]
) -> Dataset:
    column = labelled.state[0] if len(labelled.state) == 1 else None
    # A record may hold the same state under its column's name, or as JSON in a text.
    loose = StateShape(
        ("object",) if any(isinstance(one.request["state"], dict) for one, _ in rows) else (), column=column
    )
    shape = shape_of(
        [loose.conform(one.request["state"]) if one.record else one.request["state"] for one, _ in rows],
        column,
        # Windows are places in the state as it was sent, so no value may be respelled.
        None if window_tokens else kinds,
        labelled.notes,
    )
    cases, windowing = [], None
    for example, name in rows:
        label = example.labels[name]
        order = canonical_order(label.question)
        combine = combine_of(
            Item(name, label.question, combine=example.request["questions"][name].get("combine"))
        )
        if windowing and windowing.combine != combine:
            reason = f"{shorten(name)!r} has another `combine` than in earlier rows. Keep to one."
            raise FileError(labelled.name, reason, example.line)
        windowing = Windowing(window_tokens, combine) if window_tokens else None
        option = NO_LABEL if label.option == NO_LABEL else reindexed(label.option, order.index)
        cases.append(Case.of(example, shape, option, label.random))
    cases.sort(
        key=lambda case: (
            case.fingerprint,
            case.state,
            sorted(options_in(case.label)),
            case.random,
            case.record or "",
        )
    )
    are_reserved = labelled.reservation is not None
    return Dataset(
        name, reorder(label.question, order), cases, shape, windowing, are_draws_reserved=are_reserved
    )


def _refuse_leaks(labelled: Labelled, dataset: Dataset) -> None:
    cases = [case for case in dataset.cases if isinstance(case.structure, dict) and case.label != NO_LABEL]
    if cases and (
        leaking := leaking_columns([case.structure for case in cases], [case.label for case in cases])
    ):
        others = " ".join(name for name in labelled.state if name not in leaking)
        raise FileError(
            labelled.name,
            f"{listed(leaking)} all but gives away the label of {shorten(dataset.id)!r}. If it is filled in after the "
            f"decision, leave it out: --state {shorten(others, 200)}. If callers do send it, name it in --state too.",
        )


def _field_changing_the_read(request: Mapping[str, Any], in_windows: bool) -> str | None:
    for name, value in request.items():
        if in_windows and name in _WINDOW_FIELDS:
            continue
        if name in _CHANGES_THE_READ and value not in (None, "", [], _PLAIN_VALUES.get(name)):
            return name
        if name not in SystemOneRequest.model_fields:
            try:
                refuse_media(name, value, ())
            except InvalidRequestError:
                return name
    return None


def _too_few(questions: list[tuple[str, int]]) -> list[str]:
    """Each is an id, and its number of different states."""
    wordings, rows = Counter(name for name, _ in questions), dict(questions)
    return [
        f"{shorten(name)!r} has too few distinct rows: {rows[name]}, and a fit needs {FEWEST_ROWS}."
        if count == 1
        else f"{shorten(name)!r} is {count:,} different questions, none with the {FEWEST_ROWS} rows that a fit "
        "needs. A profile knows a question by its wording and options: keep those fixed, and move what "
        "varies into the state."
        for name, count in wordings.items()
    ]
