"""The callable that Ray Data, Spark and other engines map over their batches."""

import os
import pickle
import threading
import uuid
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from gateway.api.labelled import media_columns
from gateway.api.labelling import request_for
from gateway.api.types import Questions
from gateway.config.aliases import DEFAULT_MODEL
from gateway.config.settings import Settings
from gateway.config.sources import ConfigSource
from gateway.core.errors import ConfigurationError
from gateway.dialects.systemone.models import SystemOneRequest
from gateway.extras import needing_extra
from gateway.jobs.batch.asking import DEFAULT_CONCURRENCY
from gateway.jobs.retrying import RetryPolicy

if TYPE_CHECKING:
    from gateway.api.worker import Worker

_REQUEST_FIELDS = SystemOneRequest.model_fields.keys() - Settings.model_fields.keys()


class Labeller:
    """Maps a batch of rows to the same rows with answers, in the columns that `batch` writes to Parquet.

    It takes the settings of `Gateway`, and the arguments of `Gateway.label`. The config file and the profiles are
    read at once, and are pickled with it. The models are loaded at the first batch, once in each process.

    A bad row has `error` in place of its answers. A backend that is down for `patience` seconds makes the call raise.
    `concurrency` is the most requests that it has at a backend at once.
    """

    def __init__(
        self,
        questions: Questions | None = None,
        *,
        state: str | Sequence[str] | None = None,
        audio_column: str | Sequence[str] | None = None,
        image_column: str | Sequence[str] | None = None,
        media_folder: str | os.PathLike[str] | None = None,
        progress: bool = True,
        patience: float = RetryPolicy.outage,
        concurrency: int = DEFAULT_CONCURRENCY,
        config: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        with needing_extra("tables", "Labeller"):
            from gateway.api.worker import Assignment, PackedModels
        if not (concurrency >= 1 and patience >= 0):
            raise ConfigurationError("concurrency must be at least 1, and patience at least 0.")
        fields = {name: settings.pop(name) for name in list(settings) if name in _REQUEST_FIELDS}
        models = PackedModels(
            ConfigSource(settings, None if config is None else os.fspath(config), serving=False)
        )
        fields |= {"model": DEFAULT_MODEL, "questions": questions}
        request, columns = request_for(fields, state, models.profiles(), models.config.server)
        if request["questions"] is None:
            raise ConfigurationError("Give `questions`, or a `profile` that has some.")
        media = media_columns(image_column, audio_column, media_folder)
        # A worker may well start during an outage.
        waiting = RetryPolicy(outage=patience, first_contact=patience)
        self._assignment = Assignment(models, request, columns, media, concurrency, waiting, not progress)
        self._begin(uuid.uuid4().hex)

    def _begin(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._worker: Worker | None = None

    def __call__(self, batch: Any) -> Any:
        """Takes an Arrow table or record batch, a pandas frame or a dict of arrays. Returns a new one of that kind."""
        from gateway.api.column_batches import rows_in, with_columns
        from gateway.api.worker import Worker

        rows = rows_in(batch, self._assignment.state, self._assignment.media)
        with self._lock:
            self._worker = self._worker or Worker(self._assignment)
        return with_columns(batch, self._worker.label(rows))

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled, (self._name, pickle.dumps(self._assignment))


# Spark unpickles a function anew for each task, in a process that lives on.
@lru_cache(maxsize=2)
def _unpickled(name: str, assignment: bytes) -> Labeller:
    labeller = Labeller.__new__(Labeller)
    labeller._assignment = pickle.loads(assignment)
    labeller._begin(name)
    return labeller
