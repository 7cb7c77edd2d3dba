"""systemone-gateway calibrate"""

import argparse
import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from gateway.cli.connection import local_gateway
from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags
from gateway.cli.labelled import (
    add_labelled_flags,
    cache_of,
    check_output,
    read_labelled,
    say,
    share,
    show,
    whole_number,
    write_output,
)
from gateway.core.decision import MAX_OPTIONS, Layout, MethodName, ScoringConfig
from gateway.core.errors import ConfigurationError, shorten
from gateway.files import FileError
from gateway.fitting.dataset import Dataset, find_datasets
from gateway.fitting.procedure import calibrate, fewest_rows_to_certify
from gateway.fitting.report import describe
from gateway.fitting.run import profile_question, read_samples
from gateway.fitting.search import Search, candidates
from gateway.fitting.selection import Sample
from gateway.fitting.threshold import Budget
from gateway.profiles.format import Profile, ProfileIdentity
from gateway.progress import Progress
from gateway.runtime.read_cache.store import Store

# A server's caps are for its callers' requests, and here one row is read in many scoring configs at once.
_NO_CAP = 10**9
# Scoring configs share a row's reads through this when there is no cache on disk.
_REMEMBERED_READS = 20_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", required=True, type=Path, metavar="PROFILE.json", help="the profile to write"
    )
    parser.add_argument(
        "--max-error", type=share(0.0001, 0.99), default=0.05, metavar="SHARE",
        help="how often an answer that needs no review may be wrong (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument(
        "--confidence", type=share(0.5, 0.9999), default=0.95, metavar="SHARE",
        help="how sure that bound must be (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument("--url", help=argparse.SUPPRESS)
    add_labelled_flags(parser)
    search = parser.add_argument_group(
        "ways of scoring to try", "Each takes several values; all combinations are tried."
    )
    for flag, values, meaning in (
        ("--read", {"choices": get_args(MethodName)}, "default: both"),
        ("--layout", {"choices": get_args(Layout)}, "default: the model family's"),
        ("--variants", {"choices": ("on", "off")}, "default: the model family's"),
        ("--orders", {"type": whole_number(1, MAX_OPTIONS), "metavar": "N"}, "default: the model family's"),
        (
            "--prior",
            {"type": share(0, 1), "metavar": "0..1"},
            "default: 0, 0.5 and 1, which share their reads",
        ),
    ):
        search.add_argument(flag, action="extend", nargs="+", default=[], help=meaning, **values)
    add_setting_flags(parser, IN_PROCESS_GROUPS)


def run(args: argparse.Namespace) -> int:
    if args.url:
        raise ConfigurationError(
            "calibrate reads the model itself, in ways that no request can ask for. "
            "In place of --url, pass the --upstream or --model that the server has."
        )
    if args.profile:
        raise ConfigurationError(
            "calibrate fits a new profile, and uses no --profile. Name its file with --out."
        )
    check_output(args.out, [args.file, args.questions])
    budget = Budget(args.max_error, 1 - args.confidence)
    labelled = read_labelled(args)
    enough = f"This error budget takes at least {fewest_rows_to_certify(budget):,} rows of one question."
    try:
        datasets, left_out = find_datasets(labelled)
    except FileError as error:
        raise error if error.line else FileError(labelled.name, f"{error.reason} {enough}") from None
    for reason in left_out:
        say(f"Left out: {reason}")
    with cache_of(args) as store:
        identity, readings = asyncio.run(_read(args, datasets, store))

    questions, lines = [], []
    for dataset, (scorings, samples) in zip(datasets, readings, strict=True):
        say(f"Fitting {shorten(dataset.id)}.")
        calibration = calibrate(samples, scorings, budget, ordered=dataset.question.kind == "score")
        questions.append(profile_question(dataset, calibration))
        lines += [*describe(dataset, calibration, budget), ""]
    profile = Profile(
        identity=identity, max_error=args.max_error, confidence=args.confidence, questions=questions
    )
    write_output(args.out, profile.model_dump_json(indent=2) + "\n")
    show([*lines, f"Wrote {args.out}. Use it with: systemone-gateway serve --profile {args.out}"])
    return 0


async def _read(
    args: argparse.Namespace, datasets: Sequence[Dataset], store: Store | None
) -> tuple[ProfileIdentity, list[tuple[list[ScoringConfig], list[Sample]]]]:
    forced: dict[str, object] = {
        "profile": (),
        **dict.fromkeys(("max_reads", "max_pending_reads", "max_pending_requests"), _NO_CAP),
    }
    forced["result_cache"] = 0 if store else _REMEMBERED_READS
    search = Search(
        args.read, args.layout, [value == "on" for value in args.variants], args.orders, args.prior
    )
    readings = []
    async with local_gateway(args, store, forced) as gateway:
        runtime = gateway.registry.default
        model, identity = runtime.model, ProfileIdentity.within(runtime.identity)
        for dataset in datasets:
            scorings = candidates(dataset.question, model, search)
            with Progress(f"Reading {shorten(dataset.id, 40)}", len(dataset.cases)) as progress:
                samples = await read_samples(runtime, dataset, scorings, args.concurrency, progress.advance)
            readings.append((scorings, samples))
    return identity, readings
