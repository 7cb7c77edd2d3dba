"""Runs an encoder off the event loop, for many callers at once."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy

from gateway.concurrency import compute
from gateway.core.errors import BackendError, GatewayError
from gateway.learners.encoders.encoder import Encoder, pooled
from gateway.learners.encoders.network import Window
from gateway.learners.learner import Vectors

T = TypeVar("T")


@dataclass(eq=False)
class _Job:
    texts: Sequence[str]
    finish: Callable[[Vectors], Any]
    low_priority: bool
    characters: int
    # Left pending while the job runs, so that the caller can cancel it at any time.
    future: "Future[Any]" = field(default_factory=Future)
    # Of all the texts, the shortest first, since those of one length run together.
    windows: list[Window] = field(default_factory=list)
    # Where each of those belongs, and how many each text has.
    places: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    vectors: list[Vectors] = field(default_factory=list)


class Batcher:
    """Steps serve the oldest jobs and the shortest in turn.

    So jobs of one size are finished one after another, and not all at the end, and yet a long one holds up no
    short one.
    """

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._jobs: list[_Job] = []
        self._shortest_first = True
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "encoder")

    async def run(self, texts: Sequence[str], finish: Callable[[Vectors], T], low_priority: bool) -> T:
        """`finish` is given the texts' vectors, in the encoder's thread."""
        result: T = await self._submit(_Job(texts, finish, low_priority, sum(map(len, texts))))
        return result

    async def run_many(self, texts: Sequence[str], finish: Callable[[Vectors], T]) -> T:
        """For many short texts, at low priority. Other threads prepare and finish, so that the encoder never rests."""
        job = _Job(texts, lambda vectors: vectors, True, sum(map(len, texts)))
        await compute(partial(self._tokenized, job), heavy=True)
        vectors = await self._submit(job)
        return await compute(partial(finish, vectors), heavy=True)

    def _submit(self, job: _Job) -> "asyncio.Future[Any]":
        with self._lock:
            self._jobs.append(job)
        self._thread.submit(self._drain)
        return asyncio.wrap_future(job.future)

    def _drain(self) -> None:
        while step := self._next_step():
            try:
                vectors = self.encoder.embed([window for _, window in step])
                for (job, _), vector in zip(step, vectors, strict=True):
                    job.vectors.append(vector)
                    if len(job.vectors) == len(job.windows):
                        _finish(job)
            except Exception as error:
                for job, _ in step:
                    _fail(job, error)

    def _next_step(self) -> list[tuple[_Job, Window]]:
        with self._lock:
            self._jobs = [job for job in self._jobs if not job.future.done()]
            waiting = [job for job in self._jobs if not job.low_priority] or list(self._jobs)
        self._shortest_first = not self._shortest_first
        if self._shortest_first:
            # Sizes within a factor of two count as one, and one that is begun goes on.
            waiting.sort(key=lambda job: job.characters.bit_length() - bool(job.vectors))
        step: list[tuple[_Job, Window]] = []
        tokens = 0
        for job in waiting:
            if not self._tokenized(job):
                continue
            for at in range(len(job.vectors), len(job.windows)):
                step.append((job, job.windows[at]))
                if (tokens := tokens + len(job.windows[at])) >= self.encoder.network.step_tokens:
                    return step
        return step

    def _tokenized(self, job: _Job) -> bool:
        if not job.windows:
            try:
                each = self.encoder.tokenizer.windows(job.texts)
            except Exception as error:
                _fail(job, error)
                return False
            windows = list(chain.from_iterable(each))
            job.places = sorted(range(len(windows)), key=lambda at: len(windows[at]))
            job.windows, job.counts = [windows[at] for at in job.places], list(map(len, each))
        return True


def _finish(job: _Job) -> None:
    result = job.finish(pooled(numpy.array(job.vectors)[numpy.argsort(job.places)], job.counts))
    with suppress(InvalidStateError):
        job.future.set_result(result)


def _fail(job: _Job, error: Exception) -> None:
    # Only the type is told: the text of an exception may quote a state.
    told = (
        error
        if isinstance(error, GatewayError)
        else BackendError(f"The encoder failed ({type(error).__name__}).")
    )
    with suppress(InvalidStateError):
        job.future.set_exception(told)
