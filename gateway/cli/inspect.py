"""systemone-gateway inspect"""

import argparse
import json
from pathlib import Path

from gateway.cli.labelled import show
from gateway.learn.summary import describe_file, describe_question
from gateway.policy.profile_file import read_profile
from gateway.policy.report import FitReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("profile", type=Path, metavar="PROFILE", help="a file that fit or calibrate wrote")
    parser.add_argument(
        "--json", action="store_true", help="print all of it but its arrays and texts, as JSON"
    )


def run(args: argparse.Namespace) -> int:
    report = FitReport.of(read_profile(args.profile))
    if args.json:
        show(json.dumps(report.model_dump(mode="json"), indent=2).splitlines())
    else:
        lines = (line for question in report.questions for line in ["", *describe_question(question, report)])
        show([*describe_file(report), *lines])
    return 0
