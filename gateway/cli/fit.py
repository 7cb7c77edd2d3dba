"""systemone-gateway fit"""

import argparse
import asyncio

from gateway.cli.fitting import add_fitting_flags, check_flags, datasets_of, fitting_gateway, search_of
from gateway.cli.labelled import cache_of, read_labelled, show, whole_number
from gateway.fitting.methods import METHODS
from gateway.fitting.options import FitOptions
from gateway.fitting.procedure import FEWEST_ROWS
from gateway.fitting.questions import questions_from_labels
from gateway.fitting.run import write_profile
from gateway.fitting.summary import describe_question
from gateway.profiles.format import Profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fitting_flags(parser, max_error=None)
    group = parser.add_argument_group(
        "learning", "Without --questions, each --label column becomes a Choice."
    )
    group.add_argument(
        "--method", action="extend", nargs="+", default=[], choices=METHODS,
        help="choose only among these (default: all)",
    )  # fmt: skip
    group.add_argument(
        "--model-rows", type=whole_number(FEWEST_ROWS), default=FitOptions.model_rows, metavar="N",
        help="rows that the model reads to choose a method, and again to certify it (default: %(default)s)",
    )  # fmt: skip
    group.add_argument(
        "--keep-text",
        action="store_true",
        help="keep the rows' text, so that diagnostics can list the nearest",
    )


def run(args: argparse.Namespace) -> int:
    check_flags(args, "fit")
    options = FitOptions(
        args.max_error,
        args.confidence,
        args.method,
        args.model_rows,
        args.keep_text,
        search_of(args),
        args.concurrency,
    )
    labelled = read_labelled(
        args, lambda rows, given: (given or questions_from_labels(rows, args.label), args.state)
    )
    datasets = datasets_of(labelled)

    async def fit() -> Profile:
        gateway = fitting_gateway(args, store)
        try:
            return await gateway.fit_datasets(datasets, labelled.state, options)
        finally:
            await gateway.close()

    with cache_of(args) as store:
        profile = asyncio.run(fit())
    lines = [line for question in profile.questions for line in [*describe_question(question, profile), ""]]
    show([*lines, *write_profile(args.out, profile)])
    return 0
