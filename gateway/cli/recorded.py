"""--records, for the commands that read labelled rows."""

import argparse
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from gateway.extras import needing_extra
from gateway.jobs.evaluation.examples import NO_LABEL, Columns, Example, Label, Labelled
from gateway.records.times import parse_since

if TYPE_CHECKING:
    from gateway.records.reader import RecordedRow


def add_records_flags(group: argparse._ArgumentGroup) -> None:
    # Not under the setting's name, which would have the command's own gateway keep records.
    group.add_argument(
        "--records", dest="records_from", metavar="FILE|URL",
        help="use the rows that serve --records kept, alone or with FILE",
    )  # fmt: skip
    group.add_argument(
        "--since",
        type=moment,
        metavar="WHEN",
        help="only the records from a date, a time, or an age such as 7d",
    )


def read_recorded(args: argparse.Namespace, columns: Columns) -> Labelled:
    with needing_extra("records", "--records"):
        from gateway.records.reader import read_records

    found = read_records(
        args.records_from, labelled_only=not columns.keeps_all, since=args.since, limit=args.limit
    )
    examples = (_example(row, columns) for row in found.rows)
    return Labelled(
        found.name, [example for example in examples if example.labels], found.notes, renamed=found.renamed
    )


def joined(file: Labelled, recorded: Labelled) -> Labelled:
    """A record that the file holds too counts once, with the labels that it has now."""
    ids = {example.record for example in recorded.examples}
    own = [example for example in file.examples if example.record not in ids]
    notes = [*file.notes, *recorded.notes]
    return replace(
        file,
        name=f"{file.name} and {recorded.name}",
        examples=own + recorded.examples,
        notes=notes,
        renamed=recorded.renamed,
    )


def moment(text: str) -> datetime:
    try:
        return parse_since(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _example(row: "RecordedRow", columns: Columns) -> Example:
    labels = {}
    for name, answer in row.answers.items():
        label = Label(answer.question, answer.key, NO_LABEL, profile_id=name if answer.is_fitted else None)
        if not columns.unlabelled and (given := row.labels.get(name)):
            labels[name] = replace(
                label,
                option=given.option,
                new_options=given.new_options,
                random=given.random,
                by_teacher=given.by_teacher,
            )
        elif columns.keeps_all:
            labels[name] = label
    return Example(0, row.request, labels, row.id)
