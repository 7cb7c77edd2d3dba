"""Looks for the parts of a state whose removal moves an answer most. Large parts are tried first, then divided."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gateway.core.state.parts import divide
from gateway.core.state.places import Place

MOST_REMOVALS = 48
_REPORTED = 3
_FIRST_PARTS, _LATER_PARTS = 12, 6
_DIVIDED_AT_ONCE = 2
# A part stays whole if none of its pieces has this share of its effect. It then says one thing several times.
_LEAST_SHARE = 0.25
# Rounding.
_NO_EFFECT = 1e-9


class FirstParts(NamedTuple):
    parts: list[Place]
    # The state is one sentence, so only its clauses and words can tell what an answer depends on.
    finely: bool


def first_parts(state: Any) -> FirstParts:
    if parts := divide(state, Place(), _FIRST_PARTS):
        return FirstParts(parts, finely=False)
    return FirstParts(divide(state, Place(), _FIRST_PARTS, finely=True) or [Place()], finely=True)


def most_removals(state: Any) -> int:
    parts, finely = first_parts(state)
    if not finely:
        return MOST_REMOVALS if any(divide(state, part, _LATER_PARTS) for part in parts) else len(parts)
    # Each part, and each piece that one can be divided into, is removed at most once.
    removals = 0
    while parts and removals < MOST_REMOVALS:
        removals += len(parts)
        parts = [piece for part in parts for piece in divide(state, part, _LATER_PARTS, finely=True)]
    return min(removals, MOST_REMOVALS)


class Occlusion:
    """One question's search. The caller measures the parts that are `wanted`, until none is."""

    def __init__(self, state: Any, first: FirstParts) -> None:
        self._state = state
        parts, self._finely = first
        self._effects: dict[Place, float] = {}
        # The pieces to measure next, by the part that they are to replace.
        self._pieces: dict[Place | None, Sequence[Place]] = {None: parts}
        self._tried: set[Place] = set()
        self._removals_left = MOST_REMOVALS - len(parts)

    @property
    def wanted(self) -> list[Place]:
        return [piece for pieces in self._pieces.values() for piece in pieces]

    @property
    def strongest(self) -> list[tuple[Place, float]]:
        ranked = sorted(self._effects.items(), key=lambda found: -abs(found[1]))
        return [(part, effect) for part, effect in ranked[:_REPORTED] if abs(effect) > _NO_EFFECT]

    def take(self, effects: Mapping[Place, float]) -> None:
        for part, pieces in self._pieces.items():
            if part is not None:
                if max(abs(effects[piece]) for piece in pieces) < _LEAST_SHARE * abs(self._effects[part]):
                    continue
                del self._effects[part]
            self._effects.update({piece: effects[piece] for piece in pieces})
        self._pieces = {}
        for part, _ in self.strongest:
            if part not in self._tried and len(self._pieces) < _DIVIDED_AT_ONCE and self._removals_left > 1:
                self._tried.add(part)
                most = min(_LATER_PARTS, self._removals_left)
                if pieces := divide(self._state, part, most, finely=self._finely):
                    self._pieces[part] = pieces
                    self._removals_left -= len(pieces)
