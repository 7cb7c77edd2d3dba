"""What runs on the cluster's nodes."""

import pickle
from collections.abc import Collection, Iterator
from typing import Any

from gateway.api.worker import Assignment, Worker
from gateway.cluster.output_folder import OutputFolder, Span
from gateway.cluster.parts import Part, labelled, parts_of
from gateway.cluster.survey import Layout
from gateway.jobs.batch.job import Job, difference
from gateway.jobs.retrying import RunStoppedError
from gateway.jobs.runner import collect_garbage_rarely

# Ray Data's row. What it carries is pickled, so that Ray never splits a part or guesses at its types.
Item = dict[str, Any]


def packed(value: object) -> Item:
    return {"pickle": pickle.dumps(value)}


def unpacked(item: Item) -> Any:
    return pickle.loads(item["pickle"])


def who_answers(assignment: Assignment) -> Job:
    return Worker(assignment).answerer


def cut_file(item: Item, layout: Layout, part_rows: int) -> Iterator[Item]:
    stretch, done = unpacked(item)
    return map(packed, parts_of(stretch, layout, part_rows, done))


class PartLabeller:
    def __init__(self, assignment: Assignment, out: OutputFolder, retried: Collection[Span]) -> None:
        self._assignment = assignment
        self._out = out
        self._retried = retried
        self._worker: Worker | None = None

    def __call__(self, item: Item) -> Item:
        """Writes the part, and says how many rows it has."""
        part: Part = unpacked(item)
        worker = self._worker = self._worker or self._start()
        earlier = self._out.read(part.span) if part.span in self._retried else None
        self._out.write(part.span, labelled(part, worker, earlier))
        return {"rows": len(part.rows)}

    def _start(self) -> Worker:
        """Not in the constructor, whose error Ray would report only as the death of an actor."""
        self._out.check_visible()
        worker = Worker(self._assignment)
        if change := difference(self._out.job, worker.answerer):
            raise RunStoppedError(f"a worker would not answer as the others do: {change}.")
        collect_garbage_rarely()
        return worker
