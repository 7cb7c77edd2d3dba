"""systemone-gateway records"""

import argparse
import os
import sys
from pathlib import Path

from gateway.cli.recorded import moment
from gateway.config.sources import ENVIRONMENT_PREFIX
from gateway.data import FileError
from gateway.data.output import check_output, write_output
from gateway.extras import needing_extra
from gateway.progress import say
from gateway.strict_json import encode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", required=True, metavar="ACTION")
    summary = "write the labelled records as JSON Lines, which eval and fit read"
    export = actions.add_parser("export", help=summary, description=summary, allow_abbrev=False)
    variable = f"{ENVIRONMENT_PREFIX}RECORDS"
    export.add_argument(
        "--records", metavar="FILE|URL", default=os.environ.get(variable), required=not os.environ.get(variable),
        help=f"as for serve (default: {variable})",
    )  # fmt: skip
    export.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    export.add_argument("--since", type=moment, metavar="WHEN", help="a date, a time, or an age such as 7d")
    export.add_argument("--model", metavar="NAME", help="only what this model answered")


def run(args: argparse.Namespace) -> int:
    with needing_extra("records", "records export"):
        from gateway.records.reader import read_records

    if args.out:
        check_output(args.out, [args.records, f"{args.records}-wal", f"{args.records}-shm"])
    found = read_records(args.records, since=args.since, model=args.model)
    for note in found.notes:
        say(f"{found.name}: {note}")
    if not (rows := [row for row in found.rows if row.labels]):
        raise FileError(found.name, "there is no labelled record to export.")
    if any(row.is_from_label for row in rows):
        say(
            f"{found.name}: In an export, the rows of `label` teach but can't certify. For a bound, run fit --records."
        )
    lines = b"".join(encode(row.exported()) + b"\n" for row in rows)
    if args.out:
        write_output(args.out, lines.decode(), private=True)
        say(f"Wrote {len(rows):,} rows to {args.out}.")
    else:
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()
    return 0
