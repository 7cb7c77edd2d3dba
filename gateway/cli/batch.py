"""Label every row of a file. The same command resumes a run that was stopped."""

import argparse
import asyncio
import sys
from pathlib import Path

from gateway.cli.connection import add_connection_flags, connect
from gateway.cli.input_flags import add_input_flags, add_media_flags, media_columns, read_options
from gateway.cli.number_types import whole_number
from gateway.cli.profile_questions import from_profiles, listing_of
from gateway.cli.window_flags import add_window_flags, window_fields
from gateway.config.aliases import DEFAULT_MODEL
from gateway.core.errors import ConfigurationError
from gateway.core.prompts import PROMPT_TEMPLATES
from gateway.data import read_questions
from gateway.data.row import listed
from gateway.dialects.shared.references import is_reference
from gateway.jobs.batch.run import BatchOptions, BatchRun, open_batch
from gateway.jobs.retrying import RetryPolicy
from gateway.progress import Progress, printable

_CAUSES = {
    "input": "could not be read",
    "media": "named a file that could not be sent",
    "refused": "refused by the server",
    "server": "failed at the server, through no fault of the row",
}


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
        type=Path,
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
    add_window_flags(parser)
    add_media_flags(parser)
    add_input_flags(parser)
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    questions, state = read_questions(args.questions) if args.questions else None, args.state
    if questions is None or any(map(is_reference, questions.values())):
        questions, state = from_profiles(listing_of(args), questions, args.state)
    if questions is None:
        raise ConfigurationError("Name the questions with --questions, or use a --profile that has some.")
    options = BatchOptions(
        file=args.file,
        questions=questions,
        out=args.out,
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
    with open_batch(options) as batch:
        _introduce(batch)
        try:
            asyncio.run(_label(batch, args))
            batch.write_table(_say)
        except KeyboardInterrupt:
            _say(f"Stopped with {batch.journal.done.rows:,} rows saved. The same command resumes.")
            return 130
        return _summarise(batch)


async def _label(batch: BatchRun, args: argparse.Namespace) -> None:
    # A run goes on with the prompts that it began with.
    begun_with = ((batch.journal.job or {}).get("identity") or {}).get("prompt_version")
    defaults = {"prompt_version": begun_with} if begun_with in PROMPT_TEMPLATES else {}
    async with connect(args, **defaults) as server:
        with Progress("Labelling", batch.rows.count, done=batch.journal.done.rows) as progress:
            await batch.run(server, progress)


def _introduce(batch: BatchRun) -> None:
    rows, done = batch.rows, batch.journal.done.rows
    columns = f" with the columns {listed(rows.columns)}" if rows.columns else ""
    _say(" ".join([f"{rows.name}: {_rows(rows.count)}{columns}.", *batch.notes]))
    if done:
        _say(f"Resuming after row {done:,}." if done < rows.count else "Every row has been asked already.")


def _summarise(batch: BatchRun) -> int:
    done = batch.journal.done
    failed = sum(done.failed.values())
    _say(f"{batch.options.out}: {_rows(done.rows)}, {done.rows - failed:,} labelled, {failed:,} failed.")
    for kind, cause in _CAUSES.items():
        if kind in done.failed:
            _say(f"  {done.failed[kind]:,} {cause} (error kind: {kind})")
    if done.failed.keys() - {"input"}:
        _say("Add --retry-failed to ask again for the failed rows only.")
    return 1 if failed else 0


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
