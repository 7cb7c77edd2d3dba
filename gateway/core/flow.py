"""Work that takes rounds: a generator that yields a batch of steps and is sent their readings."""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import TypeVar

from gateway.core.decision import Estimate, PromptContext, Task
from gateway.core.reads import Reading, Step

T = TypeVar("T")
Flow = Generator[Sequence[Step], Sequence[Reading], T]

# A way to ask a group of questions. Each layer takes one and returns one.
Ask = Callable[[PromptContext, Sequence[Task]], Flow[list[Estimate]]]


def gather(flows: Iterable[Flow[T]]) -> Flow[list[T]]:
    """Runs flows side by side, so that each round is one batch. Within a round they resume in order."""
    started = list(flows)
    if len(started) == 1:
        return [(yield from started[0])]
    results: dict[int, T] = {}
    due: dict[int, Sequence[Reading] | None] = dict.fromkeys(range(len(started)))
    while due:
        batch: list[Step] = []
        spans: dict[int, slice] = {}
        for index, readings in due.items():
            try:
                steps = next(started[index]) if readings is None else started[index].send(readings)
            except StopIteration as finished:
                results[index] = finished.value
            else:
                spans[index] = slice(len(batch), len(batch) + len(steps))
                batch.extend(steps)
        answered = (yield batch) if batch else ()
        due = {index: answered[span] for index, span in spans.items()}
    return [results[index] for index in range(len(started))]
