"""Sorts labelled rows by question, with each state counted once."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gateway.core.decision import FEWEST_WINDOW_TOKENS, Item, Question
from gateway.core.errors import ConfigurationError, InvalidRequestError, shorten
from gateway.core.layers.calibration import Windowing
from gateway.core.layers.combining import combine_of
from gateway.core.layers.orders import canonical_order, reorder
from gateway.data import FileError
from gateway.dialects.shared.extensions import REPORTING_FIELDS, MediaOptions, ReadOptions
from gateway.dialects.shared.unknown_fields import refuse_media
from gateway.dialects.shared.wire import text_of
from gateway.dialects.systemone.models import SystemOneRequest
from gateway.jobs.evaluation.examples import NO_LABEL, Labelled

# Below this, cross-validating on half of the rows means nothing.
FEWEST_ROWS = 20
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
    line: int
    state: str
    label: int
    # Drawn at random from the traffic. Other rows may teach, but not certify.
    random: bool = True
    # Where a teacher gave the label: its probabilities.
    taught: tuple[float, ...] = ()
    # The decision's id, for a row that comes from the records.
    record: str | None = None
    # Where it is to be read in windows: how, and the JSON that the state spells, if any.
    windowing: Windowing | None = None
    structure: Any = None


class HeldOut(NamedTuple):
    """An answer to a row, from a fit that had not seen it."""

    # Its position among the dataset's cases.
    row: int
    probabilities: Sequence[float]
    review: bool
    answered_by: str | None = None


@dataclass
class Dataset:
    """A question in canonical order, however its rows name and list it."""

    id: str
    question: Question
    # In an order that depends on neither the labels nor the file's own.
    cases: list[Case] = field(default_factory=list)
    repeats: int = 0
    # Repeats with another label than the first.
    conflicts: int = 0

    @property
    def windowing(self) -> Windowing | None:
        return self.cases[0].windowing if self.cases else None

    @property
    def random_rows(self) -> int:
        return sum(case.random for case in self.cases)

    @property
    def options_without_rows(self) -> list[str]:
        labelled = {case.label for case in self.cases}
        return [option.name for index, option in enumerate(self.question.options) if index not in labelled]


def find_datasets(labelled: Labelled, window_tokens: int | None = None) -> tuple[list[Dataset], list[str]]:
    """Also says why each other question is left out. Raises FileError if all are."""
    if window_tokens is not None and (type(window_tokens) is not int or window_tokens < FEWEST_WINDOW_TOKENS):
        raise ConfigurationError(f"window_tokens must be a whole number from {FEWEST_WINDOW_TOKENS}.")
    datasets: dict[str, Dataset] = {}
    seen: dict[tuple[str, bytes], Case] = {}
    notes: dict[str, None] = {}
    # Of a state that is repeated, a row that may certify is the one to keep.
    for example in sorted(labelled.examples, key=lambda example: not example.random):
        if changed := _field_changing_the_read(example.request, bool(window_tokens)):
            unless = " unless it is fitted with --window-tokens" if changed in _WINDOW_FIELDS else ""
            if example.record:
                notes[f"Records with `{changed}`, which a profile doesn't cover{unless}."] = None
                continue
            reason = f"a profile doesn't cover requests with `{changed}`{unless}. Remove it from the rows."
            raise FileError(labelled.name, reason, example.line)
        state = text_of(given := example.request["state"])
        for name, label in example.labels.items():
            wire = example.request["questions"][name]
            if wire.get("depends_on") or wire.get("ask_if"):
                notes[f"{shorten(name)!r} depends on other questions, which a profile doesn't cover."] = None
                continue
            if len(label.question.options) == 1:
                notes[f"{shorten(name)!r} has one option, so there is nothing to fit."] = None
                continue
            order = canonical_order(label.question)
            dataset = datasets.setdefault(label.key, Dataset(name, reorder(label.question, order)))
            combine = combine_of(Item(name, label.question, combine=wire.get("combine")))
            windowing = Windowing(window_tokens, combine) if window_tokens else None
            if dataset.cases and dataset.windowing != windowing:
                reason = f"{shorten(name)!r} has another `combine` than in earlier rows. Keep to one."
                raise FileError(labelled.name, reason, example.line)
            case = Case(
                example.line,
                state,
                label.option if label.option == NO_LABEL else order.index(label.option),
                label.random,
                record=example.record,
                windowing=windowing,
                structure=given if windowing and isinstance(given, dict | list) else None,
            )
            first = seen.setdefault((label.key, fingerprint(state)), case)
            if first is case:
                dataset.cases.append(case)
            else:
                dataset.repeats += 1
                dataset.conflicts += first.label != case.label

    kept = [dataset for dataset in datasets.values() if len(dataset.cases) >= FEWEST_ROWS]
    reasons = [*notes, *_too_few([one for one in datasets.values() if len(one.cases) < FEWEST_ROWS])]
    if not kept:
        raise FileError(labelled.name, f"no question can be fitted. {' '.join(reasons[:5])}")
    for dataset in kept:
        dataset.cases.sort(key=lambda case: fingerprint(case.state))
    return kept, reasons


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


def fingerprint(state: str) -> bytes:
    return hashlib.sha256(" ".join(state.casefold().split()).encode(errors="surrogatepass")).digest()


def _too_few(datasets: list[Dataset]) -> list[str]:
    wordings = Counter(dataset.id for dataset in datasets)
    rows = {dataset.id: len(dataset.cases) for dataset in datasets}
    return [
        f"{shorten(name)!r} has too few distinct rows: {rows[name]}, and a fit needs {FEWEST_ROWS}."
        if count == 1
        else f"{shorten(name)!r} is {count:,} different questions, none with the {FEWEST_ROWS} rows that a fit "
        "needs. A profile knows a question by its wording and options: keep those fixed, and move what "
        "varies into the state."
        for name, count in wordings.items()
    ]
