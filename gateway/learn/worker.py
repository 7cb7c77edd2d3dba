"""What the thread that fits needs: encoded rows, a progress line, and a way to have models read."""

import asyncio
import io
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy

from gateway.client.server import RunStoppedError
from gateway.concurrency import bounded_gather
from gateway.core.decision import Neighbour, ScoringConfig
from gateway.core.errors import PromptTooLongError, shorten
from gateway.data import FileError
from gateway.learn.dataset import FEWEST_ROWS, Dataset
from gateway.learn.options import FitOptions
from gateway.learn.reading import Distribution, UnreadableRowError, read_case
from gateway.learners.encoder import Encoder, Vectors, Window, pooled
from gateway.learners.near_copies import group_near_copies
from gateway.learners.training import FITS_A_HEAD, Rows, option_texts
from gateway.models.base import Runtime
from gateway.progress import Progress, printable

R = TypeVar("R")

_ENCODING_CHUNK = 2048


class Worker:
    """Its methods block, so they are for a thread. Models are read on the event loop."""

    def __init__(self, encoder: Encoder, options: FitOptions, loop: asyncio.AbstractEventLoop) -> None:
        self.encoder = encoder
        self.options = options
        self.stopped = threading.Event()
        self._loop = loop
        # Several questions are often asked of the same states.
        self._vectors: dict[str, Vectors] = {}

    def say(self, message: str) -> None:
        if self.options.progress:
            print(printable(message), file=sys.stderr)

    @contextmanager
    def progress(
        self, label: str, dataset: Dataset, total: int, unit: str = "rows"
    ) -> Iterator[Callable[[], None]]:
        stream = None if self.options.progress else io.StringIO()
        with Progress(f"{label} {shorten(dataset.id, 40)}", total, unit=unit, stream=stream) as shown:

            def advance() -> None:
                if self.stopped.is_set():
                    raise RunStoppedError("the fit was stopped.")
                shown.advance()

            yield advance

    def training(self, dataset: Dataset) -> AbstractContextManager[Callable[[], None]]:
        return self.progress("Learning", dataset, FITS_A_HEAD, "steps")

    def for_each(
        self,
        purpose: str,
        dataset: Dataset,
        count: int,
        work: Callable[[int], Awaitable[R]],
        concurrency: int | None = None,
    ) -> list[R]:
        with self.progress(purpose, dataset, count) as advance:

            async def counted(index: int) -> R:
                result = await work(index)
                advance()
                return result

            running = asyncio.run_coroutine_threadsafe(
                bounded_gather(counted, range(count), concurrency or self.options.concurrency), self._loop
            )
            while not wait([running], 0.2).done:
                if self.stopped.is_set():
                    running.cancel()
                    break
            return running.result()

    def rows_of(self, dataset: Dataset) -> Rows:
        texts = [case.state for case in dataset.cases]
        vectors = self._encode(dataset)
        groups = group_near_copies(texts, vectors)
        if len(set(groups.tolist())) < FEWEST_ROWS:
            raise FileError(
                shorten(dataset.id),
                f"its rows are near copies of fewer than {FEWEST_ROWS} states. Add others.",
            )
        named, options = zip(*option_texts(dataset.question), strict=True)
        option_vectors = self._embed(list(map(self.encoder.windows, named)), lambda: None)
        labels = numpy.array([case.label for case in dataset.cases])
        random = numpy.array([case.random for case in dataset.cases])
        return Rows(
            dataset.question, texts, labels, vectors, groups, option_vectors, numpy.array(options), random
        )

    def _encode(self, dataset: Dataset) -> Vectors:
        new = [case for case in dataset.cases if case.state not in self._vectors]
        with self.progress("Encoding", dataset, len(new)) as advance:
            for start in range(0, len(new), _ENCODING_CHUNK):
                cases, windows = new[start : start + _ENCODING_CHUNK], []
                for case in cases:
                    try:
                        windows.append(self.encoder.windows(case.state))
                    except PromptTooLongError as error:
                        raise UnreadableRowError(case, error) from None
                self._vectors.update(
                    zip((case.state for case in cases), self._embed(windows, advance), strict=True)
                )
        return numpy.stack([self._vectors[case.state] for case in dataset.cases])

    def _embed(self, texts: Sequence[list[Window]], advance: Callable[[], None]) -> Vectors:
        ends = numpy.cumsum([len(windows) for windows in texts])
        last = set((ends - 1).tolist())

        def advance_by_texts(done: list[int]) -> None:
            for _ in last.intersection(done):
                advance()

        vectors = self.encoder.embed([window for windows in texts for window in windows], advance_by_texts)
        return numpy.stack(list(map(pooled, numpy.split(vectors, ends[:-1]))))


@dataclass
class RowReader:
    """Has one model read some of a dataset's rows."""

    worker: Worker
    runtime: Runtime
    dataset: Dataset
    scorings: Sequence[ScoringConfig]

    def __call__(
        self,
        purpose: str,
        rows: Sequence[int],
        scorings: Sequence[ScoringConfig],
        examples: Sequence[tuple[Neighbour, ...]] = (),
    ) -> list[dict[ScoringConfig, Distribution]]:
        dataset = self.dataset

        def read(index: int) -> Awaitable[dict[ScoringConfig, Distribution]]:
            shown = examples[index] if examples else ()
            return read_case(self.runtime, dataset.cases[rows[index]], dataset.question, scorings, shown)

        return self.worker.for_each(purpose, dataset, len(rows), read)
