"""The page: what to do first, and then each question's evidence."""

from collections.abc import Sequence
from importlib.resources import files
from itertools import groupby

from gateway.core.errors import shorten
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation import figures
from gateway.jobs.evaluation.advice import Advice, on_automation, on_comparison
from gateway.jobs.evaluation.breakdown import WEAK_BELOW, automation_by_option, weak_options
from gateway.jobs.evaluation.examples import place_of
from gateway.jobs.evaluation.figures import Figure, count
from gateway.jobs.evaluation.groups import Group
from gateway.jobs.evaluation.report import rows, tables
from gateway.jobs.evaluation.report.charts import reliability_diagram, risk_coverage_curve
from gateway.jobs.evaluation.report.markup import (
    folded,
    items,
    long_list,
    long_text,
    name,
    paragraphs,
    small,
    text,
)

_LISTED = 5
# With fewer rows, even an option that is right half of the time can be right on all.
_ROWS_TO_JUDGE = 5


def render_report(summary: Json, groups: Sequence[Group], others: Sequence[Group] = ()) -> str:
    """`others` are the answers of the model that it was compared with."""
    top = (
        paragraphs(figures.about_run(summary), "soft") + _gate(summary["gate"]) + _warnings(summary["notes"])
    )
    for heading, failures in figures.about_failures(summary):
        listed = [text(f"{place_of(one['line'], one['record'])}: {one['message']}") for one in failures]
        causes = folded("Which, and why", items(listed))
        top += f'<div class="warning"><p>{text(heading)}</p>{causes}</div>'
    verdicts, sections = [], []
    for index, (question, group) in enumerate(zip(summary["questions"], groups, strict=True)):
        start = _figures([*figures.figures_of(question), *figures.costs_of(question, summary["concurrency"])])
        advice = [on_automation(question)] if question["rows"] or not others else []
        if others:
            advice.insert(0, on_comparison(question, summary["against"]["name"]))
            start += _comparison(question["comparison"], group, others[index])
        verdicts.append(_verdict(question, advice))
        sections.append(_section(question, group, start))
    return _page("Evaluation", summary["file"], top, verdicts, sections)


def render_fit(file: str, about: str, notes: Sequence[str], fitted: Sequence[tuple[Json, Group]]) -> str:
    """Each question's summary has a `fit`: what was certified, and how `fit` describes it."""
    verdicts, sections = [], []
    for question, group in fitted:
        described = _as_printed(question["fit"]["description"])
        start = f"{_figures(figures.figures_of(question))}<h3>What the fit found</h3>{described}"
        verdicts.append(_verdict(question, [on_automation(question)]))
        sections.append(_section(question, group, start))
    return _page("Fit", file, paragraphs([about], "soft") + _warnings(notes), verdicts, sections)


def _as_printed(lines: Sequence[str]) -> str:
    """Sentences may wrap, but lines with aligned columns may not."""
    return "".join(
        "<pre>" + text("\n".join(run)) + "</pre>" if aligned else paragraphs(run)
        for aligned, run in groupby(lines, lambda line: "  " in line)
    )


def _page(title: str, file: str, top: str, verdicts: Sequence[str], sections: Sequence[str]) -> str:
    style, glossary = (
        files(__package__).joinpath(part).read_text(encoding="utf-8")
        for part in ("style.css", "glossary.html")
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} of {text(shorten(file))}</title>
<style>{style}</style>
</head>
<body>
<header><h1>{title}</h1>{top}</header>
<section class="verdicts"><h2>What to do</h2>{"".join(verdicts)}</section>
{"".join(sections)}
{glossary}
</body>
</html>
"""


def _gate(gate: Json | None) -> str:
    return "".join(
        paragraphs([figures.about_check(check)], "passed" if check["passed"] else "warning")
        for check in (gate["checks"] if gate else ())
    )


def _warnings(notes: Sequence[str]) -> str:
    return f'<div class="warning">{paragraphs(notes)}</div>' if notes else ""


def _verdict(question: Json, advice: Sequence[Advice]) -> str:
    asked = f" {small(name(shorten(question['instructions'])))}" if question["instructions"] else ""
    said = "".join(
        f'<div class="advice {"go" if one.favourable else ""}">'
        f"{paragraphs([one.headline], 'headline')}{paragraphs(one.reasons)}</div>"
        for one in advice
    )
    sampling = _warnings(figures.about_sampling(question))
    options = f'<div class="advice">{_about_options(question)}</div>' if question["rows"] else ""
    return f"<article><h3>{name(question['id'])}{asked}</h3>{sampling}{said}{options}</article>"


def _about_options(question: Json) -> str:
    options = question["options"]
    if weak := weak_options(question):
        verb = "needs" if len(weak) == 1 else "need"
        said = paragraphs([f"{count(len(weak), 'option')} {verb} better examples."], "headline")
        said += "<p>Check their labels, then add rows or descriptions that set them apart.</p>"
        said += long_list(list(map(_weak_option, weak)), _LISTED)
    else:
        said = paragraphs(["These rows show no option to be clearly weak."], "headline")
    absent = [one for one in options if not one["rows"]]
    scarce = [one for one in options if 0 < one["rows"] < _ROWS_TO_JUDGE and not one["weak"]]
    for found, why in (
        (absent, "No row here for {}, so nothing is known of them"),
        (scarce, f"Fewer than {_ROWS_TO_JUDGE} rows here for {{}}, too few to judge"),
    ):
        if found:
            about = why.format(f"{len(found):,} of the {count(len(options), 'option')}")
            names = ", ".join(name(one["name"]) for one in found)
            said += f"<p>{about}: {names}.</p>" if len(found) <= _LISTED else folded(about, f"<p>{names}</p>")
    return said


def _weak_option(option: Json) -> str:
    taken = "".join(
        f", and is most often taken for {name(one['name'])}" for one in option["mistaken_for"][:1]
    )
    return f"<b>{name(option['name'])}</b> is right on {option['right']:,} of {count(option['rows'], 'row')}{taken}."


def _section(question: Json, group: Group, start: str) -> str:
    parts = [f"<h2>{name(group.id)}</h2>", paragraphs([figures.about_question(question)], "soft")]
    parts += [long_text(question["instructions"]) if question["instructions"] else "", start]
    if question["stages"]:
        parts.append(_part("Stages", "Later stages get the harder rows.", tables.stages(question["stages"])))
    if question["rows"]:
        weak = (
            "Right is how many of an option's rows get it as their answer. Precision is how often that answer is "
            f"correct. An option needs better examples when its whole interval is below {WEAK_BELOW:.0%}."
        )
        parts += [_thresholds(question, group), _part("Options", weak, tables.options(question))]
        by_option, any_automated = automation_by_option(question)
        if any_automated:
            about = "Precision is here that of the automated answers. A missed row was automated without its option."
            parts.append(_part("What is automated of each", about, tables.automation_by_option(by_option)))
    if question["rows"] and question["accuracy"] < 1:
        doubt = (
            "The surest first. A sure answer that differs from its label often means that the label is wrong."
        )
        if question["type"] != "tags":
            parts.append(
                _part("Confusions", "What each label was taken for.", tables.confusions(question["options"]))
            )
        parts.append(_part("Mistakes", doubt, rows.mistakes(group)))
    return f"<section>{''.join(parts)}</section>\n"


def _thresholds(question: Json, group: Group) -> str:
    automation = question["automation"]
    about = (
        "What automating every answer whose top probability is at least the threshold would give. "
        "These are estimates, not guarantees."
    )
    if automation["rows"] < question["rows"]:
        about += f" They rest on the {count(automation['rows'], 'row')} drawn at random."
    if question["stages"]:
        about += " They apply to the final answer, and are not the stages' own thresholds."
    if "fit" in question and question["fit"]["certified"]:
        about += " An interval is two-sided, so it can reach a little past the certified bound."
    chosen = automation["profile"] or automation["suggested"]
    chosen = chosen if chosen and chosen["rows"] else None
    marked = (
        f" The ring marks {'x_review false' if automation['profile'] else 'the suggestion'}."
        if chosen
        else ""
    )
    predictions = [one.prediction for one in group.representative]
    return f"""{_part("Thresholds", about, tables.thresholds(automation))}<div class="charts">
<div><h3>More automation, more errors</h3>{risk_coverage_curve(predictions, chosen)}
<p class="soft">The band is the 95% interval. The line starts once there are enough answers to count.{marked}</p></div>
<div><h3>Are the probabilities true?</h3>{reliability_diagram(predictions)}
<p class="soft">Groups of answers, with 95% intervals. Below the diagonal, they claim too much.</p></div>
</div>"""


def _comparison(comparison: Json, ours: Group, theirs: Group) -> str:
    about = "On the rows that both answered. A gain is this model's figure less the other's."
    said = _part("Against the other model", about, _figures(figures.differences_of(comparison)))
    if comparison["changed"]:
        order = (
            "First those that only the other has right." if comparison["accuracy"] else "The surest first."
        )
        said += _part("Answers that changed", order, rows.changes(ours, theirs))
    return said


def _part(title: str, about: str, content: str) -> str:
    return f"<h3>{title}</h3>{paragraphs([about], 'soft lead')}{content}"


def _figures(found: Sequence[Figure]) -> str:
    listed = "".join(
        f"<div><dt>{text(one.name)}</dt><dd>{one.value}{small(one.remark)}</dd></div>" for one in found
    )
    return f'<dl class="figures">{listed}</dl>'
