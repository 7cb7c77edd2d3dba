"""What `eval` and `calibrate` share: the labelled file, the cache and the output file."""

import argparse
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gateway.cli.input_flags import add_input_flags, read_options
from gateway.evaluation.examples import Columns, Labelled, read_examples
from gateway.files import FileError, open_rows, read_questions
from gateway.progress import printable
from gateway.runtime.read_cache.store import Store, default_folder, open_store


def add_labelled_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="JSON Lines of state, questions and labels; or any table, with --questions",
    )
    group = parser.add_argument_group("rows")
    group.add_argument("--questions", metavar="FILE", help="the questions map, as JSON or YAML")
    group.add_argument(
        "--label", action="append", default=[], metavar="[ID=]COLUMN",
        help="the column of a question's labels; may be repeated (default: the question's id, or label)",
    )  # fmt: skip
    group.add_argument(
        "--state", action="extend", nargs="+", default=[], metavar="COLUMN",
        help="the columns that the model sees (default: all but the labels)",
    )  # fmt: skip
    group.add_argument("--first-level", type=int, metavar="N", help="a Score's lowest label (default: 0)")
    group.add_argument(
        "--limit", type=whole_number(1), metavar="N", help="use only the first N labelled rows"
    )
    group.add_argument(
        "--concurrency", type=whole_number(1, 512), default=8, metavar="N",
        help="rows at once (default: %(default)s)",
    )  # fmt: skip
    cache = parser.add_argument_group("cache").add_mutually_exclusive_group()
    cache.add_argument(
        "--cache-dir", type=Path, metavar="FOLDER", help="default: systemone-gateway under XDG_CACHE_HOME"
    )
    cache.add_argument("--no-cache", action="store_true", help="neither use nor keep earlier reads")
    add_input_flags(parser)


def read_labelled(args: argparse.Namespace) -> Labelled:
    questions = read_questions(args.questions) if args.questions else None
    with open_rows(args.file, read_options(args)) as rows:
        labelled = read_examples(
            rows, Columns(questions, args.label, args.state, args.first_level), args.limit
        )
    for note in labelled.notes:
        say(f"{labelled.name}: {note}")
    return labelled


@contextmanager
def cache_of(args: argparse.Namespace) -> Iterator[Store | None]:
    if args.no_cache:
        yield None
    else:
        with open_store(args.cache_dir or default_folder(), say) as store:
            yield store


def check_output(path: Path, inputs: Sequence[str | None]) -> None:
    """Before the run, so that its result has somewhere to go."""
    if path.is_dir():
        raise FileError(str(path), "it is a folder. Name a file.")
    if path.exists() and any(name and os.path.exists(name) and path.samefile(name) for name in inputs):
        raise FileError(str(path), "it is an input of this run. Name another file.")
    if not os.access(path if path.exists() else path.parent, os.W_OK) or not path.parent.is_dir():
        raise FileError(str(path), "it can't be written. Check that its folder exists and is writable.")


def write_output(path: Path, text: str) -> None:
    """Whole or not at all, as a server may be about to load it."""
    data = text.encode(errors="backslashreplace")
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
            return
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(str(path), f"it can't be written: {error.strerror}.") from None


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show(lines: Sequence[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(map(printable, lines)).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def whole_number(least: int, most: float = math.inf) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            limits = f"{least} or more" if most == math.inf else f"from {least} to {most}"
            raise argparse.ArgumentTypeError(f"must be a whole number, {limits}")
        return int(text)

    return parse


def share(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"must be a number from {least:g} to {most:g}")
        return value

    return parse
