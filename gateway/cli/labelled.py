"""What the commands that read labelled rows share: their flags, the file and the cache."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, get_args

from gateway.cli.flags import source_from
from gateway.cli.input_flags import add_input_flags, read_options
from gateway.cli.number_types import whole_number
from gateway.cli.recorded import add_records_flags, joined, read_recorded
from gateway.config.settings import flag_of
from gateway.core.errors import ConfigurationError
from gateway.data import FileError, open_rows, read_questions
from gateway.data.limits import LABELLED, Limits
from gateway.dialects.shared.references import is_reference
from gateway.jobs.evaluation.examples import NO_LABEL, Columns, Defaults, Labelled, read_examples
from gateway.jobs.evaluation.tag_cells import EmptyTags
from gateway.jobs.media_columns import MediaColumns
from gateway.models.read_cache.store import Store, default_folder, open_store
from gateway.progress import printable, say


def add_labelled_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="JSON Lines of state, questions and labels; or a table (CSV, xlsx, Parquet), with --state and --label",
    )
    group = parser.add_argument_group("rows")
    add_records_flags(group)
    group.add_argument("--questions", metavar="FILE", help="the questions map, as JSON or YAML")
    group.add_argument(
        "--label", action="append", default=[], metavar="[ID=]COLUMN",
        help="the column of a question's labels; may be repeated (default: the question's id, or label)",
    )  # fmt: skip
    group.add_argument(
        "--tags", action="append", default=[], metavar="COLUMN",
        help="as --label, for a column with any number of tags in a row: a list, or names joined by ; , | or #",
    )  # fmt: skip
    group.add_argument(
        "--empty-tags",
        choices=get_args(EmptyTags),
        help="what an empty cell of tags means (default: none, if they are few)",
    )
    group.add_argument(
        "--out-of-scope", action="append", default=[], metavar="LABEL",
        help="a label that says no option applies, so that a person should look; may be repeated",
    )  # fmt: skip
    group.add_argument(
        "--state", action="extend", nargs="+", default=[], metavar="COLUMN",
        help="the columns that the model sees (default: all but the labels)",
    )  # fmt: skip
    group.add_argument("--first-level", type=int, metavar="N", help="a Score's lowest label (default: 0)")
    group.add_argument(
        "--limit",
        type=whole_number(1),
        metavar="N",
        help="use only the first N labelled rows, and the newest N records",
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


def add_report_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", type=Path, metavar="OUT.html", help="write a page of what to automate, and the mistakes"
    )


def inputs_of(args: argparse.Namespace) -> list[str | None]:
    """The files that no output may replace."""
    records = [args.records_from + part for part in ("", "-wal", "-shm")] if args.records_from else []
    return [args.file, args.questions, args.config, *(args.profile or ()), *records]


def read_labelled(
    args: argparse.Namespace,
    otherwise: Defaults | None = None,
    media: MediaColumns | None = None,
    **reading: Any,
) -> Labelled:
    """`reading` are fields of Columns."""
    _check_sources(args)
    named = [*args.label, *args.tags]
    columns = Columns(None, named, args.state, args.first_level, empty_tags=args.empty_tags, **reading)
    if media and args.file is None:
        raise ConfigurationError("Records keep no images or recordings. Name a FILE that has them.")
    of_file = replace(columns, media=media.beside(args.file)) if media else columns
    sources = [] if args.file is None else [_read_file(args, of_file, otherwise)]
    if args.records_from is not None:
        sources.append(recorded := read_recorded(args, columns))
        if not recorded.examples:
            absent = f"there is no {'' if columns.keeps_all else 'labelled '}record to use"
            recorded.notes.insert(0, f"{absent}{' in that period' if args.since else ''}.")
            if args.file is None:
                raise FileError(recorded.name, " ".join(recorded.notes))
    for source in sources:
        labels = (label for example in source.examples for label in example.labels.values())
        if taught := sum(label.by_teacher for label in labels if label.option != NO_LABEL):
            source.notes.append(f"Labels that a teacher model gave, and not a person: {taught:,}.")
        source.notes = [f"{source.name}: {note}" for note in source.notes]
        for note in source.notes:
            say(note)
    return replace(reduce(joined, sources), private=any(source.private for source in sources))


def _check_sources(args: argparse.Namespace) -> None:
    if args.file is None and args.records_from is None:
        raise ConfigurationError("Name a FILE of labelled rows, or the records with --records.")
    if args.records_from == "":
        raise ConfigurationError("--records is empty. Give a SQLite file or a postgresql:// URL.")
    if args.since and args.records_from is None:
        raise ConfigurationError("--since chooses among records, so it needs --records.")
    for name in ("questions", "label", "tags", "empty_tags", "out_of_scope", "state", "first_level", "sheet"):
        if args.file is None and getattr(args, name) not in (None, []):
            raise ConfigurationError(
                f"{flag_of(name)} describes a FILE. Records have their own states, questions and labels."
            )


def _read_file(args: argparse.Namespace, columns: Columns, otherwise: Defaults | None) -> Labelled:
    questions, state = read_questions(args.questions) if args.questions else None, args.state
    takes_few = args.limit is not None and args.limit <= (LABELLED.rows or 0)
    with open_rows(args.file, read_options(args), limits=Limits() if takes_few else LABELLED) as rows:
        if otherwise and (questions is None or any(map(is_reference, questions.values()))):
            questions, state = otherwise(rows, questions)
        return read_examples(
            rows,
            replace(columns, questions=questions, state=state, out_of_scope=args.out_of_scope),
            args.limit,
        )


@contextmanager
def cache_of(args: argparse.Namespace) -> Iterator[Store | None]:
    models = [] if args.url else source_from(args, serving=False).load().models.values()
    # Heads make no reads.
    if args.no_cache or {model.backend for model in models} == {"none"}:
        yield None
    else:
        with open_store(args.cache_dir or default_folder(), say) as store:
            yield store


def warn(labelled: Labelled, message: str) -> None:
    """Now, and in the report."""
    labelled.notes.append(message)
    say(message)


def show(lines: Sequence[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(map(printable, lines)).encode(encoding, "backslashreplace").decode(encoding), flush=True)
