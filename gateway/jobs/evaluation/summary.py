"""The figures of a run, as `--json` prints them."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import Any

from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.advice import broken_bounds
from gateway.jobs.evaluation.asking import Failed, Reply, Result
from gateway.jobs.evaluation.automation import about_out_of_scope, automated, automation_of
from gateway.jobs.evaluation.breakdown import accuracy_of, by_bound, by_option, by_stage
from gateway.jobs.evaluation.examples import Example, Labelled
from gateway.jobs.evaluation.groups import Group, Observation

FORMAT = "systemone-gateway/evaluation"
FORMAT_VERSION = 1


def summarise(
    labelled: Labelled,
    results: Sequence[Result],
    groups: Sequence[Group],
    max_error: float | None,
    **run: Any,
) -> Json:
    answered = [result for result in results if isinstance(result, Reply)]
    questions = [summarise_group(group, max_error) for group in groups]
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "file": labelled.name,
        "model": models_of(results),
        **run,
        "rows": len(results),
        "cached_rows": sum(result.seconds is None for result in answered),
        "notes": [
            *labelled.notes,
            *(note for group in groups for note in about_out_of_scope(group)),
            *(note for question in questions for note in broken_bounds(question)),
        ],
        "failures": failures_of(labelled, results),
        "questions": questions,
        "against": None,
        "gate": None,
    }


def models_of(results: Sequence[Result]) -> str:
    return ", ".join(dict.fromkeys(result.model for result in results if isinstance(result, Reply)))


def failures_of(labelled: Labelled, results: Sequence[Result]) -> list[Json]:
    return [
        {**origin_of(example), "message": result.message}
        for example, result in zip(labelled.examples, results, strict=True)
        if isinstance(result, Failed)
    ]


def origin_of(example: Example) -> Json:
    return {"line": example.line or None, "record": example.record}


def summarise_group(group: Group, max_error: float | None) -> Json:
    """Every key is always there, and null where it doesn't apply."""
    seen = group.observations
    predictions = [one.prediction for one in seen]
    answers = [one for _, one in group.outcomes if isinstance(one, Observation)]
    replies = [one.reply for one in answers if one.reply]
    tokens = [reply.tokens for reply in replies if reply.tokens is not None]
    random = [one for one in seen if one.label.random]
    figures: dict[str, Callable[[Sequence[metrics.Prediction]], Any]] = {
        "accuracy": metrics.accuracy,
        "accuracy_interval": lambda _: metrics.wilson_interval(_right(seen), len(seen)),
        "macro_f1": lambda _: metrics.macro_f1(group.answered(one)[:2] for one in seen),
        "micro_f1": lambda _: metrics.micro_f1(predictions) if group.kind == "tags" else None,
        "log_loss": metrics.log_loss,
        # A noul's is by convention that of its one probability.
        "brier": lambda _: metrics.brier_score(predictions) / (2 if group.kind == "noul" else 1),
        "calibration_error": metrics.calibration_error,
        "mean_error": lambda _: metrics.mean_level_error(predictions) if group.kind == "score" else None,
    }
    return {
        "id": group.id,
        "type": group.kind,
        "instructions": next(iter(group.wordings.values())).instructions
        if len(group.wordings) == 1
        else None,
        "wordings": len(group.wordings),
        "rows": len(seen),
        "failed": sum(isinstance(one.result, Failed) for one in group.labelled),
        "skipped": sum(one.result is None for one in group.labelled),
        "unlabelled": len(group.outcomes) - len(group.labelled),
        "random": accuracy_of(_right(random), len(random)),
        **{name: figure(predictions) if seen else None for name, figure in figures.items()},
        "automated": automated(seen, group.out_of_scope),
        "bound": group.bound,
        "option_bounds": by_bound(group),
        "automation": automation_of(group, max_error),
        "stages": by_stage(group),
        "options": by_option(group),
        "latency_ms": _latency(replies),
        "input_tokens": fmean(tokens) if tokens else None,
        "comparison": None,
    }


def _right(seen: Sequence[Observation]) -> int:
    return sum(one.prediction.right for one in seen)


def _latency(replies: Sequence[Reply]) -> Json | None:
    times = sorted(reply.seconds * 1000 for reply in replies if reply.seconds is not None)
    if not times:
        return None
    return {"rows": len(times), "median": median(times), "p95": times[math.ceil(0.95 * len(times)) - 1]}
