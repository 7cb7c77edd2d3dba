"""What `fit` and `calibrate` share."""

import argparse
from pathlib import Path
from typing import get_args

from gateway.api.gateway import AsyncGateway
from gateway.cli.connection import local_gateway
from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags
from gateway.cli.labelled import add_labelled_flags, inputs_of, say
from gateway.cli.number_types import share, whole_number
from gateway.core.decision import FEWEST_WINDOW_TOKENS, MAX_OPTIONS, Layout, MethodName
from gateway.core.errors import ConfigurationError
from gateway.data import FileError
from gateway.data.output import check_output
from gateway.jobs.evaluation.examples import Labelled
from gateway.learn.dataset import Dataset, find_datasets
from gateway.learn.options import CONFIDENCE_RANGE, ERROR_RANGE, FitOptions
from gateway.learn.search import Search
from gateway.models.read_cache.store import Store

# A server's caps are for its callers' requests, and here one row is read in many scoring configs at once.
_NO_CAP = 10**9
# Scoring configs share a row's reads through this when there is no cache on disk.
_REMEMBERED_READS = 20_000


def add_fitting_flags(parser: argparse.ArgumentParser, max_error: float | None) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="PROFILE", help="the profile to write")
    parser.add_argument(
        "--max-error", type=share(*ERROR_RANGE), default=max_error, metavar="SHARE",
        help=f"how often an answer that needs no review may be wrong (default: {max_error or 'certify nothing'})",
    )  # fmt: skip
    parser.add_argument(
        "--confidence", type=share(*CONFIDENCE_RANGE), default=FitOptions.confidence, metavar="SHARE",
        help="how sure that bound must be (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument(
        "--window-tokens", type=whole_number(FEWEST_WINDOW_TOKENS), metavar="N",
        help="fit answers that are read in windows of this size; requests must then ask for the same",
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


def check_flags(args: argparse.Namespace, command: str) -> None:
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


def datasets_of(labelled: Labelled, window_tokens: int | None, advice: str = "") -> list[Dataset]:
    try:
        datasets, left_out = find_datasets(labelled, window_tokens)
    except FileError as error:
        raise error if error.line else FileError(labelled.name, f"{error.reason} {advice}".strip()) from None
    for reason in left_out:
        labelled.notes.append(f"Left out: {reason}")
        say(labelled.notes[-1])
    return datasets


def search_of(args: argparse.Namespace) -> Search:
    return Search(args.read, args.layout, [value == "on" for value in args.variants], args.orders, args.prior)


def fitting_gateway(
    args: argparse.Namespace, store: Store | None, teacher: str | None = None
) -> AsyncGateway:
    """No profile is loaded, since the one to be written may be named already. But a teacher keeps its own."""
    caps = dict.fromkeys(("max_reads", "max_pending_reads", "max_pending_requests"), _NO_CAP)
    forced = {"profile": (), "result_cache": 0 if store else _REMEMBERED_READS, **caps}
    return local_gateway(args, store, forced, keeps_profiles=teacher)
