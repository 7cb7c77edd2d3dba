"""systemone-gateway eval"""

import argparse
import asyncio
import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeVar, get_args

from gateway.cli.against import KEY_VARIABLE, Target, other_target, own_target
from gateway.cli.connection import add_connection_flags
from gateway.cli.flags import source_from
from gateway.cli.input_flags import add_media_flags, media_columns
from gateway.cli.labelled import (
    add_labelled_flags,
    add_report_flag,
    cache_of,
    inputs_of,
    read_labelled,
    show,
    warn,
)
from gateway.cli.number_types import share, whole_number
from gateway.cli.profile_questions import from_profiles
from gateway.cli.window_flags import add_window_flags, window_fields
from gateway.core.decision import MAX_OPTIONS, Layout, MethodName
from gateway.core.errors import ConfigurationError, GatewayError
from gateway.data import Rows
from gateway.data.output import check_output, write_output
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.automation import DEFAULT_MAX_ERROR
from gateway.jobs.evaluation.comparison import compare
from gateway.jobs.evaluation.examples import NO_LABEL, Labelled, brings_questions
from gateway.jobs.evaluation.figures import about_failures
from gateway.jobs.evaluation.gate import FIGURES, check_gate
from gateway.jobs.evaluation.groups import Observation
from gateway.jobs.evaluation.report.page import render_report
from gateway.jobs.evaluation.run import Run, answer_examples
from gateway.jobs.evaluation.summary import failures_of, models_of, summarise
from gateway.jobs.evaluation.terminal import as_lines
from gateway.jobs.evaluation.versions import for_evaluation, names_in
from gateway.jobs.retrying import RunStoppedError
from gateway.learn.seen_rows import about_seen_rows
from gateway.models.read_cache.replies import ReplyCache
from gateway.models.read_cache.store import Store
from gateway.policy.store import ProfileStore
from gateway.progress import say

T = TypeVar("T")

_SCORING_FIELDS = ("read", "layout", "variants", "orders", "prior")
_GATE_FAILED = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_report_flag(parser)
    parser.add_argument(
        "--max-error", type=share(0.0001, 0.99), metavar="SHARE",
        help=f"how often an automated answer may be wrong (default: the profile's bound, or {DEFAULT_MAX_ERROR})",
    )  # fmt: skip
    parser.add_argument(
        "--against", metavar="OTHER",
        help=f"compare with a profile's file, a model's name, or a URL whose key is in {KEY_VARIABLE}",
    )  # fmt: skip
    parser.add_argument(
        "--fail-under", type=_least, action="append", default=[], metavar="[FIGURE=]SHARE",
        help=f"exit with {_GATE_FAILED} if a question falls short; FIGURE is {', '.join(FIGURES)} (default: accuracy)",
    )  # fmt: skip
    add_labelled_flags(parser)
    add_media_flags(parser)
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
    add_window_flags(parser)
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    if args.report:
        check_output(args.report, [*inputs_of(args), args.against])
    own, other = own_target(args), None if args.against is None else other_target(args)

    def listings() -> list[Json | None]:
        return [own.listing(), *([_of_other(other, other.listing)] if other else [])]

    defaults, other_names = partial(_defaults, args, own), cache(lambda: names_in(listings()))
    labelled = read_labelled(
        args, defaults, media_columns(args), labels_optional=bool(other), other_names=other_names
    )
    if has_versions := bool(other or labelled.has_other_versions):
        said = len(labelled.notes)
        for_evaluation(labelled, listings())
        for note in labelled.notes[said:]:
            say(note)
    least = _gate_of(args, labelled)
    if not args.url:
        config = source_from(args, serving=False).load()
        for warning in about_seen_rows(labelled, ProfileStore(config.models[config.default_model].profile)):
            warn(labelled, warning)
    fields = {name: getattr(args, name) for name in _SCORING_FIELDS if getattr(args, name) is not None}
    if fields and args.profile:
        warn(labelled, f"A profile doesn't apply to requests with --{next(iter(fields))}.")
    fields |= window_fields(args)
    with cache_of(args) as store:

        def ask(target: Target) -> Run:
            listing = target.listing() if has_versions else None
            return asyncio.run(_ask(labelled, fields, args.concurrency, store, target, listing))

        # The other goes first, so that a mistake in --against costs no run.
        theirs = _of_other(other, partial(ask, other)) if other else None
        ours = ask(own)
    if args.profile and not _is_profiled(ours):
        warn(labelled, "The profile knows none of these questions: their wording or options differ.")
    if theirs and ours.identity and ours.identity == theirs.identity:
        warn(labelled, "Both sides have the same model, prompts and profile.")

    summary = summarise(
        labelled,
        ours.results,
        ours.groups,
        args.max_error,
        identity=ours.identity,
        fields=_fields_for(own, fields),
        concurrency=args.concurrency,
    )
    for warning in summary["notes"][len(labelled.notes) :]:
        say(warning)
    if other and theirs:
        summary["against"] = {
            "name": other.name,
            "model": models_of(theirs.results),
            "identity": theirs.identity,
            "failures": failures_of(labelled, theirs.results),
        }
        for question, *groups in zip(summary["questions"], ours.groups, theirs.groups, strict=True):
            question["comparison"] = compare(*groups)
    if least:
        summary["gate"] = check_gate(summary, ours.groups, least)
    if args.report:
        write_output(
            args.report,
            render_report(summary, ours.groups, theirs.groups if theirs else ()),
            private=labelled.private,
        )
    show(json.dumps(summary, indent=2).splitlines() if args.json else as_lines(summary))
    if least and not summary["gate"]["passed"]:
        say("A question is below --fail-under.")
        return _GATE_FAILED
    return 1 if about_failures(summary) else 0


def _least(text: str) -> tuple[str, float]:
    figure, _, value = text.rpartition("=")
    if figure and figure not in FIGURES:
        raise argparse.ArgumentTypeError(f"the figure must be one of: {', '.join(FIGURES)}")
    return figure or "accuracy", share(0, 1)(value)


def _gate_of(args: argparse.Namespace, labelled: Labelled) -> dict[str, float]:
    least = dict(args.fail_under)
    if len(least) < len(args.fail_under):
        raise ConfigurationError("--fail-under names a figure twice. Give each once.")
    if "agreement" in least and args.against is None:
        raise ConfigurationError("--fail-under agreement=… needs --against.")
    options = (label.option for example in labelled.examples for label in example.labels.values())
    if "accuracy" in least and all(option == NO_LABEL for option in options):
        raise ConfigurationError(
            "--fail-under checks accuracy, but no row has a label. Write --fail-under agreement=SHARE."
        )
    return least


def _defaults(
    args: argparse.Namespace, own: Target, rows: Rows, given: dict[str, Any] | None
) -> tuple[dict[str, Any] | None, Sequence[str]]:
    return (
        (None, args.state)
        if given is None and brings_questions(rows)
        else from_profiles(own.listing(), given, args.state)
    )


def _fields_for(target: Target, fields: Json) -> Json:
    return fields | {"model": target.model} if target.model else fields


def _is_profiled(run: Run) -> bool:
    seen = (result for group in run.groups for _, result in group.outcomes)
    return any(isinstance(one, Observation) and one.review is not None for one in seen)


def _of_other(other: Target, work: Callable[[], T]) -> T:
    """A failure says which side it was."""
    try:
        return work()
    except GatewayError as error:
        message = (
            error.message.replace(" in API_KEY", f" in {KEY_VARIABLE}")
            if "://" in other.name
            else error.message
        )
        raise RunStoppedError(f"--against {other.name}: {message}") from None


async def _ask(
    labelled: Labelled,
    fields: Json,
    concurrency: int,
    store: Store | None,
    target: Target,
    listing: Json | None,
) -> Run:
    async with target.connect(store) as server:
        replies = ReplyCache(store, server.address) if store and target.remote else None
        run = await answer_examples(
            server,
            labelled,
            _fields_for(target, fields),
            concurrency,
            name=target.name,
            cache=replies,
            listing=listing,
        )
    for warning in run.warnings:
        warn(labelled, warning)
    return run
