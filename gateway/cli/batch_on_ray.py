"""`batch --ray`."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec

from gateway.api.worker import Assignment, Connection, PackedModels
from gateway.cli.batch_messages import ALL_ASKED, introduce, summarise
from gateway.cli.connection import client_factory, command_source
from gateway.cluster.input_files import find_files
from gateway.cluster.output_folder import OutputFolder
from gateway.cluster.places import Place
from gateway.cluster.ray_data import Cluster
from gateway.cluster.run import ClusterRun
from gateway.core.errors import ConfigurationError
from gateway.data.source import STANDARD_INPUT
from gateway.jobs.batch.job import begun_with
from gateway.jobs.batch.run import BatchOptions
from gateway.progress import say

# Ray itself is imported only once its environment is set.
if not find_spec("ray"):
    raise ImportError("No module named 'ray'")


def run_on_ray(args: argparse.Namespace, options: BatchOptions) -> int:
    if STANDARD_INPUT in (args.file, args.out):
        raise ConfigurationError("--ray can't use a pipe. Name a file or a folder.")
    place = Place.at(args.out, "--out")
    inputs, begun = find_files(Place.at(args.file, "FILE"), place), OutputFolder.found_at(place)
    connect, gpus = _models(args, begun)
    assignment = Assignment(
        connect, options.request, options.state, options.media, options.concurrency, options.retry_policy
    )
    cluster = Cluster(args.ray, args.ray_workers, args.ray_cpus or 1, gpus)
    try:
        with cluster.joined() as session:
            if not session.room:
                say(f"Waiting for a node that has {cluster.cpus} of CPU{' and a GPU' * gpus} for a worker.")
            run = ClusterRun(session, inputs, options.reading, assignment, place, begun)
            table, saved = run.table, run.saved_rows
            introduce(inputs.name, table.rows, table.layout.columns or (), [*inputs.notes, *table.notes])
            if saved:
                say(f"Resuming with {saved:,} rows saved." if saved < table.rows else ALL_ASKED)
            return summarise(place.name, table.rows, run.label(options.retry_failed))
    except KeyboardInterrupt:
        say("Stopped. The same command resumes.")
        return 130


def _models(args: argparse.Namespace, begun: OutputFolder | None) -> tuple[Callable[[], Connection], int]:
    """How a worker gets them, and how many GPUs it needs."""
    if args.url:
        return client_factory(args), 0
    models = PackedModels(command_source(args, begun_with(begun.job if begun else None)))
    devices = {settings.device for settings in models.config.models.values()}
    if any(device.startswith("cuda:") for device in devices):
        raise ConfigurationError("Ray gives each worker its GPU. Pass --device cuda, with no number.")
    return models, int("cuda" in devices)
