"""All that is asked of Ray. It places the work, holds the readers back, and runs again what a lost worker had."""

import logging
import os
import socket
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from gateway.api.worker import Assignment
from gateway.cluster import tasks
from gateway.cluster.input_files import InputFile
from gateway.cluster.output_folder import OutputFolder, Span
from gateway.cluster.survey import FileSurvey, Layout, Stretch
from gateway.core.errors import ConfigurationError, GatewayError, cause_of
from gateway.jobs.batch.job import Job
from gateway.jobs.retrying import RunStoppedError

# A reader is about this many times as fast as a worker with a head.
_WORKERS_A_READER = 16
# Parts that wait for each worker may take this much of Ray's object store.
_WAITING_BYTES = 16 << 20
_TRIES_AT_A_STORE, _TRIES_AT_A_PART = 5, 10
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Cluster:
    # Empty for the one in RAY_ADDRESS, or else a new one on this machine.
    address: str = ""
    # None for as many as fit.
    workers: int | None = None
    # For each worker.
    cpus: int = 1
    gpus: int = 0

    @contextmanager
    def joined(self) -> Iterator["Session"]:
        address = self.address or os.environ.get("RAY_ADDRESS") or "local"
        if "://" in address:
            raise ConfigurationError(
                "Ray Data needs the HOST:PORT of a cluster's head, or `auto`, and this command must run on one of "
                "its nodes. From elsewhere, send it with `ray job submit`."
            )
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        # Otherwise Ray's core prints an error, of no consequence, for every pool of Ray Data's actors.
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
        if address == "local":
            # Despite its name, this keeps Ray on loopback on Linux too. Whoever reaches Ray can run code.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        # Ray reads those variables as it is imported.
        import ray

        try:
            if address not in ("local", "auto"):
                # Ray would try for minutes.
                head = urlsplit(f"//{address}")
                socket.create_connection((head.hostname, head.port or 0), _CONNECT_SECONDS).close()
            ray.init(
                address, include_dashboard=False if address == "local" else None, logging_level=logging.ERROR
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise ConfigurationError(f"Ray can't be reached at {address} ({cause_of(error)}).") from None
        try:
            yield Session(ray, self)
        except ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None) or error, GatewayError):
                raise cause from None
            hint = (
                " Install this release and its extras on every node."
                if isinstance(cause, ImportError)
                else ""
            )
            raise RunStoppedError(
                f"Ray gave up ({cause_of(cause)}).{hint} The same command resumes."
            ) from None
        finally:
            ray.shutdown()


class Session:
    def __init__(self, ray: Any, cluster: Cluster) -> None:
        self._ray = ray
        self._cluster = cluster
        self._share = {"num_cpus": cluster.cpus, "num_gpus": cluster.gpus}

    @property
    def room(self) -> int:
        """How many workers the nodes could hold now. An autoscaler may add more."""
        cluster, nodes = self._cluster, [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        needs = {"CPU": cluster.cpus} | ({"GPU": cluster.gpus} if cluster.gpus else {})
        return sum(min(int(node.get(name, 0) // count) for name, count in needs.items()) for node in nodes)

    def ask_who_answers(self, assignment: Assignment) -> Callable[[], Job]:
        """A worker is asked, since this machine may lack its GPU. Call the result to wait for it."""
        # The process ends afterwards, and so gives back the models' memory.
        asked = self._ray.remote(max_calls=1, **self._share)(tasks.who_answers).remote(assignment)
        return lambda: self._ray.get(asked)

    def survey(
        self, files: Sequence[InputFile], survey: Callable[[InputFile], FileSurvey | None]
    ) -> Iterator[FileSurvey | None]:
        task = self._ray.remote(lambda file: survey(file))
        return map(self._ray.get, [task.remote(file) for file in files])

    def label(
        self,
        left: Sequence[tuple[Stretch, Collection[Span]]],
        layout: Layout,
        assignment: Assignment,
        out: OutputFolder,
        retried: Collection[Span],
    ) -> Iterator[int]:
        """`left` has each file that is not done, with its parts that are. Counts rows as they are written."""
        data, room = self._ray.data, max(1, self.room)
        rows = sum(stretch.rows - sum(span.rows for span in done) for stretch, done in left)
        most = self._cluster.workers
        workers = min(most or room, room, -(-rows // out.part_rows))
        _set_up(data, most or room)
        parts = data.from_items(list(map(tasks.packed, left)), override_num_blocks=len(left)).flat_map(
            tasks.cut_file,
            fn_args=(layout, out.part_rows),
            # A reader mostly waits, and must find room on a cluster that the workers fill.
            num_cpus=0,
            compute=data.TaskPoolStrategy(size=min(len(left), 2 + (most or room) // _WORKERS_A_READER)),
        )
        written = parts.map(
            tasks.PartLabeller,
            fn_constructor_args=(assignment, out, retried),
            compute=data.ActorPoolStrategy(min_size=1, initial_size=workers, max_size=most),
            # A part that kills each of its workers must end the run at last.
            max_task_retries=_TRIES_AT_A_PART,
            **self._share,
        )
        for batch in written.iter_batches(batch_size=None, prefetch_batches=0):
            yield int(batch["rows"].sum())


def _set_up(data: Any, workers: int) -> None:
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.raise_original_map_exception = True
    # Each part is a block of its own, and so is handed on and tried again by itself.
    context.target_max_block_size = context.target_min_block_size = 1
    context.execution_options.resource_limits = data.ExecutionResources.for_limits(
        object_store_memory=(2 + workers) * _WAITING_BYTES
    )
    context.retried_map_errors, context.max_map_retries = list(context.retried_io_errors), _TRIES_AT_A_STORE
    # A backend that says it is busy is waited for without limit.
    context.execution_no_progress_timeout_s = -1
