"""systemone-gateway eval"""

import argparse
import asyncio
import json
from collections.abc import Sequence
from functools import partial
from typing import Any, get_args

from gateway.cli.connection import add_connection_flags, connect
from gateway.cli.labelled import (
    add_labelled_flags,
    add_report_flag,
    cache_of,
    inputs_of,
    read_labelled,
    say,
    share,
    show,
    whole_number,
)
from gateway.cli.profile_questions import from_profiles
from gateway.client.retrying import RetryingClient, RetryPolicy
from gateway.core.decision import MAX_OPTIONS, Layout, MethodName
from gateway.evaluation.examples import Labelled
from gateway.evaluation.figures import as_lines
from gateway.evaluation.groups import group_answers
from gateway.evaluation.report import render_report
from gateway.evaluation.runner import EvaluationRunner, Result
from gateway.evaluation.summary import summarise
from gateway.files import RowFile
from gateway.files.output import check_output, write_output
from gateway.files.row import matching_names
from gateway.progress import Progress
from gateway.runtime.read_cache.replies import ReplyCache
from gateway.runtime.read_cache.store import Store

_SCORING_FIELDS = ("read", "layout", "variants", "orders", "prior")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_report_flag(parser)
    add_labelled_flags(parser)
    scoring = parser.add_argument_group("scoring", "Request fields, sent in place of the rows' own.")
    scoring.add_argument("--read", choices=get_args(MethodName), help="by the options' names, or by letters")
    scoring.add_argument("--layout", choices=get_args(Layout), help="where the state sits in the prompt")
    scoring.add_argument(
        "--variants", action=argparse.BooleanOptionalAction, help="count other spellings too"
    )
    scoring.add_argument(
        "--orders", type=whole_number(1, MAX_OPTIONS), metavar="N", help="average over N orders"
    )
    scoring.add_argument(
        "--prior", type=share(0, 1), metavar="0..1", help="divide out a blank state's answer"
    )
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    if args.report:
        check_output(args.report, inputs_of(args))
    labelled = read_labelled(args, partial(_defaults, args))
    fields = {name: getattr(args, name) for name in _SCORING_FIELDS if getattr(args, name) is not None}
    if fields and args.profile:
        say(f"A profile doesn't apply to requests with --{next(iter(fields))}.")
    # In process, --model chooses what to load.
    if args.url and args.model:
        fields["model"] = args.model
    with cache_of(args) as store:
        results, identity = asyncio.run(_ask(args, labelled, fields, store))

    groups = group_answers(labelled.examples, results)
    summary = summarise(
        labelled, results, groups, identity=identity, fields=fields, concurrency=args.concurrency
    )
    if args.profile and not any(question["automated"] for question in summary["questions"]):
        say("The profile knows none of these questions: their wording or options differ.")
    if args.report:
        write_output(args.report, render_report(summary, groups))
    show(json.dumps(summary, indent=2).splitlines() if args.json else as_lines(summary))
    return 1 if summary["failures"] else 0


def _defaults(
    args: argparse.Namespace, rows: RowFile, given: dict[str, Any] | None
) -> tuple[dict[str, Any] | None, Sequence[str]]:
    brings_its_own = given is None and not rows.is_table and matching_names("questions", rows.columns)
    return (None, args.state) if brings_its_own else from_profiles(args, given)


async def _ask(
    args: argparse.Namespace, labelled: Labelled, fields: dict[str, Any], store: Store | None
) -> tuple[list[Result], dict[str, Any] | None]:
    async with connect(args, store) as server:
        with Progress("Evaluating", len(labelled.examples)) as progress:
            client = RetryingClient(server, retry_policy=RetryPolicy(outage=120), on_wait=progress.waiting)
            runner = EvaluationRunner(
                client, ReplyCache(store, server.address) if store and args.url else None
            )
            results = await runner.ask_all(labelled.examples, fields, args.concurrency, progress.advance)
    return results, next(iter(runner.identities.values()))
