"""Runs a Hugging Face chat model in this process. Only `open` imports torch."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

from gateway.config.settings import Settings
from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    ConfigurationError,
    PromptTooLongError,
    UnsupportedError,
)
from gateway.core.model_info import ModelInfo
from gateway.core.reads import Chat, Read, Reading, Step, prompt_size
from gateway.engines.base import Call
from gateway.engines.embedded.jobs import Job
from gateway.engines.embedded.tuning import USUAL_TUNING, Tuning
from gateway.engines.embedded.worker import Loaded, Worker


class EmbeddedEngine:
    def __init__(self, settings: Settings, tuning: Tuning = USUAL_TUNING) -> None:
        self._settings = settings
        self._tuning = tuning
        self._worker: Worker | None = None

    async def open(self) -> ModelInfo:
        if self._worker is None or self._worker.stopped:
            self._worker = Worker(partial(_load, self._settings, self._tuning))
        return (await asyncio.wrap_future(self._worker.loaded)).model

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        worker = self._ready()
        if not steps:
            return []
        loaded = worker.loaded.result()
        for step in steps:
            _require_runnable(step, loaded.model)
        # Work with no deadline queues as a new request would, or it would wait for ever under load.
        due = min(call.deadline, time.monotonic() + self._settings.timeout)
        job = Job(steps, call, loaded.ends, loaded.model.context_limit, due)
        worker.submit(job)
        # Cancelling this cancels the job's future, which the worker watches.
        return await asyncio.wrap_future(job.future)

    async def check(self) -> None:
        self._ready()

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker is None:
            return
        worker.stop()
        # Python aborts if it exits during a forward. A download is not worth waiting for.
        if worker.loaded.done():
            await asyncio.to_thread(worker.join)

    def _ready(self) -> Worker:
        if self._worker is None or self._worker.stopped or not self._worker.loaded.done():
            raise BackendUnavailableError("The embedded engine's model is not loaded.")
        return self._worker


def _load(settings: Settings, tuning: Tuning) -> Loaded:
    try:
        from gateway.engines.embedded.loading import load
    except ImportError as error:
        raise ConfigurationError(
            f"The embedded engine needs torch, transformers and psutil ({error}). "
            "Run pip install 'systemone-gateway[local]', or pass --upstream with the URL of a vLLM server."
        ) from error
    return load(settings, tuning)


def _require_runnable(step: Step, model: ModelInfo) -> None:
    if isinstance(step.prompt, Chat):
        raise UnsupportedError((), "images or audio", "embedded")
    canvas = step.canvas if isinstance(step, Read) else None
    if canvas is not None and model.canvas is None:
        raise UnsupportedError((), "canvases", model.backend)
    if canvas is not None and canvas.steps > 1:
        raise UnsupportedError(("steps",), "steps above 1", model.backend, "Send 1.")
    size = prompt_size(step.prompt)
    needed = size + (len(canvas.tokens) if canvas else 0)
    if needed > model.context_limit:
        raise PromptTooLongError(needed, model.context_limit)
    if not size:
        raise BackendError("The model can't continue an empty prompt.")
