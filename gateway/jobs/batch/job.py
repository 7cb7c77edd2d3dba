"""Everything that decides what an output holds. A run resumes only the job that it started."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from gateway.core.prompts import PROMPT_TEMPLATES
from gateway.data import ReadOptions
from gateway.jobs.identity_checks import change_of
from gateway.jobs.media_columns import MediaColumns
from gateway.strict_json import encode

Job = dict[str, Any]

# These keys are in the resume state, and so is the way that each value is made.
_PARTS = {
    "input": "the input has changed",
    "reading": "the input is now read with other options",
    "questions": "the questions have changed",
    "fields": "--overflow, --window-tokens or --explain has changed",
    "state": "--state has changed",
    "media": "--audio-column or --image-column has changed",
    "output": "the output's format has changed",
    "model": "the model has changed",
    "identity": "the server's set-up has changed",
}


def describe(
    sha256: str,
    count: int,
    columns: Sequence[str],
    options: ReadOptions,
    request: Mapping[str, Any],
    state: Sequence[str],
    media: MediaColumns,
    output: str,
) -> Job:
    """The parts that are known without a server. The first three are the input's."""
    given = {name: value for name, value in asdict(options).items() if value is not None}
    return {
        "input": sha256,
        "reading": {"rows": count, "columns": _digest(columns), **given},
        "questions": _digest(request["questions"]),
        "fields": {name: value for name, value in request.items() if name not in ("model", "questions")}
        or None,
        "state": list(state),
        "media": media.by_kind or None,
        "output": output,
    }


def difference(before: Job, now: Job) -> str | None:
    """Compares the parts that `now` has."""
    for part, sentence in _PARTS.items():
        old, new = before.get(part), now.get(part)
        if part not in now or old == new:
            continue
        if part != "identity":
            return f"{sentence} from {old!r} to {new!r}" if part in ("model", "state", "output") else sentence
        if change := change_of(old, new):
            return change
    return None


def begun_with(job: Job | None) -> dict[str, Any]:
    """As default settings, so that a run goes on with the prompts that it began with."""
    version = ((job or {}).get("identity") or {}).get("prompt_version")
    return {"prompt_version": version} if version in PROMPT_TEMPLATES else {}


def _digest(value: Any) -> str:
    return hashlib.sha256(encode(value)).hexdigest()
