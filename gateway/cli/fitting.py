"""What `fit` and `calibrate` share."""

import argparse
import asyncio
from pathlib import Path
from typing import Any, get_args

from gateway.api.fitting import Finished, Fit
from gateway.cli.connection import local_gateway
from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags
from gateway.cli.labelled import add_labelled_flags, cache_of, inputs_of, show
from gateway.cli.number_types import share, whole_number
from gateway.cli.pairs import add_pair_flag, one_of
from gateway.core.decision import FEWEST_WINDOW_TOKENS, MAX_OPTIONS, Layout, MethodName
from gateway.core.errors import ConfigurationError
from gateway.data import FileError
from gateway.data.output import check_output
from gateway.extras import needing_extra
from gateway.jobs.evaluation.examples import Labelled
from gateway.learn.binomial import fewest_rows
from gateway.learn.dataset import Dataset, TooFewRowsError
from gateway.learn.options import CONFIDENCE_RANGE, ERROR_RANGE, FEWEST_ROWS, OPTION_BOUND_RANGE, FitOptions
from gateway.learn.preparing import prepare_datasets
from gateway.models.read_cache.store import Store
from gateway.models.scoring_search import Search
from gateway.policy.states import FIELD_KINDS
from gateway.progress import say

# A server's caps are for its callers' requests, and here one row is read in many scoring configs at once.
NO_CAP = 10**9
# Scoring configs share a row's reads through this when there is no cache on disk.
_REMEMBERED_READS = 20_000
_WHICH_MODEL = ("backend", "upstream", "model", "config")


def add_fitting_flags(parser: argparse.ArgumentParser, max_error: float | None) -> None:
    parser.add_argument("--out", type=Path, metavar="PROFILE", help="the profile to write")
    add_bound_flags(parser, max_error)
    parser.add_argument(
        "--window-tokens", type=whole_number(FEWEST_WINDOW_TOKENS), metavar="N",
        help="fit answers that are read in windows of this size; requests must then ask for the same",
    )  # fmt: skip
    kinds = f"what a field of the state is, if that was guessed wrongly: {', '.join(FIELD_KINDS)}"
    add_pair_flag(parser, "--field", "NAME=KIND", "store=category", one_of(FIELD_KINDS), kinds)
    renames = "rename an option, or merge it into another, in the labels of files and records; the profile remembers it"
    add_pair_flag(parser, "--rename", "[ID:]OLD=NEW", "refunds=billing", str, renames)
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


def add_bound_flags(parser: argparse.ArgumentParser, max_error: float | None) -> None:
    parser.add_argument(
        "--max-error", type=share(*ERROR_RANGE), default=max_error, metavar="SHARE",
        help=f"how often an answer that needs no review may be wrong (default: {max_error or 'certify nothing'})",
    )  # fmt: skip
    for flag, meaning in (
        ("--min-recall", "the least share of an option's rows that get it as their answer, or go to review"),
        ("--min-precision", "the least share of an option's automated answers that are right"),
    ):
        add_pair_flag(parser, flag, "[ID:]OPTION=SHARE", "hate=0.9", share(*OPTION_BOUND_RANGE), meaning)
    parser.add_argument(
        "--confidence", type=share(*CONFIDENCE_RANGE), metavar="SHARE",
        help=f"how sure those bounds must be (default: {FitOptions.confidence})",
    )  # fmt: skip


def check_flags(args: argparse.Namespace, command: str) -> None:
    if args.records_from and args.file is None:
        _take_labels_flags(args)
    if args.out is None:
        raise ConfigurationError("Name the profile to write with --out.")
    if args.url:
        raise ConfigurationError(
            f"{command} reads the model itself, in ways that no request can ask for. "
            "In place of --url, pass the --upstream or --model that the server has."
        )
    if args.profile:
        raise ConfigurationError(
            f"{command} fits a new profile, and uses no --profile. Name its file with --out."
        )
    check_output(args.out, inputs_of(args))


def _take_labels_flags(args: argparse.Namespace) -> None:
    """Where `label` kept the records, what it was told holds unless this command says otherwise."""
    with needing_extra("records", "--records"):
        from gateway.records.reader import fit_flags_in

    names_model = any(getattr(args, name) for name in _WHICH_MODEL)
    for name, value in fit_flags_in(args.records_from).items():
        if not (getattr(args, name) or (names_model and name in _WHICH_MODEL)):
            setattr(args, name, Path(value) if name == "out" else value)


def options_of(args: argparse.Namespace, **more: Any) -> FitOptions:
    search = Search(
        args.read, args.layout, [value == "on" for value in args.variants], args.orders, args.prior
    )
    more |= {
        name: getattr(args, name)
        for name in ("concurrency", "min_recall", "min_precision", "rename", "window_tokens")
    }
    confidence = args.confidence or FitOptions.confidence
    return FitOptions(args.max_error, confidence, search=search, fields=args.field, **more)


def run_fit(
    args: argparse.Namespace,
    labelled: Labelled,
    options: FitOptions,
    model: str | None = None,
    teacher: str | None = None,
) -> tuple[Fit, Finished]:
    """Writes the profile, and prints what was found."""
    fit = Fit(labelled, _datasets(args, labelled, options), options, args.out, model, teacher)

    async def run(store: Store | None) -> Finished:
        caps = dict.fromkeys(("max_reads", "max_pending_reads", "max_pending_requests"), NO_CAP)
        # No profile is loaded, since the one to be written may be named already. But a teacher keeps its own.
        forced = {"profile": (), "result_cache": 0 if store else _REMEMBERED_READS, **caps}
        gateway = local_gateway(args, store, forced, keeps_profiles=None if teacher == model else teacher)
        try:
            return await gateway.run_fit(fit)
        finally:
            await gateway.close()

    with cache_of(args) as store:
        finished = asyncio.run(run(store))
    show([*finished.lines, *finished.commands])
    return fit, finished


def _datasets(args: argparse.Namespace, labelled: Labelled, options: FitOptions) -> list[Dataset]:
    said = len(labelled.notes)
    try:
        datasets, left_out = prepare_datasets(labelled, options, args.out)
    except TooFewRowsError as error:
        if (budget := options.budget) is None:
            raise
        least = max(FEWEST_ROWS, 2 * fewest_rows(*budget))
        raise FileError(
            labelled.name, f"{error.reason} This error budget takes at least {least:,} rows of one question."
        ) from None
    labelled.notes += [f"Left out: {reason}" for reason in left_out]
    for note in labelled.notes[said:]:
        say(note)
    return datasets
