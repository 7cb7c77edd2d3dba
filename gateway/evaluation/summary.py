"""The figures of a run, as `--json` prints them."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import Any

from gateway.evaluation import metrics
from gateway.evaluation.examples import Labelled
from gateway.evaluation.groups import Group, Observation
from gateway.evaluation.runner import Answered, Failed, Result

FORMAT = "systemone-gateway/evaluation"
FORMAT_VERSION = 1

Json = dict[str, Any]


def summarise(labelled: Labelled, results: Sequence[Result], groups: Sequence[Group], **run: Any) -> Json:
    answered = [result for result in results if isinstance(result, Answered)]
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "file": labelled.name,
        "model": ", ".join(dict.fromkeys(result.model for result in answered)),
        **run,
        "rows": len(results),
        "cached_rows": sum(result.seconds is None for result in answered),
        "failures": [
            {"line": example.line, "message": result.message}
            for example, result in zip(labelled.examples, results, strict=True)
            if isinstance(result, Failed)
        ],
        "questions": [summarise_group(group) for group in groups],
    }


def summarise_group(group: Group) -> Json:
    """Every key is always there, and null where it doesn't apply."""
    seen = group.observations
    predictions = [one.prediction for one in seen]
    tokens = [one.reply.tokens for one in seen if one.reply.tokens is not None]
    figures: dict[str, Callable[[Sequence[metrics.Prediction]], Any]] = {
        "accuracy": metrics.accuracy,
        "accuracy_interval": lambda _: metrics.wilson_interval(_right(seen), len(seen)),
        "macro_f1": lambda _: metrics.macro_f1(one.names for one in seen),
        "log_loss": metrics.log_loss,
        # A noul's is by convention that of its one probability.
        "brier": lambda _: metrics.brier_score(predictions) / (2 if group.kind == "noul" else 1),
        "calibration_error": metrics.calibration_error,
        "mean_error": lambda _: metrics.mean_level_error(predictions) if group.kind == "score" else None,
    }
    return {
        "id": group.id,
        "type": group.kind,
        "instructions": next(iter(group.wordings.values())) if len(group.wordings) == 1 else None,
        "wordings": len(group.wordings),
        "rows": len(seen),
        "failed": group.failed,
        "skipped": group.skipped,
        **{name: figure(predictions) if seen else None for name, figure in figures.items()},
        "automated": _automated(seen),
        "latency_ms": _latency(seen),
        "input_tokens": fmean(tokens) if tokens else None,
    }


def _right(seen: Sequence[Observation]) -> int:
    return sum(one.prediction.right for one in seen)


def _automated(seen: Sequence[Observation]) -> Json | None:
    if all(one.review is None for one in seen):
        return None
    accepted = [one for one in seen if one.review is False]
    rows, wrong = len(accepted), len(accepted) - _right(accepted)
    return {
        "rows": rows,
        "share": rows / len(seen),
        "error": wrong / rows if rows else None,
        "error_interval": metrics.wilson_interval(wrong, rows) if rows else None,
    }


def _latency(seen: Sequence[Observation]) -> Json | None:
    times = sorted(one.reply.seconds * 1000 for one in seen if one.reply.seconds is not None)
    if not times:
        return None
    return {"rows": len(times), "median": median(times), "p95": times[math.ceil(0.95 * len(times)) - 1]}
