"""Label every row of a file. The same command resumes a run that was stopped."""

import argparse
import asyncio
import re
from pathlib import Path

from gateway.cli.batch_messages import ALL_ASKED, introduce, summarise
from gateway.cli.connection import add_connection_flags, connect
from gateway.cli.input_flags import add_input_flags, add_media_flags, media_columns, read_options
from gateway.cli.number_types import whole_number
from gateway.cli.profile_questions import from_profiles, listing_of
from gateway.cli.window_flags import add_window_flags, window_fields
from gateway.config.aliases import DEFAULT_MODEL
from gateway.core.errors import ConfigurationError
from gateway.data import read_questions
from gateway.dialects.shared.references import is_reference
from gateway.extras import needing_extra
from gateway.jobs.batch.job import begun_with
from gateway.jobs.batch.run import BatchOptions, BatchRun, open_batch
from gateway.jobs.retrying import RetryPolicy
from gateway.jobs.runner import collect_garbage_rarely
from gateway.progress import Progress, say

_STORE = re.compile(r"\w+://")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV, TSV, JSON Lines, a JSON array, xlsx or Parquet; - is standard input",
    )
    parser.add_argument(
        "--questions", metavar="FILE", help="the questions map, as JSON or YAML (default: the profiles')"
    )
    parser.add_argument(
        "--out",
        required=True,
        metavar="FILE",
        help="JSON Lines, unless it ends in .csv, .parquet or .xlsx",
    )
    parser.add_argument(
        "--state", action="extend", nargs="+", default=[], metavar="COLUMN",
        help="the columns that the model sees (default: the whole row, or as the profile was fitted)",
    )  # fmt: skip
    parser.add_argument("--retry-failed", action="store_true", help="ask again for the rows that failed")
    parser.add_argument(
        "--concurrency", type=whole_number(1), default=BatchOptions.concurrency, metavar="N",
        help="the most requests at once (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument(
        "--patience", type=whole_number(0), default=int(RetryPolicy.outage), metavar="SECONDS",
        help="how long to wait for a server that is down (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument(
        "--explain", action="store_true", help="add the parts of the state that move each answer most"
    )
    _add_ray_flags(parser)
    add_window_flags(parser)
    add_media_flags(parser)
    add_input_flags(parser)
    add_connection_flags(parser)


def _add_ray_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "on a Ray cluster",
        "FILE may then be a folder, --out is a folder of Parquet, and both may be in an object store.",
    )
    group.add_argument(
        "--ray", nargs="?", const="", metavar="ADDRESS",
        help="the head's HOST:PORT, or auto (default: RAY_ADDRESS, or else a new cluster on this machine)",
    )  # fmt: skip
    group.add_argument(
        "--ray-workers", type=whole_number(1), metavar="N", help="the most workers (default: as many as fit)"
    )
    group.add_argument(
        "--ray-cpus", type=whole_number(1), metavar="N", help="cores for each worker (default: 1)"
    )


def run(args: argparse.Namespace) -> int:
    if args.ray is None:
        for flag, given in (("--ray-workers", args.ray_workers), ("--ray-cpus", args.ray_cpus)):
            if given:
                raise ConfigurationError(f"{flag} needs --ray.")
        if any(_STORE.match(name) for name in (args.file, args.out)):
            raise ConfigurationError(
                "Only --ray reads and writes an object store. Add it, or use a copy on this machine."
            )
    questions, state = read_questions(args.questions) if args.questions else None, args.state
    if questions is None or any(map(is_reference, questions.values())):
        questions, state = from_profiles(listing_of(args), questions, args.state)
    if questions is None:
        raise ConfigurationError("Name the questions with --questions, or use a --profile that has some.")
    options = BatchOptions(
        file=args.file,
        questions=questions,
        out=Path(args.out),
        state=state,
        reading=read_options(args),
        # In process, --model chooses what to load, which is then the default.
        model=(args.url and args.model) or DEFAULT_MODEL,
        concurrency=args.concurrency,
        retry_policy=RetryPolicy(outage=args.patience),
        retry_failed=args.retry_failed,
        fields=window_fields(args) | ({"explain": True} if args.explain else {}),
        media=media_columns(args),
    )
    if args.ray is not None:
        with needing_extra("ray", "--ray"):
            from gateway.cli.batch_on_ray import run_on_ray
        return run_on_ray(args, options)
    with open_batch(options) as batch:
        rows, done = batch.rows, batch.journal.done.rows
        introduce(rows.name, rows.count, rows.columns, batch.notes)
        if done:
            say(f"Resuming after row {done:,}." if done < rows.count else ALL_ASKED)
        try:
            asyncio.run(_label(batch, args))
            batch.write_table(say)
        except KeyboardInterrupt:
            say(f"Stopped with {batch.journal.done.rows:,} rows saved. The same command resumes.")
            return 130
        return summarise(str(options.out), batch.journal.done.rows, batch.journal.done.failed)


async def _label(batch: BatchRun, args: argparse.Namespace) -> None:
    async with connect(args, **begun_with(batch.journal.job)) as server:
        collect_garbage_rarely()
        with Progress("Labelling", batch.rows.count, done=batch.journal.done.rows) as progress:
            await batch.run(server, progress)
