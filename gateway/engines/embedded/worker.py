"""The one thread that touches the model: it loads it, then runs forwards for whoever is waiting."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from gateway.core.errors import BackendError, BackendUnavailableError
from gateway.core.model_info import ModelInfo
from gateway.engines.embedded.jobs import Job
from gateway.engines.embedded.runner import Runner
from gateway.engines.embedded.scheduling import admit

logger = logging.getLogger(__name__)

# Jobs in progress may hold this many tokens even if the cache is smaller, or none could be batched.
LEAST_ROOM = 4096
# A prompt larger than the cache stays this long, because its decision's next round will want it.
LINGER_SECONDS = 2.0


class Loaded(NamedTuple):
    model: ModelInfo
    runner: Runner
    # The tokens with which the model ends a reply.
    ends: frozenset[int]


class Worker:
    def __init__(self, load: Callable[[], Loaded]) -> None:
        self.loaded: Future[Loaded] = Future()
        # Loading can't be interrupted, so one impatient caller must not cancel it for the others.
        self.loaded.set_running_or_notify_cancel()
        self._jobs: list[Job] = []
        self._changed = threading.Condition()
        self._stopped = False
        # A daemon, so that Ctrl-C needn't wait for a download.
        self._thread = threading.Thread(target=self._main, args=(load,), name="embedded-engine", daemon=True)
        self._thread.start()

    @property
    def stopped(self) -> bool:
        return self._stopped

    def submit(self, job: Job) -> None:
        with self._changed:
            if self._stopped:
                raise BackendUnavailableError("The embedded engine has stopped.")
            self._jobs.append(job)
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            for job in self._jobs:
                job.fail(BackendUnavailableError("The embedded engine has stopped."))
            self._changed.notify()

    def join(self) -> None:
        self._thread.join()

    def _main(self, load: Callable[[], Loaded]) -> None:
        try:
            loaded = load()
        except Exception as error:
            self.stop()
            self.loaded.set_exception(error)
            return
        self.loaded.set_result(loaded)
        try:
            while not self._stopped:
                if not self._step(loaded.runner):
                    self._rest(loaded.runner)
        finally:
            self.stop()

    def _step(self, runner: Runner) -> bool:
        with self._changed:
            self._jobs = [job for job in self._jobs if not job.future.done()]
            waiting = list(self._jobs)
        if not waiting:
            return False
        room = max(runner.capacity, LEAST_ROOM)
        jobs = runner.choose(admit(waiting, room))
        try:
            runner.advance(jobs, room)
        except Exception as error:
            _blame(jobs, error)
        return True

    def _rest(self, runner: Runner) -> None:
        if not self._wait(LINGER_SECONDS):
            runner.trim()
            self._wait(None)

    def _wait(self, seconds: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: bool(self._jobs) or self._stopped, seconds)


def _blame(jobs: Sequence[Job], error: Exception) -> None:
    if len(jobs) > 1:
        for job in jobs:
            job.suspect = True
        return
    # Only the type is told or logged: the text of an exception may quote a prompt.
    message = (
        error.message
        if isinstance(error, BackendError)
        else f"The model's forward failed ({type(error).__name__})."
    )
    logger.error("%s", message)
    jobs[0].fail(BackendError(message))
