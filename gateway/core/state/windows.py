"""Cuts a state into overlapping windows. JSON stays JSON, and nothing is left out.

Items and sentences stay whole. One that is too long for a window gets windows of its own, cut more finely.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from gateway.core.errors import InvalidRequestError, shorten
from gateway.core.state.places import Path, Place, text_of
from gateway.core.state.sentences import SENTENCE_END, WORD_END, pieces

# Puts a part of a value back into the objects and arrays around it.
_Wrap = Callable[[Any], Any]

# Text that is longer than this for each token of room is not even counted.
MOST_CHARACTERS_A_TOKEN = 12
USUAL_CHARACTERS_A_TOKEN = 4
_OVERLAP = 1 / 6
_FULL_ENOUGH = 0.9
# Of the room, for an object's short fields. Failing that, for those as short as a name or a role.
_REPEATED_SHARE = 1 / 3
_NAME_CHARACTERS = 60
# Tries at a window's end by the characters that a token has had so far. Bisection takes over from there.
_ESTIMATES = 3


class Window(NamedTuple):
    state: Any
    place: Place
    # The characters in it that no earlier window had.
    weight: int

    @classmethod
    def whole(cls, state: Any) -> "Window":
        return cls(state, Place(), 1)

    def locate(self, inner: Place) -> Place:
        """Where a place in this window lies in the whole state."""
        outer, offset = self.place.path, self.place.start or 0
        path = list(inner.path)
        for depth, key in enumerate(outer[: len(path)]):
            if isinstance(key, int):
                path[depth] = key
            elif path[depth] != key:
                # A short field, which is whole in every window.
                return inner._replace(path=tuple(path))
        if len(path) > len(outer):
            if isinstance(index := path[len(outer)], int):
                path[len(outer)] = index + offset
        elif len(path) == len(outer) and inner.start is not None and inner.end is not None:
            return Place(outer, inner.start + offset, inner.end + offset)
        elif inner.is_whole:
            return self.place
        return inner._replace(path=tuple(path))


class _Piece(NamedTuple):
    start: int
    end: int
    characters: int


def split_into_windows(state: Any, tokens: int, count_tokens: Callable[[str], int]) -> Iterator[Window]:
    """Each window's text has at most `tokens`. They are made as they are asked for."""
    return _Splitter(tokens, count_tokens).split(state, (), lambda part: part)


class _Splitter:
    def __init__(self, room: int, count_tokens: Callable[[str], int]) -> None:
        self._room = room
        self._count_tokens = count_tokens
        self._most_characters = room * MOST_CHARACTERS_A_TOKEN
        self._characters_a_token = float(USUAL_CHARACTERS_A_TOKEN)

    def split(self, value: Any, path: Path, wrap: _Wrap) -> Iterator[Window]:
        if value and isinstance(value, str):
            return self._text(value, 0, len(value), path, wrap)
        if value and isinstance(value, list):
            return self._items(value, path, wrap)
        if value and isinstance(value, dict):
            return self._fields(value, path, wrap)
        raise self._no_room(path)

    def _text(
        self, text: str, start: int, end: int, path: Path, wrap: _Wrap, depth: int = 0
    ) -> Iterator[Window]:
        """By sentences, then by words, then by a few characters."""
        spans: Iterable[tuple[int, int]]
        if depth < len(endings := (SENTENCE_END, WORD_END)):
            spans = pieces(text, start, end, endings[depth])
        elif depth == len(endings):
            step = max(1, self._room // 16)
            spans = ((first, min(first + step, end)) for first in range(start, end, step))
        else:
            raise self._no_room(path)
        return self._pack(
            (_Piece(first, last, last - first) for first, last in spans),
            lambda first, last: (wrap(text[first:last]), Place(path, first, last)),
            lambda piece: self._text(text, piece.start, piece.end, path, wrap, depth + 1),
        )

    def _items(self, items: list[Any], path: Path, wrap: _Wrap) -> Iterator[Window]:
        return self._pack(
            (_Piece(index, index + 1, self._size(item)) for index, item in enumerate(items)),
            lambda first, last: (wrap(items[first:last]), Place(path, first, last)),
            lambda piece: self.split(items[piece.start], (*path, piece.start), lambda part: wrap([part])),
        )

    def _fields(self, fields: dict[str, Any], path: Path, wrap: _Wrap) -> Iterator[Window]:
        position = {name: index for index, name in enumerate(fields)}
        sizes = {name: len(name) + self._size(value) for name, value in fields.items()}
        repeated = self._short_fields(fields, sizes, wrap)
        names = [name for name in fields if name not in repeated]

        def beside_repeated(some: dict[str, Any]) -> Any:
            return wrap(dict(sorted((repeated | some).items(), key=lambda field: position[field[0]])))

        def take(first: int, last: int) -> tuple[Any, Place]:
            taken = tuple(names[first:last])
            return beside_repeated({name: fields[name] for name in taken}), Place(path, fields=taken)

        def split_one(piece: _Piece) -> Iterator[Window]:
            name = names[piece.start]
            return self.split(fields[name], (*path, name), lambda part: beside_repeated({name: part}))

        return self._pack(
            (_Piece(index, index + 1, sizes[name]) for index, name in enumerate(names)), take, split_one
        )

    def _short_fields(self, fields: dict[str, Any], sizes: dict[str, int], wrap: _Wrap) -> dict[str, Any]:
        """Such as a message's role or a ticket's subject, without which a window would mean something else."""
        used = self._count(wrap({}))
        spare = (self._room - used) * _REPEATED_SHARE
        for longest in (spare * USUAL_CHARACTERS_A_TOKEN, _NAME_CHARACTERS):
            short = {name: value for name, value in fields.items() if sizes[name] <= longest}
            if (
                len(short) < len(fields)
                and sum(map(sizes.__getitem__, short)) <= self._most_characters
                and self._count(wrap(short)) <= used + spare
            ):
                return short
        return {"role": fields["role"]} if len(fields) > 1 and 0 < sizes.get("role", 0) <= 24 else {}

    def _pack(
        self,
        waiting: Iterator[_Piece],
        take: Callable[[int, int], tuple[Any, Place]],
        split_one: Callable[[_Piece], Iterator[Window]],
    ) -> Iterator[Window]:
        held: list[_Piece] = []
        # So many of the first that are held were in the window before.
        shared = 0
        while True:
            characters = sum(piece.characters for piece in held)
            while characters <= self._most_characters and (piece := next(waiting, None)):
                held.append(piece)
                characters += piece.characters
            if len(held) == shared:
                return
            if count := self._how_many_fit(held, shared + 1, take):
                weight = sum(piece.characters for piece in held[shared:count])
                yield Window(*take(held[0].start, held[count - 1].end), weight)
                shared = _overlap(held[:count])
                held = held[count - shared :]
            elif shared:
                held, shared = held[shared:], 0
            else:
                yield from split_one(held.pop(0))

    def _how_many_fit(
        self, held: Sequence[_Piece], least: int, take: Callable[[int, int], tuple[Any, Place]]
    ) -> int:
        """0 if not even `least` do. It counts as seldom as it can, since that may be a call to the backend."""
        sizes = list(accumulate(piece.characters for piece in held))
        fitting, too_many = least - 1, bisect_right(sizes, self._most_characters) + 1
        tries = 0
        while too_many - fitting > 1:
            guess = bisect_right(sizes, self._room * self._characters_a_token)
            if guess <= fitting >= least:
                break
            tries += 1
            guess = guess if tries <= _ESTIMATES else (fitting + too_many) // 2
            guess = min(max(guess, fitting + 1), too_many - 1)
            tokens = self._count(take(held[0].start, held[guess - 1].end)[0])
            self._characters_a_token = sizes[guess - 1] / max(1, tokens)
            if tokens > self._room:
                too_many = guess
            elif (fitting := guess) and tokens >= _FULL_ENOUGH * self._room:
                break
        return fitting if fitting >= least else 0

    def _count(self, state: Any) -> int:
        return self._count_tokens(text_of(state))

    def _size(self, value: Any) -> int:
        """About its characters as JSON. Past what a window can hold, the rest makes no difference."""
        size, waiting = 0, [value]
        while waiting and size <= self._most_characters:
            one = waiting.pop()
            if isinstance(one, dict | list):
                size += 2 + 2 * len(one)
                if size <= self._most_characters:
                    waiting += [*one, *one.values()] if isinstance(one, dict) else one
            else:
                size += len(one) + 2 if isinstance(one, str) else len(str(one))
        return size

    def _no_room(self, path: Path) -> InvalidRequestError:
        return InvalidRequestError(
            ("state", shorten(".".join(map(str, path)), 200)) if path else ("state",),
            f"with the names and short fields around it, this leaves no room in a window of {self._room} tokens. "
            "Raise window_tokens, or send a flatter state.",
            "too_long",
        )


def _overlap(window: Sequence[_Piece]) -> int:
    """How many of its last pieces the next window begins with: one at least, unless that is most of it."""
    sizes = list(accumulate(piece.characters for piece in reversed(window)))
    return bisect_right(sizes, _OVERLAP * sizes[-1]) or int(2 * sizes[0] <= sizes[-1])
