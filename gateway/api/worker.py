"""Labels batch after batch in one process of Ray, Spark or the like, with models that it loads once."""

import io
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import pyarrow as pa

from gateway.api.gateway import AsyncGateway
from gateway.api.labelling import label_as_cells
from gateway.api.loop_thread import LoopThread
from gateway.config.sources import Config, ConfigSource, LoadedSource
from gateway.config.text_files import remembering
from gateway.core.errors import BackendUnavailableError
from gateway.data import Row
from gateway.jobs.batch.asking import DEFAULT_CONCURRENCY, RowAsker
from gateway.jobs.batch.columns import ERROR_COLUMNS, AnswerColumns
from gateway.jobs.batch.tables.arrow import answer_types, arrays_of
from gateway.jobs.media_columns import MediaColumns
from gateway.jobs.retrying import RetryPolicy, Server
from gateway.policy.store import ProfileStore
from gateway.progress import Progress


class Connection(Server, Protocol):
    async def close(self) -> None: ...


class PackedModels:
    """Settings and the text of their profiles, so that a worker needs none of this machine's files."""

    def __init__(self, source: ConfigSource) -> None:
        with remembering({}) as self._texts:
            self.config = source.load()
            for settings in self.config.models.values():
                ProfileStore(settings.profile)

    def profiles(self) -> ProfileStore:
        """Those of the default model."""
        with remembering(self._texts):
            return ProfileStore(self.config.models[self.config.default_model].profile)

    def __call__(self) -> AsyncGateway:
        # Its pool would take every core, whatever the worker's share.
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        with remembering(self._texts):
            return AsyncGateway.from_source(LoadedSource(config=_on_own_device(self.config)))


def _has_gpu() -> bool:
    """Ray names a worker's GPU in this variable. One that was given none can still see those of the others."""
    return bool(os.environ.get("CUDA_VISIBLE_DEVICES"))


def _on_own_device(config: Config) -> Config:
    if _has_gpu():
        return config
    models = {
        name: settings.model_copy(update={"device": "cpu"}) if settings.device == "auto" else settings
        for name, settings in config.models.items()
    }
    return replace(config, models=models)


@dataclass(frozen=True)
class Assignment:
    """All that a worker is told. It can be pickled."""

    connect: Callable[[], Connection]
    # All of a System One request but the state, and the columns that make that.
    request: Mapping[str, Any]
    state: Sequence[str]
    media: MediaColumns = field(default_factory=MediaColumns)
    concurrency: int = DEFAULT_CONCURRENCY
    retry_policy: RetryPolicy = field(default_factory=RetryPolicy)
    is_quiet: bool = False


class _Remarks(Progress):
    """The engine shows the progress."""

    def advance(self, count: int = 1) -> None:
        pass


class Worker:
    """Threads may share one. What it has learned of the backend's load carries over from batch to batch."""

    def __init__(self, assignment: Assignment) -> None:
        server = assignment.connect()
        self._thread = LoopThread(server.close)
        self._lock = threading.Lock()
        self._asker = RowAsker(
            server,
            assignment.request,
            assignment.state,
            _Remarks("", 0, stream=io.StringIO() if assignment.is_quiet else None),
            assignment.concurrency,
            assignment.retry_policy,
            assignment.media,
            # The encoder's threads fill a worker's share of cores.
            overlaps=_has_gpu() or not os.environ.get("OMP_NUM_THREADS"),
        )
        if isinstance(server, AsyncGateway):
            # A wrong setting is raised at once, while an outage is waited for below.
            with suppress(BackendUnavailableError):
                self._thread.wait_for(server.open())
        # The model's name and identity, as a job has them.
        self.answerer = self._thread.wait_for(self._asker.start())
        self._columns = AnswerColumns(assignment.request, self.answerer["identity"])
        kinds = [*answer_types(self._columns), *[pa.string()] * len(ERROR_COLUMNS)]
        self._schema = pa.schema(zip([*self._columns.names, *ERROR_COLUMNS], kinds, strict=True))

    def label(self, rows: Sequence[Row]) -> Any:
        """An Arrow table of the answers and the errors. It raises if the backend stays down, or has changed."""
        with self._lock:
            return self._thread.wait_for(self._label(rows))

    async def _label(self, rows: Sequence[Row]) -> Any:
        batches = []

        async def keep(cells: list[list[Any]]) -> None:
            batches.append(pa.record_batch(arrays_of(cells, self._schema.types), schema=self._schema))

        await label_as_cells(self._asker, self._columns, rows, keep)
        return pa.Table.from_batches(batches, self._schema)
