"""systemone-gateway label"""

import argparse
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gateway.api.gateway import AsyncGateway
from gateway.cli.fitting import NO_CAP, add_bound_flags
from gateway.cli.flags import ALL_GROUPS, add_setting_flags, source_from
from gateway.cli.input_flags import add_input_flags, read_options
from gateway.cli.labelled import show
from gateway.config.settings import flag_of
from gateway.config.sources import Config, ConfigSource
from gateway.core.errors import ConfigurationError, InvalidRequestError, shorten
from gateway.data import FileError, open_rows, read_questions
from gateway.data.output import check_output
from gateway.data.row import fold_name
from gateway.data.source import STANDARD_INPUT
from gateway.dialects.shared.questions import parse_question
from gateway.extras import needing_extra
from gateway.http.runner import serve
from gateway.learn.active.sample import columns_for
from gateway.learn.option_bounds import risks_named
from gateway.learn.options import FitOptions
from gateway.policy.states import StateShape
from gateway.progress import say

if TYPE_CHECKING:
    from gateway.api.label.desk import LabelDesk
    from gateway.api.label.opening import Opened

_SWITCH_SECONDS = 0.0005
_MODEL_FLAGS = ("backend", "upstream", "model", "config", "encoder", "device")
_BOUND_FLAGS = ("max_error", "min_recall", "min_precision", "confidence")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, TSV, JSON Lines, a JSON array, xlsx or Parquet")
    asked = parser.add_mutually_exclusive_group(required=True)
    asked.add_argument("--questions", metavar="FILE", help="the questions map, as JSON or YAML")
    asked.add_argument(
        "--options", nargs="+", metavar="NAME", help="the options of one Choice, whose id is label"
    )
    parser.add_argument(
        "--state", action="extend", nargs="+", default=[], metavar="COLUMN",
        help="the columns that people and the model see (default: all but the labels)",
    )  # fmt: skip
    parser.add_argument(
        "--label", action="append", default=[], metavar="[ID=]COLUMN",
        help="a column that has labels for some rows already (default: the question's id, or label, if it is there)",
    )  # fmt: skip
    parser.add_argument(
        "--first-level", type=int, metavar="N", help="a Score's lowest label there (default: 0)"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="PROFILE",
        help="the profile to write at the end (default: named after --records)",
    )
    add_bound_flags(parser, max_error=0.05)
    parser.add_argument(
        "--teacher",
        metavar="MODEL",
        help="the model of --config that makes the first suggestions (default: the default one)",
    )
    add_input_flags(parser)
    add_setting_flags(parser, ALL_GROUPS)


def run(args: argparse.Namespace) -> int:
    with needing_extra("records", "label"):
        from gateway.api.label.opening import open_project

    # The final fit reads a language model in many ways at once, as `fit` does.
    caps = dict.fromkeys(("max_reads", "max_pending_reads"), NO_CAP)
    source = source_from(args, defaults={"log_level": "warning", **caps}, forced={"profile": ()})
    location, questions = _checked(args, source.load()), _questions(args)
    out = args.out or Path("labels" if "://" in location else location).with_suffix(".profile")
    check_output(out, [args.file, args.questions, args.config, location])
    options = FitOptions(
        args.max_error,
        args.confidence or FitOptions.confidence,
        min_recall=args.min_recall,
        min_precision=args.min_precision,
    )
    risks = risks_named(
        {name: parse_question(name, wire) for name, wire in questions.items()}, options, args.first_level
    )
    columns = columns_for(questions, args.label, args.state, first_level=args.first_level)
    with open_rows(args.file, read_options(args)) as rows:
        opened = open_project(location, rows, read_options(args), columns)
    say(" ".join([f"{opened.project.file}: {opened.rows:,} rows.", *opened.notes]))
    source = _with_encoder(source, opened)
    _remember(args, source, location, out)

    def desk_for(gateway: AsyncGateway) -> "LabelDesk":
        from gateway.api.label.desk import open_desk

        return open_desk(gateway, opened, risks, options, out, args.teacher, show)

    # A request gives up the interpreter for each SQL statement, and must then wait for the thread that refits.
    sys.setswitchinterval(_SWITCH_SECONDS)
    serve(source, desk_for)
    return 0


def _checked(args: argparse.Namespace, config: Config) -> str:
    """Returns where the records are."""
    settings = config.server
    if settings.records is None:
        raise ConfigurationError("Name the file that is to keep the labels, as in --records labels.db.")
    if args.file == STANDARD_INPUT:
        raise ConfigurationError(
            "label needs a file, so that it can go on after a stop. Save the rows first."
        )
    for name, is_wrong in (
        ("profile", args.profile),
        ("workers", settings.workers > 1),
        ("records_state", settings.records_state != "full"),
    ):
        if is_wrong:
            raise ConfigurationError(f"{flag_of(name)} doesn't go with label. Leave it out.")
    if args.teacher and args.teacher not in config.models:
        raise ConfigurationError(
            "--teacher must name a model of --config. With --upstream or --model, leave it out."
        )
    return settings.records


def _questions(args: argparse.Namespace) -> dict[str, Any]:
    if args.options and len(set(map(fold_name, args.options)) - {""}) < max(2, len(args.options)):
        raise ConfigurationError("--options needs two or more different names, with spaces between them.")
    questions = (
        read_questions(args.questions)
        if args.questions
        else {"label": {"type": "choice", "criteria": dict.fromkeys(args.options)}}
    )
    for name, wire in questions.items():
        try:
            question = parse_question(name, wire)
        except InvalidRequestError as error:
            raise FileError(args.questions or "--options", error.message) from None
        if (
            wire.get("depends_on")
            or wire.get("ask_if")
            or (len(question.options) < 2 and question.kind != "tags")
        ):
            reason = (
                f"{shorten(name)!r} has one option, or depends on another question, so no head can learn it."
            )
            raise FileError(args.questions, reason)
    return questions


def _with_encoder(source: ConfigSource, opened: "Opened") -> ConfigSource:
    """By the file's language, and not by that of the rows which happen to be labelled."""
    with needing_extra("learn", "label"):
        from gateway.learn.languages import encoder_for

    texts = [
        StateShape().wording(state).words for state in (*opened.sample.unlabelled, *opened.sample.reserved)
    ]
    return replace(source, defaults={**source.defaults, "encoder": encoder_for([texts])})


def _remember(args: argparse.Namespace, source: ConfigSource, location: str, out: Path) -> None:
    from gateway.records import labelling
    from gateway.records.database import Database

    config = source.load()
    flags = {name: getattr(args, name) for name in (*_MODEL_FLAGS, *_BOUND_FLAGS)}
    flags |= {"out": str(out), "encoder": config.models[config.default_model].encoder}
    with closing(Database(location)) as database, database.writing() as connection:
        labelling.write_column(
            connection, "fit_flags", {name: value for name, value in flags.items() if value}
        )
