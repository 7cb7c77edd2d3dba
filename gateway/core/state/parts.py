"""A state's parts, from its fields and messages down to its sentences or words, and the state without one of them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeVar

from gateway.core.state.places import Path, Place, value_at
from gateway.core.state.sentences import CLAUSE_END, SENTENCE_END, WORD_OR_CHARACTER_END, pieces

T = TypeVar("T")


def divide(state: Any, place: Place, most: int, *, finely: bool = False) -> list[Place]:
    """Two or more parts, which are runs of neighbours if there are over `most`.

    A single sentence has none, unless it is divided `finely`: into its clauses, or else its words.
    """
    value, path = value_at(state, place.path), place.path
    parts: list[Place] = []
    if isinstance(value, str):
        for ending in (SENTENCE_END, CLAUSE_END, WORD_OR_CHARACTER_END) if finely else (SENTENCE_END,):
            spans = _spans(value, place.start or 0, len(value) if place.end is None else place.end, ending)
            if len(spans) > 1:
                return [Place(path, run[0][0], run[-1][1]) for run in _runs(spans, most)]
        return []
    if isinstance(value, list):
        parts = [
            Place(path, run[0], run[-1] + 1) if len(run) > 1 else Place((*path, run[0]))
            for run in _runs(range(len(value))[place.start : place.end], most)
        ]
    elif isinstance(value, dict):
        # A message is one part with its role.
        names = place.fields or [name for name in value if name != "role" or "content" not in value]
        parts = [
            Place(path, fields=tuple(run)) if len(run) > 1 else Place((*path, run[0]))
            for run in _runs(names, most)
        ]
    return divide(state, parts[0], most, finely=finely) if len(parts) == 1 else parts


def without(state: Any, place: Place) -> Any:
    """A copy, which shares all that is not on the way to the place."""
    if place.is_whole and not place.path:
        return type(state)()
    if place.is_whole:
        *path, key = place.path
        place = (
            Place(tuple(path), key, key + 1) if isinstance(key, int) else Place(tuple(path), fields=(key,))
        )
    value = value_at(state, place.path)
    if place.fields is not None:
        removed = set(place.fields)
        rest: Any = {name: one for name, one in value.items() if name not in removed}
    elif isinstance(value, str):
        rest = _joined(value[: place.start], value[place.end :])
    else:
        rest = value[: place.start] + value[place.end :]
    return _replaced(state, place.path, rest)


def _spans(text: str, start: int, end: int, ending: re.Pattern[str]) -> list[tuple[int, int]]:
    """Without the white space around them."""
    spans = []
    for first, last in pieces(text, start, end, ending):
        if bare := text[first:last].strip():
            first = text.index(bare[0], first)
            spans.append((first, first + len(bare)))
    return spans


def _runs(members: Sequence[T], most: int) -> list[Sequence[T]]:
    count = min(most, len(members))
    ends = [len(members) * index // count for index in range(count + 1)] if count else []
    return [members[start:end] for start, end in pairwise(ends)]


def _joined(before: str, after: str) -> str:
    """With the stronger of the two gaps, so that lines and paragraphs stay apart."""
    left, right = before.rstrip(), after.lstrip()
    if not (left and right):
        return left or right
    gaps = (before[len(left) :], after[: len(after) - len(right)])
    return left + max(gaps, key=lambda gap: gap.count("\n")) + right


def _replaced(state: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    copy = state.copy()
    copy[path[0]] = _replaced(state[path[0]], path[1:], value)
    return copy
