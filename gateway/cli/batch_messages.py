"""What `batch` says at the start and the end, on one machine or on a cluster."""

from collections.abc import Mapping, Sequence

from gateway.data.row import listed
from gateway.progress import say

ALL_ASKED = "Every row has been asked already."

_CAUSES = {
    "input": "could not be read",
    "media": "named a file that could not be sent",
    "refused": "refused by the server",
    "server": "failed at the server, through no fault of the row",
}


def introduce(name: str, rows: int, columns: Sequence[str], notes: Sequence[str]) -> None:
    named = f" with the columns {listed(columns)}" if columns else ""
    say(" ".join([f"{name}: {_rows(rows)}{named}.", *notes]))


def summarise(out: str, rows: int, failures: Mapping[str, int]) -> int:
    """Returns the exit status."""
    failed = sum(failures.values())
    say(f"{out}: {_rows(rows)}, {rows - failed:,} labelled, {failed:,} failed.")
    for kind, cause in _CAUSES.items():
        if kind in failures:
            say(f"  {failures[kind]:,} {cause} (error kind: {kind})")
    if failures.keys() - {"input"}:
        say("Add --retry-failed to ask again for the failed rows only.")
    return 1 if failed else 0


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
