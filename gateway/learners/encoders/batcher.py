"""Runs an encoder off the event loop, for many callers at once."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy

from gateway.core.errors import BackendError, GatewayError
from gateway.learners.encoders.encoder import Encoder, Window, pooled
from gateway.learners.learner import Vectors

T = TypeVar("T")

_STEP_TOKENS = 1024


@dataclass(eq=False)
class _Job:
    text: str
    finish: Callable[[Vectors], Any]
    low_priority: bool
    # Left pending while the job runs, so that the caller can cancel it at any time.
    future: "Future[Any]" = field(default_factory=Future)
    windows: list[Window] = field(default_factory=list)
    vectors: list[Vectors] = field(default_factory=list)


class Batcher:
    """Each step takes one window of each job in turn, so a long state holds up no short one."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._jobs: list[_Job] = []
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "encoder")

    async def run(self, text: str, finish: Callable[[Vectors], T], low_priority: bool) -> T:
        """`finish` is given the text's vector, in the encoder's thread."""
        job = _Job(text, finish, low_priority)
        with self._lock:
            self._jobs.append(job)
        self._thread.submit(self._drain)
        result: T = await asyncio.wrap_future(job.future)
        return result

    def _drain(self) -> None:
        while jobs := self._next_step():
            try:
                vectors = self.encoder.embed([job.windows[len(job.vectors)] for job in jobs])
                for job, vector in zip(jobs, vectors, strict=True):
                    job.vectors.append(vector)
                    if len(job.vectors) == len(job.windows):
                        result = job.finish(pooled(numpy.stack(job.vectors)))
                        with suppress(InvalidStateError):
                            job.future.set_result(result)
            except Exception as error:
                for job in jobs:
                    _fail(job, error)

    def _next_step(self) -> list[_Job]:
        with self._lock:
            self._jobs = [job for job in self._jobs if not job.future.done()]
            waiting = sorted(self._jobs, key=lambda job: job.low_priority)
        step: list[_Job] = []
        tokens = 0
        for job in waiting:
            if tokens >= _STEP_TOKENS or (step and job.low_priority and not step[0].low_priority):
                break
            try:
                job.windows = job.windows or self.encoder.windows(job.text)
            except Exception as error:
                _fail(job, error)
                continue
            step.append(job)
            tokens += len(job.windows[len(job.vectors)])
        with self._lock:
            # Those that have had their turn go to the back.
            self._jobs.sort(key=set(step).__contains__)
        return step


def _fail(job: _Job, error: Exception) -> None:
    # Only the type is told: the text of an exception may quote a state.
    told = (
        error
        if isinstance(error, GatewayError)
        else BackendError(f"The encoder failed ({type(error).__name__}).")
    )
    with suppress(InvalidStateError):
        job.future.set_exception(told)
