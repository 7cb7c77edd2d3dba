"""Draws from a file the rows that certify, those that may be chosen to teach, and those that it has labels for."""

import hashlib
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from gateway.core.state.places import text_of
from gateway.data import FileError, ReadOptions, RowFile
from gateway.data.limits import LABELLED
from gateway.jobs.evaluation.examples import NO_LABEL, Columns, Example, ExampleReader
from gateway.learn.options import FEWEST_ROWS
from gateway.policy.states import is_blank
from gateway.strict_json import encode

# A third of a file is reserved, or half of a small one. These are far more than anyone labels.
_SMALL_FILE, _MOST_RESERVED = 2000, 10_000
# Each has to be encoded, and kept in memory.
_MOST_CANDIDATES, _CANDIDATE_CHARACTERS = 20_000, 4_000_000
_MOST_CHARACTERS = 200_000_000
_MOST_UNLABELLED = 1000


@dataclass
class FileSample:
    """The first three are states, in a random order."""

    # With any repeats, since the bound is about the file as it is.
    reserved: list[Any] = field(default_factory=list)
    # To estimate progress on, and to teach what ordinary rows are like. They too have any repeats.
    unlabelled: list[Any] = field(default_factory=list)
    candidates: list[Any] = field(default_factory=list)
    # The rows that have a label in the file.
    labelled: list[Example] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def digest_of(rows: RowFile, reading: ReadOptions, state: Sequence[str]) -> str:
    return hashlib.sha256(encode([rows.source.sha256(), asdict(reading), state])).hexdigest()


def draw_sample(rows: RowFile, reader: ExampleReader, seed: int) -> FileSample:
    """The same file and seed give the same rows. It passes through the file once, and keeps only what it draws."""
    count = rows.count
    reserved = min(_MOST_RESERVED, max(count // 3, min(count, _SMALL_FILE) // 2))
    drawn = random.Random(seed).sample(
        range(1, count + 1), min(count, reserved + _MOST_UNLABELLED + _MOST_CANDIDATES)
    )
    wanted, states = set(drawn), {}
    sample, characters = FileSample(), 0
    for row in rows:
        if reader.may_have_label(row) and _is_labelled(example := reader.example(row)):
            sample.labelled.append(example)
            LABELLED.check_total(rows.name, len(sample.labelled), 0)
        if row.number in wanted:
            with suppress(FileError):
                states[row.number] = reader.state_of(row)
            if (characters := characters + row.size) > _MOST_CHARACTERS:
                raise FileError(
                    rows.name, "its rows are too long to keep a sample of. Use a random part of it."
                )
    # No blank or broken row is ever automated, so the bound is about the others.
    usable = {number: state for number, state in states.items() if not is_blank(state)}
    if left_out := len(drawn) - len(usable):
        sample.notes.append(
            f"Of {len(drawn):,} rows drawn, {left_out:,} are blank or can't be read, and are left out."
        )
    if len(usable) < 2 * FEWEST_ROWS:
        raise FileError(
            rows.name, f"it has {len(usable):,} rows with a state, and needs at least {2 * FEWEST_ROWS}."
        )
    sample.reserved = [usable[number] for number in drawn[:reserved] if number in usable]
    others = [usable[number] for number in drawn[reserved:] if number in usable]
    unlabelled = min(_MOST_UNLABELLED, len(others) // 3)
    sample.unlabelled = _within(others[:unlabelled], _CANDIDATE_CHARACTERS // 4)
    sample.candidates = _within(others[unlabelled:], _CANDIDATE_CHARACTERS)
    return sample


def columns_for(
    questions: dict[str, Any], labels: Sequence[str], state: Sequence[str], **more: Any
) -> Columns:
    """An empty cell of tags is a row that nobody has looked at."""
    return Columns(
        questions, labels, state, labels_optional=True, null_is_blank=True, empty_tags="unlabelled", **more
    )


def _is_labelled(example: Example) -> bool:
    return any(label.option != NO_LABEL for label in example.labels.values()) and not is_blank(
        example.request["state"]
    )


def _within(states: Sequence[Any], characters: int) -> list[Any]:
    """The first of them, and enough to choose among however long they are."""
    kept: list[Any] = []
    for state in states:
        if (characters := characters - len(text_of(state))) < 0 and len(kept) >= _SMALL_FILE // 2:
            break
        kept.append(state)
    return kept
