"""systemone-gateway fit"""

import argparse
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from gateway.cli.fitting import add_fitting_flags, check_flags, options_of, run_fit
from gateway.cli.flags import source_from
from gateway.cli.labelled import add_report_flag, inputs_of, read_labelled
from gateway.cli.number_types import whole_number
from gateway.config.cascades import student_of
from gateway.core.errors import ConfigurationError
from gateway.data import Rows
from gateway.data.output import check_output, write_output
from gateway.learn.html_report import render_fit_report
from gateway.learn.options import FEWEST_ROWS, METHODS, FitOptions
from gateway.learn.preparing import former_names
from gateway.learn.questions import questions_from_labels
from gateway.learners import LEARNERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "learning",
        "Without --questions, each --label column becomes a Choice, and each --tags column a question of tags.",
    )
    group.add_argument(
        "--method", action="extend", nargs="+", default=[], choices=METHODS,
        help="choose only among these (default: all but examples, which keeps rows' text)",
    )  # fmt: skip
    group.add_argument(
        "--learner", action="extend", nargs="+", default=[], choices=LEARNERS,
        help="fit these for the head, and choose among them (default: those that may help)",
    )  # fmt: skip
    group.add_argument(
        "--model-rows", type=whole_number(FEWEST_ROWS), default=FitOptions.model_rows, metavar="N",
        help="rows that the model reads to choose a method, and again to certify it (default: %(default)s)",
    )  # fmt: skip
    group.add_argument(
        "--teacher", metavar="MODEL", help="take this model's answers as the labels; the file then needs none"
    )
    group.add_argument(
        "--keep-text",
        action="store_true",
        help="keep the rows' text, so that diagnostics can list the nearest",
    )
    add_fitting_flags(parser, max_error=None)
    add_report_flag(parser)


def run(args: argparse.Namespace) -> int:
    check_flags(args, "fit")
    if args.teacher and (args.label or args.tags):
        raise ConfigurationError("--teacher takes the place of --label and --tags. Leave out one of them.")
    if args.report:
        check_output(args.report, inputs_of(args))
        if args.report.resolve() == args.out.resolve():
            raise ConfigurationError("--report and --out name the same file. Change one.")
    options = options_of(
        args, methods=args.method, learners=args.learner, model_rows=args.model_rows, keep_text=args.keep_text
    )
    labelled = read_labelled(
        args,
        partial(_defaults, args),
        unlabelled=bool(args.teacher),
        null_is_blank=True,
        other_names=cache(partial(former_names, options, args.out)),
    )
    fit, finished = run_fit(args, labelled, options, _model_to_fit(args), args.teacher)
    if args.report:
        write_output(
            args.report,
            render_fit_report(labelled, finished.report, fit.datasets, finished.questions),
            private=labelled.private,
        )
    return 0


def _defaults(
    args: argparse.Namespace, rows: Rows, given: dict[str, Any] | None
) -> tuple[dict[str, Any] | None, Sequence[str]]:
    return given if given or args.teacher else questions_from_labels(
        rows, args.label, args.tags, args.out_of_scope
    ), args.state


def _model_to_fit(args: argparse.Namespace) -> str:
    """Its name in the config file, if there is one."""
    config = source_from(args, serving=False).load()
    if args.teacher and not args.model:
        return student_of(args.teacher, config.models, config.default_model)
    return config.default_model
