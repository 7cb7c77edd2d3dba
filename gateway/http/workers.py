"""Several processes on one port.

uvicorn's own supervisor heeds no signal while it waits for a silent worker, and a worker that it replaces reads
the settings' files anew, even if a reload has just refused them.
"""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import Empty, SimpleQueue
from typing import Literal

from gateway.config.text_files import Texts
from gateway.core.errors import ConfigurationError
from gateway.hangups import HANGUP, hangups_held
from gateway.http.middleware.logs import log

_HEARTBEAT_SECONDS = 5.0
_HUNG_SECONDS = 60.0
# So that a worker which can't start isn't started as fast as it fails.
_PAUSE_SECONDS = 5.0

Event = Literal["alive", "started", "reloaded", "reload failed", "ended", "stop", "hangup"]


class ParentLink:
    """A worker's end. A parent that is killed can't tell its workers to stop, so they watch for that."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._lock = pipe, threading.Lock()
        # The settings' files, as the other workers have them.
        self.texts: Texts = pipe.recv()
        threading.Thread(target=self._watch, name="parent watch", daemon=True).start()

    def tell(self, event: Event, texts: Texts | None = None) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._pipe.send((event, texts))

    def _watch(self) -> None:
        # The parent sends nothing more, so this ends when its end of the pipe closes.
        with contextlib.suppress(OSError):
            while not self._pipe.poll(_HEARTBEAT_SECONDS):
                self.tell("alive")
        os.kill(os.getpid(), signal.SIGTERM)


@dataclass(eq=False)
class _Worker:
    process: BaseProcess
    has_started: bool = False


class Workers:
    def __init__(self, work: Callable[[Connection], None], count: int, texts: Texts) -> None:
        """`work` runs in each new process, and must open a ParentLink."""
        self._work, self._count, self._texts = work, count, texts
        self._workers: list[_Worker] = []
        self._events: SimpleQueue[tuple[Event, _Worker | None, Texts | None]] = SimpleQueue()
        self._any_started = self._is_reloading = False

    def run(self, before_stopping: Callable[[], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._events.put(("stop", None, None)))
        for number in HANGUP:
            signal.signal(number, lambda *_: self._events.put(("hangup", None, None)))
        try:
            for _ in range(self._count):
                self._add()
            while (event := self._next_event())[0] != "stop":
                self._handle(*event)
        finally:
            before_stopping()
            for worker in self._workers:
                worker.process.terminate()
            # One that hangs is killed by its listener.
            for worker in self._workers:
                worker.process.join()

    def _next_event(self) -> tuple[Event, _Worker | None, Texts | None]:
        while True:
            # A signal that the system gives to another thread would not end an endless wait.
            with contextlib.suppress(Empty):
                return self._events.get(timeout=0.5)

    def _handle(self, event: Event, worker: _Worker | None, texts: Texts | None) -> None:
        if worker is None:
            self._is_reloading = True
            for one in self._workers:
                _hang_up(one)
        elif event == "started":
            worker.has_started = self._any_started = True
        elif event == "ended":
            self._workers.remove(worker)
            worker.process.join()
            if not self._any_started:
                raise ConfigurationError("A worker could not start. The log above says why.")
            fields = {"pid": worker.process.pid, "exit_code": worker.process.exitcode}
            log.error("worker replaced", extra={"fields": fields})
            self._add()
        else:
            self._is_reloading, self._texts = False, self._texts if texts is None else texts

    def _add(self) -> None:
        ours, theirs = multiprocessing.Pipe()
        worker = _Worker(multiprocessing.get_context("spawn").Process(target=self._work, args=[theirs]))
        # It inherits that, so a SIGHUP waits until it can reload.
        with hangups_held(), theirs:
            worker.process.start()
        self._workers.append(worker)
        threading.Thread(target=self._listen, args=[worker, ours, self._texts], daemon=True).start()
        if self._is_reloading:
            _hang_up(worker)

    def _listen(self, worker: _Worker, pipe: Connection, texts: Texts) -> None:
        with pipe, contextlib.suppress(EOFError, OSError):
            pipe.send(texts)
            while pipe.poll(_HUNG_SECONDS):
                event, texts = pipe.recv()
                if event != "alive":
                    self._events.put((event, worker, texts))
            worker.process.kill()
        if self._any_started and not worker.has_started:
            time.sleep(_PAUSE_SECONDS)
        self._events.put(("ended", worker, None))


def _hang_up(worker: _Worker) -> None:
    if worker.process.pid and worker.process.is_alive():
        os.kill(worker.process.pid, signal.SIGHUP)
