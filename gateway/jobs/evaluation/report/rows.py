"""The labelled rows that the report quotes: the mistakes, and the answers that changed."""

from collections.abc import Sequence

from gateway.dialects.shared.wire import text_of
from gateway.jobs.evaluation.comparison import changed_pairs
from gateway.jobs.evaluation.examples import NO_LABEL
from gateway.jobs.evaluation.figures import probability
from gateway.jobs.evaluation.groups import Group, Observation
from gateway.jobs.evaluation.report.markup import long_list, long_text, name, paragraphs, text

_SHOWN = 10
# Keeps the page of a large file small enough to open.
_MOST = 500


def mistakes(group: Group) -> str:
    wrong = [one for one in group.observations if not one.prediction.right]
    wrong.sort(key=lambda one: -one.prediction.confidence)
    return _listed([_quoted(group, one, _answer("Answer", group, one)) for one in wrong[:_MOST]], len(wrong))


def changes(ours: Group, theirs: Group) -> str:
    changed = changed_pairs(ours, theirs)
    quoted = [
        _quoted(ours, one, _answer("This model", ours, one) + _answer("The other", ours, other))
        for one, other in changed[:_MOST]
    ]
    return _listed(quoted, len(changed))


def _listed(quoted: Sequence[str], total: int) -> str:
    cut = [f"The page holds the first {_MOST} of {total:,}."] if total > _MOST else []
    return paragraphs(cut, "soft") + long_list(quoted, _SHOWN, "rows")


def _quoted(group: Group, seen: Observation, answers: str) -> str:
    asked = seen.label.question.instructions if len(group.wordings) > 1 else None
    question = f'<div class="asked">{long_text(asked)}</div>' if asked else ""
    label = (
        ""
        if seen.label.option == NO_LABEL
        else _fact("Label", f"<b>{name(group.name_of(seen.label, seen.label.option))}</b>")
    )
    place = f'<span class="soft">{text(seen.example.place)}</span>'
    return f'{question}{_state(seen.example.request["state"])}<p class="facts">{label}{answers}{place}</p>'


def _answer(title: str, group: Group, seen: Observation) -> str:
    kind = "" if seen.label.option == NO_LABEL or seen.prediction.right else "mistake"
    remarks = [probability(seen.prediction.confidence)]
    if seen.review is not None:
        remarks.append("sent for review" if seen.review else "automated")
    answer = name(group.name_of(seen.label, seen.prediction.picked))
    return _fact(title, f'<b class="{kind}">{answer}</b> ({", ".join(remarks)})')


def _fact(title: str, value: str) -> str:
    return f'<span><span class="soft">{title}</span> {value}</span> '


def _state(state: object) -> str:
    if not isinstance(state, dict) or not state:
        return long_text(text_of(state))
    columns = "".join(
        f"<dt>{name(column)}</dt><dd>{long_text(text_of(value))}</dd>" for column, value in state.items()
    )
    return f'<dl class="columns">{columns}</dl>'
