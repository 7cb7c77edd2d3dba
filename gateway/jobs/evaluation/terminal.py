"""A summary as `eval` prints it."""

import textwrap
from collections.abc import Sequence

from gateway.core.errors import shorten
from gateway.data.row import listed
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation import figures
from gateway.jobs.evaluation.advice import Advice, on_automation, on_comparison
from gateway.jobs.evaluation.breakdown import automation_by_option, weak_options
from gateway.jobs.evaluation.examples import place_of
from gateway.jobs.evaluation.figures import Figure, count
from gateway.jobs.evaluation.option_figures import option_table

_LISTED = 5
_WIDTH = 108


def as_lines(summary: Json) -> list[str]:
    lines = figures.about_run(summary)
    for heading, failures in figures.about_failures(summary):
        lines += [heading, *_first([f"{_place(one)}: {one['message']}" for one in failures])]
    for question in summary["questions"]:
        lines += ["", f"{shorten(question['id'])}: {figures.about_question(question)}"]
        lines += [f"  {line}".rstrip() for line in _question(question, summary)]
    if summary["gate"]:
        lines += ["", *map(figures.about_check, summary["gate"]["checks"])]
    return lines


def _question(question: Json, summary: Json) -> list[str]:
    lines = [shorten(question["instructions"], 100)] if question["instructions"] else []
    lines += _aligned([*figures.figures_of(question), *figures.costs_of(question, summary["concurrency"])])
    lines += [
        f"answered by {shorten(figures.stage_name(stage), 40)}: {figures.percent(stage['share'])} of the rows, "
        f"accuracy {stage['accuracy']:.3f} on {count(stage['rows'], 'row')}"
        for stage in question["stages"]
    ]
    if question["rows"]:
        lines += ["", *_wrapped(figures.about_sampling(question)), *_advice(on_automation(question))]
        lines += [*_wrapped(_about_options(question)), "", *option_table(*automation_by_option(question))]
    if comparison := question["comparison"]:
        lines += ["", *_advice(on_comparison(question, summary["against"]["name"]))]
        lines += _aligned(figures.differences_of(comparison))
        if changed := comparison["changed"]:
            lines += [f"{count(len(changed), 'answer')} changed:", *_first(list(map(_change, changed)))]
    return lines


def _about_options(question: Json) -> list[str]:
    kinds = {
        "that need better examples": weak_options(question),
        "with no row here": [option for option in question["options"] if not option["rows"]],
    }
    return [
        f"Options {kind}: {listed([option['name'] for option in found], _LISTED)}."
        for kind, found in kinds.items()
        if found
    ]


def _change(change: Json) -> str:
    label = "" if change["label"] is None else f"; the label is {shorten(change['label'], 60)}"
    ours, theirs = (shorten(change[side]["answer"], 60) for side in ("this", "other"))
    return f"{_place(change)}: {ours}, where the other says {theirs}{label}"


def _place(entry: Json) -> str:
    return place_of(entry["line"], entry["record"])


def _advice(advice: Advice) -> list[str]:
    return _wrapped([advice.headline, *advice.reasons])


def _wrapped(paragraphs: Sequence[str]) -> list[str]:
    return [line for text in paragraphs for line in textwrap.wrap(text, _WIDTH, break_on_hyphens=False)]


def _aligned(found: Sequence[Figure]) -> list[str]:
    return [f"{name:19} {value:>8}  {remark}" for name, value, remark in found]


def _first(lines: Sequence[str]) -> list[str]:
    rest = [f"and {len(lines) - _LISTED:,} more, which --json lists"] if len(lines) > _LISTED else []
    return [f"  {line}" for line in [*lines[:_LISTED], *rest]]
