"""How each option fares, as `fit` and `eval` both print it. An overall error can hide a rare option that is missed."""

import shlex
from collections import Counter
from collections.abc import Sequence

from gateway.core.decision import options_in
from gateway.core.errors import shorten
from gateway.policy.evidence import OptionFigures
from gateway.policy.risks import Answered

_FEWEST_MISSES = 3
_NAMED = 3
_NAME_WIDTH = 36


def figures_by_option(names: Sequence[str], rows: Sequence[Answered]) -> list[OptionFigures]:
    """Where nothing is automated, they say what automating everything would give."""
    counts: dict[str, Counter[int]] = {
        name: Counter() for name in OptionFigures.model_fields if name != "name"
    }
    takes_all = not any(row.automated for row in rows)
    for row in rows:
        label, answer = options_in(row.label), options_in(row.answer)
        counts["rows"].update(label)
        if row.automated:
            counts["automated"].update(label)
        if row.automated or takes_all:
            counts["missed"].update(label - answer)
            counts["answered"].update(answer)
            counts["right"].update(answer & label)
    return [
        OptionFigures(name=name, **{figure: counted[option] for figure, counted in counts.items()})
        for option, name in enumerate(names)
    ]


def most_missed_first(options: Sequence[OptionFigures]) -> list[OptionFigures]:
    """Without those that are neither a label nor an answer."""
    return sorted(
        (one for one in options if one.rows or one.answered), key=lambda one: -one.missed / max(1, one.rows)
    )


def cells_of(option: OptionFigures) -> list[str]:
    """Its rows, the share of them that is automated, its precision and its misses."""
    shares = _share(option.automated, option.rows), _share(option.right, option.answered)
    return [f"{option.rows:,}", *shares, f"{option.missed:,} ({_share(option.missed, option.rows)})"]


def option_table(options: Sequence[OptionFigures], any_automated: bool) -> list[str]:
    rows = [
        [shorten(" ".join(one.name.split()), _NAME_WIDTH), *cells_of(one)]
        for one in most_missed_first(options)
    ]
    if not rows:
        return []
    rows.insert(0, ["option", "rows", "automated", "precision", "missed"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows]
    if any_automated:
        return [*lines, "Precision is that of its automated answers. A missed row was automated without it."]
    return [*lines, "Nothing is automated, so precision and misses are those of all the answers."]


def about_missed(options: Sequence[OptionFigures], any_automated: bool, prefix: str = "") -> str | None:
    """Names the options that are mostly missed. `prefix` goes before each in its flag."""
    missed = [one for one in options if one.missed >= _FEWEST_MISSES and 2 * one.missed > one.rows]
    if not missed:
        return None
    missed.sort(key=lambda one: -one.missed)
    named = ", ".join(f"{shorten(one.name, 60)!r} ({one.missed:,} of {one.rows:,} rows)" for one in missed)
    flags = " ".join(f"--min-recall {shlex.quote(f'{prefix}{one.name}=0.9')}" for one in missed[:_NAMED])
    return (
        f"Mostly missed{', with no review' if any_automated else ''}: {named}. "
        f"To protect {'it' if len(missed) == 1 else 'them'}, fit with {shorten(flags, 400)}"
        f"{' and so on' if len(missed) > _NAMED else ''}."
    )


def _share(hits: int, rows: int) -> str:
    return f"{hits / rows:.0%}" if rows else "-"
