"""--records, for the commands that read labelled rows."""

import argparse
from dataclasses import replace
from datetime import datetime

from gateway.extras import needing_extra
from gateway.jobs.evaluation.examples import Columns, Labelled
from gateway.jobs.evaluation.recorded import labelled_of
from gateway.records.times import parse_since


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
    return labelled_of(found, columns)


def joined(file: Labelled, recorded: Labelled) -> Labelled:
    """A record that the file holds too counts once, with the labels that it has now."""
    ids = {example.record for example in recorded.examples}
    own = [example for example in file.examples if example.record not in ids]
    notes = [*file.notes, *recorded.notes]
    if recorded.reservation:
        # As in the file that `label` is given, they teach, and only its reserved rows certify.
        own = [
            replace(one, labels={name: replace(label, random=False) for name, label in one.labels.items()})
            for one in own
        ]
    return replace(
        file,
        name=f"{file.name} and {recorded.name}",
        examples=own + recorded.examples,
        notes=notes,
        renamed=recorded.renamed,
        reservation=recorded.reservation,
    )


def moment(text: str) -> datetime:
    try:
        return parse_since(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
