"""One page that needs nothing else. All text passes through `_text`, and the page may run no script."""

import html
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files

from gateway.core.errors import shorten
from gateway.dialects.shared.wire import text_of
from gateway.evaluation.charts import reliability_diagram, risk_coverage_curve
from gateway.evaluation.figures import about_question, about_run, figures_of
from gateway.evaluation.groups import Group, Observation
from gateway.evaluation.summary import Json

# More classes than this make a matrix that is mostly empty, so pairs are listed instead.
_MATRIX_CLASSES = 12
_LISTED = 15


def render_report(summary: Json, groups: Sequence[Group]) -> str:
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    sections = (
        _section(question, group, summary["concurrency"])
        for question, group in zip(summary["questions"], groups, strict=True)
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evaluation of {_text(summary["file"])}</title>
<style>{style}</style>
</head>
<body>
<h1>Evaluation</h1>
{"".join(f"<p>{_text(line, 700)}</p>" for line in about_run(summary))}
{"".join(sections)}
</body>
</html>
"""


def _section(question: Json, group: Group, concurrency: int) -> str:
    heading = f'<h2>{_text(group.id)}</h2><p class="soft">{about_question(question)}</p>'
    if question["instructions"]:
        heading += f"<p>{_text(question['instructions'], 700)}</p>"
    if not group.observations:
        return f"<section>{heading}</section>"
    figures = "".join(
        f"<div><dt>{name}</dt><dd>{value}<small>{remark}</small></dd></div>"
        for name, value, remark in figures_of(question, concurrency)
    )
    predictions = [one.prediction for one in group.observations]
    automated = question["automated"]
    point = (automated["share"], automated["error"]) if automated and automated["rows"] else None
    return f"""<section>{heading}<dl>{figures}</dl>
<div class="charts">
<div><h3>Reliability</h3>{reliability_diagram(predictions)}
<p class="soft">Bins of equal count, with 95% intervals. Below the diagonal is overconfident.</p></div>
<div><h3>Risk and coverage</h3>{risk_coverage_curve(predictions, point)}
<p class="soft">As seen on these rows, not a guarantee.{" Orange is the profile." if point else ""}</p></div>
</div>
<h3>Confusions</h3>{_confusions(group.observations)}
<h3>Most confident mistakes</h3>{_mistakes(group)}
</section>
"""


def _confusions(seen: Sequence[Observation]) -> str:
    pairs = Counter(one.names for one in seen)
    totals = Counter(one.names[0] for one in seen)
    names = list(
        dict.fromkeys(one.name_of(index) for one in seen for index in range(len(one.label.question.options)))
    )
    if len(names) > _MATRIX_CLASSES:
        wrong = [(pair, rows) for pair, rows in pairs.most_common() if pair[0] != pair[1]][:_LISTED]
        listed = ((label, answer, f"{rows} of {totals[label]}") for (label, answer), rows in wrong)
        return _table(("Label", "Answer", "Rows"), listed) if wrong else "<p>None.</p>"

    def cell(label: str, answer: str) -> str:
        if not (rows := pairs[label, answer]):
            return "<td></td>"
        kind = "right" if label == answer else "wrong"
        return f'<td class="{kind}" style="--share:{0.08 + 0.5 * rows / totals[label]:.0%}">{rows}</td>'

    head = "".join(f"<th>{_text(name, 40)}</th>" for name in ["Label ↓ Answer →", *names])
    body = "".join(
        f"<tr><th>{_text(label, 40)}</th>{''.join(cell(label, answer) for answer in names)}</tr>"
        for label in names
    )
    return f'<div class="wide"><table class="matrix"><thead><tr>{head}</tr></thead>{body}</table></div>'


def _mistakes(group: Group) -> str:
    wrong = [one for one in group.observations if not one.prediction.right]
    wrong.sort(key=lambda one: -one.prediction.confidence)
    rows = []
    for one in wrong[:_LISTED]:
        asked = one.label.question.instructions if len(group.wordings) > 1 else None
        state = text_of(one.example.request["state"])
        shown = f"{shorten(asked, 200)}\n{state}" if asked else state
        rows.append((str(one.example.line), f"{one.prediction.confidence:.3f}", *one.names, shown))
    return (
        _table(("Line", "Probability", "Label", "Answer", "State"), rows, "mistakes")
        if rows
        else "<p>None.</p>"
    )


def _table(head: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> str:
    names = "".join(f"<th>{name}</th>" for name in head)
    body = "".join(f"<tr>{''.join(f'<td>{_text(cell, 600)}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="wide"><table class="{kind}"><thead><tr>{names}</tr></thead>{body}</table></div>'


def _text(text: str, limit: int = 120) -> str:
    return html.escape(shorten(text, limit))
