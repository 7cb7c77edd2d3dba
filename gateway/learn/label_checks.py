"""What a user should know of the labels before a fit: how many each option has, and which look like mistakes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

from gateway.core.decision import Picked, options_in
from gateway.core.errors import shorten
from gateway.data.row import fold_name
from gateway.jobs.evaluation.examples import NO_LABEL

if TYPE_CHECKING:
    from gateway.learn.dataset import Case, Dataset

_CONFLICTS_SHOWN = 3
_JOINED = "looks like several labels joined"
# As in #N/A, #DIV/0! and #NAME?, in any language, and LibreOffice's Err:502.
_ERROR_VALUE = re.compile(r"#(n/?[adv]|[\w/¡¿]+[!?])|err:\d{3}")
_NO_VALUE = ("n/a", "nan", "null", "<na>", "\\n", "-", "?")
_JOINT = re.compile(r"""[#|;,/+&\[\]'"]| and """)
# No name is likely to have these, so one known part is enough.
_SURE_JOINT = re.compile(r"\w ?[#|;] ?\w")
_NOT_SPELLING = re.compile(r"[\s_-]")
_DIGITS = re.compile(r"\d+")
# A misspelling is this many times rarer than the right spelling, and this much like it.
_RARER, _ALIKE = 3, 0.8
_LONGEST_COMPARED = 64


def about_labels(dataset: "Dataset", options_are_inferred: bool) -> list[str]:
    """Options that the user listed are no mistakes, whatever they look like."""
    names, of_tags = dataset.option_names, dataset.question.kind == "tags"
    cases = [case for case in dataset.cases if case.label != NO_LABEL]
    if not cases:
        return []
    counts = Counter(dict.fromkeys(names, 0))
    counts.update(names[option] for case in cases for option in options_in(case.label))
    each = ", ".join(f"{shorten(name, 40)!r} {count:,}" for name, count in counts.most_common())
    notes = [f"Rows for each option of {shorten(dataset.id)!r}: {each}."]
    if options_are_inferred:
        notes += [
            f"Warning: {shorten(name, 60)!r} is learned as an option of its own, but {why}. "
            f"If so, correct {_places([case for case in cases if names.index(name) in options_in(case.label)])}."
            + " If a row can have several, learn the column with --tags."
            * (why == _JOINED and not of_tags)
            for name, why in likely_mistakes(counts).items()
        ]
    return notes + _conflicts(dataset, cases)


def likely_mistakes(counts: Mapping[str, int]) -> dict[str, str]:
    """Each with what it looks like."""
    names = {fold_name(name): name for name in counts}
    found = {}
    for folded, name in names.items():
        parts = {part for piece in _JOINT.split(folded) if (part := piece.strip()) in names} - {folded}
        commoner = {key: other for key, other in names.items() if counts[other] >= _RARER * counts[name]}
        if _ERROR_VALUE.fullmatch(folded):
            found[name] = "looks like a spreadsheet's error value"
        elif folded in _NO_VALUE:
            found[name] = "looks like a missing label, which should be empty"
        elif folded == "-1" and names.keys() == {"-1", "0", "1"}:
            found[name] = "may stand for a missing label, which should be empty"
        elif len(parts) > 1 or (parts and _SURE_JOINT.search(folded)):
            found[name] = _JOINED
        elif meant := _right_spelling(folded, [key for key in commoner if key != folded]):
            found[name] = f"looks like a misspelling of {shorten(commoner[meant], 60)!r}"
    return found


def _right_spelling(name: str, others: Sequence[str]) -> str | None:
    bare = _NOT_SPELLING.sub("", name)
    if len(bare) > _LONGEST_COMPARED:
        return None
    # "tier 1" is no misspelling of "tier 2", nor "unpaid" of "paid".
    near = {
        spelling: other
        for other in others
        if abs(len(spelling := _NOT_SPELLING.sub("", other)) - len(bare)) <= 1
        and _DIGITS.findall(other) == _DIGITS.findall(name)
    }
    return next((near[spelling] for spelling in get_close_matches(bare, near, 1, _ALIKE)), None)


def _conflicts(dataset: "Dataset", cases: Sequence["Case"]) -> list[str]:
    by_state: defaultdict[bytes, dict[Picked, Case]] = defaultdict(dict)
    for case in sorted(cases, key=lambda case: case.example.line):
        by_state[case.fingerprint].setdefault(case.label, case)
    conflicts = [list(by_label.values()) for by_label in by_state.values() if len(by_label) > 1]
    if not conflicts:
        return []

    def label_of(case: "Case") -> str:
        return shorten("; ".join(dataset.question.names_of(case.label)), 40)

    return [
        f"Warning: states with conflicting labels for {shorten(dataset.id)!r}: {len(conflicts):,}. "
        "Whatever is answered for such a state, some of its rows count it as wrong.",
        *(
            f"{shorten(first.state, 60)!r} is {label_of(first)!r} at {first.example.place}, "
            f"and {label_of(second)!r} at {second.example.place}."
            for first, second, *_ in conflicts[:_CONFLICTS_SHOWN]
        ),
    ]


def _places(cases: Sequence["Case"]) -> str:
    first = min(cases, key=lambda case: case.example.line).example.place
    return first if len(cases) == 1 else f"{first} and {len(cases) - 1:,} more"
