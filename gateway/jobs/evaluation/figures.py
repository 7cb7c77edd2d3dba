"""A summary's figures in words, for the terminal and the report alike."""

from collections.abc import Sequence
from typing import NamedTuple

from gateway.core.errors import shorten
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.metrics import round_down

_LOWER_IS_BETTER = {
    "log_loss": ("log loss", "0 is best; sure mistakes cost most"),
    "brier": ("Brier score", "0 is best; squared error of the probabilities"),
    "calibration_error": ("calibration error", "0 is best; gap between stated and real accuracy"),
}


class Figure(NamedTuple):
    name: str
    value: str
    remark: str


def about_run(summary: Json) -> list[str]:
    lines = [f"{summary['file']}: {count(summary['rows'], 'row')}, answered by {shorten(summary['model'])}."]
    if against := summary["against"]:
        lines.append(f"Compared with {shorten(against['name'])}, answered by {shorten(against['model'])}.")
    if summary["fields"]:
        lines.append(
            "Asked with " + ", ".join(f"{name} {value}" for name, value in summary["fields"].items())
        )
    if summary["cached_rows"]:
        lines.append(f"{count(summary['cached_rows'], 'row')} came from the cache, wholly or in part.")
    return lines


def about_failures(summary: Json) -> list[tuple[str, list[Json]]]:
    """A heading and the failures, for each model that had any."""
    sides = [("", summary["failures"])]
    if against := summary["against"]:
        sides.append((f" on {shorten(against['name'])}", against["failures"]))
    return [
        (f"{count(len(failures), 'row')} failed{where}, and the figures leave out what failed:", failures)
        for where, failures in sides
        if failures
    ]


def about_question(question: Json) -> str:
    parts = [question["type"], count(question["rows"], "row")]
    parts += [f"{question[name]:,} {name}" for name in ("failed", "skipped", "unlabelled") if question[name]]
    if question["wordings"] > 1:
        parts.append(f"{question['wordings']:,} different questions pooled")
    return ", ".join(parts)


def about_sampling(question: Json) -> list[str]:
    random = question["random"]
    if not (others := question["rows"] - random["rows"]):
        return []
    warning = (
        f"Not drawn at random: {others:,} of the {count(question['rows'], 'labelled row')}. "
        "Figures that rest on flagged answers or complaints don't describe your traffic."
    )
    if random["rows"]:
        warning += (
            f" On the {random['rows']:,} drawn at random, accuracy is {random['accuracy']:.3f} "
            f"({_interval(random['accuracy_interval'])})."
        )
    return [warning]


def about_check(check: Json) -> str:
    start = f"{'Passed' if check['passed'] else 'Failed'}: {check['figure']} of {shorten(check['question'])}"
    if check["value"] is None:
        return f"{start} was measured on no row."
    # Rounded down, or a near miss would show as the limit itself.
    return (
        f"{start} is {round_down(check['value'], 4):.4f}, and must be {check['least']:g} or more "
        f"({check['hits']:,} of {count(check['rows'], 'row')}, counting any that failed)."
    )


def figures_of(question: Json) -> list[Figure]:
    if not question["rows"]:
        return []
    options = question["options"]
    occurring = sum(bool(option["rows"] or option["answered"]) for option in options)
    covered = "all" if occurring == len(options) else f"only {occurring:,} of the"
    found = [
        Figure("accuracy", f"{question['accuracy']:.3f}", _interval(question["accuracy_interval"])),
        Figure("macro F1", f"{question['macro_f1']:.3f}", f"over {covered} {count(len(options), 'option')}"),
    ]
    if question["micro_f1"] is not None:
        found.append(
            Figure("micro F1", f"{question['micro_f1']:.3f}", "over every tag; accuracy is of whole sets")
        )
    found += [
        Figure(name, f"{question[key]:.3f}", remark) for key, (name, remark) in _LOWER_IS_BETTER.items()
    ]
    if question["mean_error"] is not None:
        found.append(Figure("mean error", f"{question['mean_error']:.3f}", "levels"))
    if automated := question["automated"]:
        remark = f"{count(automated['rows'], 'row')} with no review"
        found.append(Figure("automated", f"{automated['share']:.3f}", remark))
        if automated["rows"]:
            remark = _interval(automated["error_interval"])
            found.append(Figure("error if automated", f"{automated['error']:.3f}", remark))
    if question["bound"]:
        found.append(Figure("the profile's bound", f"{question['bound']:.3f}", "on that error"))
    for bound in question["option_bounds"]:
        measured = f"; {_interval(bound['interval'])}" if bound["rows"] else ""
        remark = f"of {shorten(bound['option'], 40)}, certified for {bound['least']:g}{measured}"
        found.append(Figure(bound["measure"], f"{bound['value']:.3f}" if bound["rows"] else "-", remark))
    return found


def costs_of(question: Json, concurrency: int) -> list[Figure]:
    found = []
    if latency := question["latency_ms"]:
        remark = f"median; p95 {latency['p95']:,.0f} ms; {count(latency['rows'], 'request')}"
        found.append(
            Figure("latency", f"{latency['median']:,.0f} ms", f"{remark}, up to {concurrency} at once")
        )
    elif question["rows"]:
        found.append(Figure("latency", "-", "cached rows aren't timed; --no-cache times all"))
    if question["input_tokens"] is not None:
        found.append(Figure("input tokens", f"{question['input_tokens']:,.0f}", "mean for a request"))
    return found


def differences_of(comparison: Json) -> list[Figure]:
    if not comparison["rows"]:
        return []
    found = [
        Figure("agreement", f"{comparison['agreement']:.3f}", _interval(comparison["agreement_interval"]))
    ]
    for name in ("accuracy", "automated"):
        if paired := comparison[name]:
            interval = _interval(paired["difference_interval"], "+")
            remark = f"{paired['this']:.3f} against {paired['other']:.3f}; {interval}"
            found.append(Figure(f"{name} gain", f"{paired['difference']:+.3f}", remark))
    if (other := comparison["if_automated"]["other"]) and other["rows"]:
        remark = f"if automated; {_interval(other['error_interval'])}"
        found.append(Figure("the other's error", f"{other['error']:.3f}", remark))
    return found


def stage_name(stage: Json) -> str:
    return str(stage["name"] or "(unnamed)")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Only none and all show as 0% and 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return next(
        (text for places in range(1, 9) if 0 < float((text := f"{share:.{places}%}")[:-1]) < 100),
        f"{share:.0%}",
    )


def percent_range(bounds: Sequence[float]) -> str:
    return f"{percent(bounds[0])} to {percent(bounds[1])}"


def budget(max_error: float) -> str:
    return f"{max_error * 100:g}%"


def probability(value: float) -> str:
    """Rounded down, so that it never seems to reach a threshold, and to the first digit after its nines."""
    places = next((places for places in range(3, 13) if value < 1 - 10**-places), None)
    return f"{round_down(value, places):.{places}f}" if places else "1"


def _interval(bounds: Sequence[float], sign: str = "") -> str:
    return f"95% interval {bounds[0]:{sign}.3f} to {bounds[1]:{sign}.3f}"
