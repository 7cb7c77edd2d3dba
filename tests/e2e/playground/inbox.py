"""A `label` process on examples/inbox.csv, and someone who knows its true labels."""

import contextlib
import csv

from tests.support import ROOT
from tests.support.labelling import Reviewer, label_process
from tests.support.serving import wait_until

TEAMS = ["account", "billing", "returns", "shipping", "technical"]

with (ROOT / "examples/tickets.csv").open(encoding="utf-8") as _file:
    TRUTH = {row["text"]: row["label"] for row in csv.DictReader(_file)}


@contextlib.contextmanager
def labelling(folder, table=ROOT / "examples/inbox.csv", options=TEAMS):
    """The client also has `profile`, the path that a finish writes."""
    profile = folder / "profile.json"
    flags = ["--state", "text", "--options", *options, "--max-error", 0.15, "--backend", "none"]
    with label_process(table, *flags, "--records", folder / "labels.db", "--out", profile) as client:
        client.profile = profile
        yield client


def label_in_bulk(client, count, step=50):
    """It waits for the estimates after each step, so that the plot has a line."""
    reviewer = Reviewer(client, lambda item: {item["questions"][0]["id"]: TRUTH[item["state"]]})

    def has_caught_up():
        progress = reviewer.progress()
        return any(point["labels"] > progress["labels"] - 10 for point in progress["questions"][0]["points"])

    reviewer.label(60)
    for _ in range((count - 60) // step):
        wait_until(has_caught_up)
        reviewer.label(step)
    wait_until(has_caught_up)
    return reviewer
