"""The flags that set a request's fields for long states."""

import argparse
from typing import Any

from gateway.cli.number_types import whole_number
from gateway.core.decision import FEWEST_WINDOW_TOKENS


def add_window_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("long states")
    group.add_argument(
        "--overflow", choices=("error", "windows"),
        help="windows reads a state that is too long for the model in overlapping parts (default: error)",
    )  # fmt: skip
    group.add_argument(
        "--window-tokens", type=whole_number(FEWEST_WINDOW_TOKENS), metavar="N",
        help="the most tokens of state in a window; implies --overflow windows",
    )  # fmt: skip


def window_fields(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in ("overflow", "window_tokens") if (value := getattr(args, name))}
