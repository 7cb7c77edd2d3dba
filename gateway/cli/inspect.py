"""systemone-gateway inspect"""

import argparse
import json
from pathlib import Path

from gateway.cli.labelled import show
from gateway.core.errors import ConfigurationError
from gateway.learn.summary import as_json, describe_file, describe_question
from gateway.policy.format import read_profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("profile", type=Path, metavar="PROFILE", help="a file that fit or calibrate wrote")
    parser.add_argument(
        "--json", action="store_true", help="print all of it but its arrays and texts, as JSON"
    )


def run(args: argparse.Namespace) -> int:
    profile = read_profile(args.profile)
    if args.json:
        show(json.dumps(as_json(profile), indent=2).splitlines())
        return 0
    try:
        lines = [
            line for question in profile.questions for line in ["", *describe_question(question, profile)]
        ]
    except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError):
        raise ConfigurationError(
            f"The `evidence` in {args.profile} has been edited. --json prints it as it is."
        ) from None
    show([*describe_file(profile), *lines])
    return 0
