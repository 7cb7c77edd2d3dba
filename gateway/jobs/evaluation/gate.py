"""Whether a run meets `--fail-under`. A row that failed counts against it."""

from collections.abc import Mapping, Sequence

from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.groups import Group, Observation

FIGURES = ("accuracy", "automated", "agreement")


def check_gate(summary: Json, groups: Sequence[Group], least: Mapping[str, float]) -> Json:
    checks = []
    for question, group in zip(summary["questions"], groups, strict=True):
        for figure, minimum in least.items():
            if figure == "accuracy" and not group.labelled:
                continue
            hits, rows = _counts(figure, question, group)
            value = hits / rows if rows else None
            checks.append(
                {
                    "question": group.id,
                    "figure": figure,
                    "least": minimum,
                    "rows": rows,
                    "hits": hits,
                    "value": value,
                    "passed": value is not None and value >= minimum,
                }
            )
    return {"passed": all(check["passed"] for check in checks), "checks": checks}


def _counts(figure: str, question: Json, group: Group) -> tuple[int, int]:
    if figure == "agreement":
        found = question["comparison"]
        return found["agreed"], found["rows"] + found["unpaired"]
    if figure == "accuracy":
        return sum(one.prediction.right for one in group.observations), question["rows"] + question["failed"]
    asked = [result for _, result in group.outcomes if result is not None]
    return sum(isinstance(one, Observation) and one.review is False for one in asked), len(asked)
