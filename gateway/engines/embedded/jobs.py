"""A caller's batch of steps, and how far each has come."""

import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from gateway.core.reads import Canvas, Read, Reading, Row, Step, Tokens, TokenSegments, prompt_size
from gateway.engines.base import Call
from gateway.engines.embedded.prefix_tree import Node


@dataclass(eq=False, slots=True)
class SequenceState:
    """One step. It needs scores once if it reads, and once for each token if it writes."""

    index: int
    prompt: TokenSegments
    candidates: Tokens = ()
    canvas: Canvas | None = None
    # None for a read.
    budget: int | None = None
    stop: frozenset[int] = frozenset()
    written: list[int] = field(default_factory=list)
    # The model's own cache, where there is no prefix tree.
    memory: Any = None

    @property
    def tokens(self) -> Tokens:
        return tuple(chain(*self.prompt, self.written))

    @property
    def rows(self) -> int:
        return len(self.canvas.slots) if self.canvas else 1


class Job:
    def __init__(
        self, steps: Sequence[Step], call: Call, ends: frozenset[int], context_limit: int, due: float = 0.0
    ) -> None:
        self.call = call
        # Its place in the queue. A request's later rounds keep the place of its first.
        self.due = due
        # Left pending while the job runs, so that the caller can cancel it at any time.
        self.future: Future[list[Reading]] = Future()
        self._readings: dict[int, Reading] = {}
        self._started = time.perf_counter()
        sequences = [_sequence(index, step, ends, context_limit) for index, step in enumerate(steps)]
        # Sorting makes neighbours of prompts with one prefix, so even a tiny cache computes it once.
        self.pending = dict.fromkeys(sorted(sequences, key=lambda sequence: sequence.prompt))
        self.longest = max(prompt_size(sequence.prompt) + (sequence.budget or 0) for sequence in sequences)
        self.writes = sum(sequence.budget is not None for sequence in sequences)
        self.size = _size(self.pending)
        # Where the sequence that was last advanced stands. The next one is likely to share its prefix.
        self.latest: Node | None = None
        # Was in a forward that failed, and now runs by itself to show whether it was the cause.
        self.suspect = False
        for sequence in sequences:
            if sequence.budget == 0:
                self._finish(sequence, ())

    def parallel_writes(self, room: int) -> int:
        """How many thoughts may be written side by side, given room for that many tokens."""
        return max(1, min(self.writes, room // self.longest))

    def accept(self, sequence: SequenceState, rows: Sequence[Row]) -> None:
        if sequence.budget is None:
            self._finish(sequence, tuple(rows))
            return
        (row,) = rows
        assert row.top is not None
        sequence.written.append(row.top)
        if row.top in sequence.stop or len(sequence.written) >= sequence.budget:
            self._finish(sequence, ())

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(error)

    def _finish(self, sequence: SequenceState, rows: tuple[Row, ...]) -> None:
        del self.pending[sequence]
        sequence.memory = None
        seconds = 0.0 if rows else time.perf_counter() - self._started
        self._readings[sequence.index] = Reading(
            prompt_size(sequence.prompt), rows, written=tuple(sequence.written), seconds=seconds
        )
        if not self.pending:
            with suppress(InvalidStateError):
                self.future.set_result([self._readings[index] for index in range(len(self._readings))])


def _sequence(index: int, step: Step, ends: frozenset[int], context_limit: int) -> SequenceState:
    prompt: Any = step.prompt
    if isinstance(step, Read):
        return SequenceState(index, prompt, step.candidates, step.canvas)
    budget = max(0, min(step.budget, context_limit - prompt_size(prompt)))
    return SequenceState(index, prompt, budget=budget, stop=ends.union(step.stop))


def _size(sorted_sequences: Iterable[SequenceState]) -> int:
    """About how many tokens they take to compute, if nothing is cached."""
    size = 0
    previous: TokenSegments = ()
    for sequence in sorted_sequences:
        size += prompt_size(sequence.prompt) + (sequence.budget or 0)
        size += len(sequence.canvas.tokens) if sequence.canvas else 0
        for segment, other in zip(sequence.prompt, previous, strict=False):
            if segment is not other and segment != other:
                break
            size -= len(segment)
        previous = sequence.prompt
    return size
