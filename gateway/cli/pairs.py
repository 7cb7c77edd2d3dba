"""Flags that take NAME=VALUE, and may be repeated."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from gateway.core.errors import shorten


def add_pair_flag(
    group: argparse._ActionsContainer,
    flag: str,
    metavar: str,
    example: str,
    value: Callable[[str], Any],
    meaning: str,
) -> None:
    """It gives a dict. The last = divides, so a name may hold one."""

    class Collect(argparse.Action):
        def __call__(
            self, parser: Any, args: Any, texts: str | Sequence[Any] | None, flag: Any = None
        ) -> None:
            name, _, given = (part.strip() for part in str(texts).rpartition("="))
            known = getattr(args, self.dest)
            if not (name and given):
                raise argparse.ArgumentError(self, f"write {metavar}, as in {example}")
            if name in known:
                raise argparse.ArgumentError(self, f"{shorten(name)!r} is named twice. Give it once")
            try:
                setattr(args, self.dest, known | {name: value(given)})
            except argparse.ArgumentTypeError as error:
                raise argparse.ArgumentError(self, f"what follows = {error}, as in {example}") from None

    group.add_argument(flag, action=Collect, default={}, metavar=metavar, help=f"{meaning}; may be repeated")


def one_of(choices: Sequence[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise argparse.ArgumentTypeError(f"must be one of {', '.join(choices)}")
        return text

    return parse
