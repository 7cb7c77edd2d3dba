"""The places in a state that an answer rests on."""

from typing import NamedTuple

from gateway.core.state.places import Place


class DecidingWindow(NamedTuple):
    # Counted from 0.
    position: int
    windows: int
    place: Place


class Influence(NamedTuple):
    place: Place
    excerpt: str
    # The answer's value with this part, less its value without.
    effect: float


class Evidence(NamedTuple):
    window: DecidingWindow | None = None
    # The strongest first. None unless an explanation was asked for.
    parts: tuple[Influence, ...] | None = None
