"""A summary's figures in words, for the terminal and the report alike."""

from collections.abc import Sequence

from gateway.core.errors import shorten
from gateway.evaluation.summary import Json

_PLAIN = {
    "macro_f1": "macro F1",
    "log_loss": "log loss",
    "brier": "Brier score",
    "calibration_error": "calibration error",
}
_FAILURES_SHOWN = 5


def about_run(summary: Json) -> list[str]:
    lines = [f"{summary['file']}: {count(summary['rows'], 'row')}, answered by {shorten(summary['model'])}."]
    if summary["fields"]:
        lines.append(
            "Asked with " + ", ".join(f"{name} {value}" for name, value in summary["fields"].items())
        )
    if summary["cached_rows"]:
        lines.append(f"{count(summary['cached_rows'], 'row')} came from the cache, wholly or in part.")
    if failures := summary["failures"]:
        lines.append(f"{count(len(failures), 'row')} failed, and the figures leave out what failed:")
        lines += [f"  line {failure['line']}: {failure['message']}" for failure in failures[:_FAILURES_SHOWN]]
    return lines


def about_question(question: Json) -> str:
    parts = [question["type"], count(question["rows"], "row")]
    parts += [f"{question[name]:,} {name}" for name in ("failed", "skipped") if question[name]]
    if question["wordings"] > 1:
        parts.append(f"{question['wordings']:,} different questions pooled")
    return ", ".join(parts)


def figures_of(question: Json, concurrency: int) -> list[tuple[str, str, str]]:
    """Each is a name, a value and a remark."""
    if not question["rows"]:
        return []
    found = [("accuracy", f"{question['accuracy']:.3f}", _interval(question["accuracy_interval"]))]
    found += [(name, f"{question[key]:.3f}", "") for key, name in _PLAIN.items()]
    if question["mean_error"] is not None:
        found.append(("mean error", f"{question['mean_error']:.3f}", "levels"))
    if automated := question["automated"]:
        found.append(
            ("automated", f"{automated['share']:.3f}", f"{count(automated['rows'], 'row')} with no review")
        )
        if automated["rows"]:
            found.append(
                ("error if automated", f"{automated['error']:.3f}", _interval(automated["error_interval"]))
            )
    if latency := question["latency_ms"]:
        remark = f"median; p95 {latency['p95']:,.0f} ms; {count(latency['rows'], 'request')}"
        found.append(("latency", f"{latency['median']:,.0f} ms", f"{remark}, up to {concurrency} at once"))
    else:
        found.append(("latency", "-", "cached rows aren't timed; --no-cache times all"))
    if question["input_tokens"] is not None:
        found.append(("input tokens", f"{question['input_tokens']:,.0f}", "mean for a request"))
    return found


def as_lines(summary: Json) -> list[str]:
    lines = about_run(summary)
    for question in summary["questions"]:
        lines += ["", f"{shorten(question['id'])}: {about_question(question)}"]
        if question["instructions"]:
            lines.append(f"  {shorten(question['instructions'], 100)}")
        figures = figures_of(question, summary["concurrency"])
        lines += [f"  {name:18} {value:>9}  {remark}".rstrip() for name, value, remark in figures]
    return lines


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _interval(bounds: Sequence[float]) -> str:
    return f"95% interval {bounds[0]:.3f} to {bounds[1]:.3f}"
