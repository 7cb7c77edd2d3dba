"""Everything that decides what an output holds. A run resumes only the job that it started."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from gateway.offline.caller import encode
from gateway.offline.files import ReadOptions, RowFile

Job = dict[str, Any]

# These keys are in the resume state, and so is the way that each value is made.
_PARTS = {
    "input": "the input has changed",
    "reading": "the input is now read with other options",
    "questions": "the questions have changed",
    "state": "--state has changed",
    "output": "the output's format has changed",
    "model": "the model has changed",
    "identity": "the server's set-up has changed",
}


def describe(
    rows: RowFile, options: ReadOptions, questions: Mapping[str, Any], state: Sequence[str], output: str
) -> Job:
    """The parts that are known without a server."""
    given = {name: value for name, value in asdict(options).items() if value is not None}
    return {
        "input": rows.source.sha256(),
        "reading": {"rows": rows.count, "columns": _digest(rows.columns), **given},
        "questions": _digest(questions),
        "state": list(state),
        "output": output,
    }


def difference(before: Job, now: Job) -> str | None:
    """Compares the parts that `now` has."""
    for part, sentence in _PARTS.items():
        if part in now and before.get(part) != now[part]:
            return sentence + _detail(part, before.get(part), now[part])
    return None


def _detail(part: str, before: Any, now: Any) -> str:
    if part == "identity" and isinstance(before, dict) and isinstance(now, dict):
        return f" ({', '.join(key for key in before | now if before.get(key) != now.get(key))})"
    return f" from {before!r} to {now!r}" if part in ("model", "state", "output") else ""


def _digest(value: Any) -> str:
    return hashlib.sha256(encode(value)).hexdigest()
