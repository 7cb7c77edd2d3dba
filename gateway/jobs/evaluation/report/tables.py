"""The report's tables."""

from collections.abc import Sequence
from string import ascii_uppercase

from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.figures import count, percent, percent_range, stage_name
from gateway.jobs.evaluation.option_figures import cells_of, most_missed_first
from gateway.jobs.evaluation.report.markup import folded, name, row, small, table
from gateway.policy.evidence import OptionFigures

# More options than this make a matrix that is mostly empty and too wide for a phone, so pairs are listed instead.
_MATRIX_OPTIONS = 8
# Names that together are longer than this can't head the matrix's columns.
_MATRIX_CHARACTERS = 24
_LISTED = 15


def thresholds(automation: Json) -> str:
    def entry(title: str, accepted: Json, kind: str) -> str:
        error = percent(accepted["error"]) + small(percent_range(accepted["error_interval"]))
        return row(
            [title, percent(accepted["share"]), f"{accepted['rows']:,}", f"{accepted['wrong']:,}", error],
            kind,
        )

    rows = [
        entry(f"{cut['threshold']}{small('suggested')}", cut, "chosen")
        if cut == automation["suggested"]
        else entry(str(cut["threshold"]), cut, "")
        for cut in automation["thresholds"]
    ]
    if (profile := automation["profile"]) and profile["rows"]:
        rows.insert(0, entry(f"x_review false{small('act on this')}", profile, "chosen"))
    return table(["Threshold", "Share", "Rows", "Wrong", f"Error{small('95% interval')}"], rows, "thresholds")


def stages(found: Sequence[Json]) -> str:
    rows = (
        row([name(stage_name(one)), percent(one["share"]), f"{one['rows']:,}", _accuracy(one)])
        for one in found
    )
    return table(["Answered by", "Share", "Rows", f"Right{small('95% interval')}"], rows, "stages")


def options(question: Json) -> str:
    """The weakest first. A Score keeps the order of its levels."""
    listed = [option for option in question["options"] if option["rows"] or option["answered"]]
    if question["type"] != "score":
        listed.sort(key=lambda one: (not one["weak"], one["accuracy"] if one["rows"] else 2, -one["rows"]))
    examples = question.get("fit", {}).get("examples")

    def entry(option: Json) -> str:
        remarks = ["needs better examples"] if option["weak"] else []
        remarks += [f"{count(examples[option['name']], 'row')} in all"] if examples else []
        title = name(option["name"]) + (small("; ".join(remarks)) if remarks else "")
        given = (
            percent(option["precision"]) + small(f"of {option['answered']:,}") if option["answered"] else "-"
        )
        return row([title, f"{option['rows']:,}", _accuracy(option), given], "weak" if option["weak"] else "")

    head = ["Option", "Rows", f"Right{small('95% interval')}", "Precision"]
    return _long_table(head, list(map(entry, listed)), "options")


def automation_by_option(found: Sequence[OptionFigures]) -> str:
    rows = [row([name(one.name), *cells_of(one)]) for one in most_missed_first(found)]
    return _long_table(["Option", "Rows", "Automated", "Precision", "Missed"], rows, "automation")


def confusions(found: Sequence[Json]) -> str:
    if len(found) <= _MATRIX_OPTIONS:
        return _matrix(found)
    pairs = [(option, other) for option in found for other in option["mistaken_for"]]
    pairs.sort(key=lambda pair: (-pair[1]["rows"], pair[0]["rows"]))
    rows = [
        row([name(option["name"]), name(other["name"]), f"{other['rows']:,} of {option['rows']:,}"])
        for option, other in pairs
    ]
    return _long_table(["Label", "Answer", "Rows"], rows, "pairs")


def _matrix(found: Sequence[Json]) -> str:
    names = [option["name"] for option in found]
    head = titles = list(map(name, names))
    if sum(map(len, names)) > _MATRIX_CHARACTERS:
        head = list(ascii_uppercase[: len(names)])
        titles = [f"<b>{letter}</b> {title}" for letter, title in zip(head, titles, strict=True)]
    rows = []
    for option, title in zip(found, titles, strict=True):
        counts = {other["name"]: other["rows"] for other in option["mistaken_for"]} | {
            option["name"]: option["right"]
        }
        cells = "".join(_cell(counts.get(answer, 0), option, answer) for answer in names)
        rows.append(f'<tr><th scope="row">{title}</th>{cells}</tr>')
    return table(["Label ↓ Answer →", *head], rows, "matrix")


def _cell(rows: int, option: Json, answer: str) -> str:
    if not rows:
        return "<td></td>"
    kind = "right" if answer == option["name"] else "wrong"
    return f'<td class="{kind}" style="--share:{0.08 + 0.5 * rows / option["rows"]:.0%}">{rows:,}</td>'


def _accuracy(found: Json) -> str:
    return (
        percent(found["accuracy"]) + small(percent_range(found["accuracy_interval"]))
        if found["rows"]
        else "-"
    )


def _long_table(head: Sequence[str], rows: Sequence[str], kind: str) -> str:
    rest = rows[_LISTED:]
    more = folded(f"{len(rest):,} more, of {len(rows):,} in all", table(head, rest, kind)) if rest else ""
    return table(head, rows[:_LISTED], kind) + more
