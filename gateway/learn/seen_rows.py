"""Tells when a profile is measured on the rows that it was fitted to, which flatters it."""

from collections import defaultdict

from gateway.core.errors import shorten
from gateway.jobs.evaluation.examples import NO_LABEL, Labelled
from gateway.learn.dataset import Case, row_id
from gateway.policy.row_sketch import RowSketch
from gateway.policy.store import ProfileStore

# The estimate is too rough for a smaller share, or for rows that are far fewer than the profile's.
_LEAST_SHARE, _MOST_TIMES_FEWER = 0.3, 20


def about_seen_rows(labelled: Labelled, profiles: ProfileStore) -> list[str]:
    rows: defaultdict[str, list[bytes]] = defaultdict(list)
    for example in labelled.examples:
        for label in example.labels.values():
            if label.option != NO_LABEL and (fitted := profiles.fitted.get(label.key)):
                case = Case.of(example, fitted.entry.policy.shape, label.option, label.random)
                rows[label.key].append(row_id(case, label.question))
    warnings = []
    for key, own in rows.items():
        entry = profiles.fitted[key].entry
        if not entry.rows or len(own) * _MOST_TIMES_FEWER < entry.rows.rows:
            continue
        if (share := RowSketch.of(own).share_in(entry.rows)) >= _LEAST_SHARE:
            warnings.append(
                f"The profile was fitted to about {round(share, 1):.0%} of these rows of {shorten(entry.id)!r}, "
                "so its figures here are better than they will be in service. Evaluate it on other rows."
            )
    return warnings
