"""Pieces of HTML. A caller's text enters only through `text`, `name` and `long_text`; other arguments are HTML."""

import html
from collections.abc import Iterable, Sequence

_START = 400


def text(plain: str) -> str:
    return html.escape(plain)


def name(plain: str) -> str:
    """Whole, since names may differ only at their end. It keeps its own direction, and wraps between its words."""
    return f"<bdi>{text(plain).replace('_', '_<wbr>')}</bdi>"


def long_text(plain: str) -> str:
    whole = f'<div class="text" dir="auto">{text(plain)}</div>'
    if len(plain) <= _START:
        return whole
    start = f'<div class="text start" dir="auto">{text(plain[:_START])}…</div>'
    rest = folded(f"All {len(plain):,} characters", whole)
    return f'<div class="long">{start}{rest}</div>'


def paragraphs(lines: Iterable[str], kind: str = "") -> str:
    return "".join(f'<p class="{kind}">{text(line)}</p>' for line in lines)


def folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>{content}</details>"


def items(entries: Sequence[str], kind: str = "") -> str:
    listed = "".join(f"<li>{entry}</li>" for entry in entries)
    return f'<ul class="{kind}">{listed}</ul>'


def long_list(entries: Sequence[str], shown: int, kind: str = "") -> str:
    rest = entries[shown:]
    more = folded(f"{len(rest):,} more, of {len(entries):,} in all", items(rest, kind)) if rest else ""
    return items(entries[:shown], kind) + more


def row(cells: Sequence[str], kind: str = "") -> str:
    others = "".join(f"<td>{cell}</td>" for cell in cells[1:])
    return f'<tr class="{kind}"><th scope="row">{cells[0]}</th>{others}</tr>'


def table(head: Sequence[str], rows: Iterable[str], kind: str = "") -> str:
    names = "".join(f'<th scope="col">{cell}</th>' for cell in head)
    return f'<table class="{kind}"><thead><tr>{names}</tr></thead><tbody>{"".join(rows)}</tbody></table>'


def small(content: str) -> str:
    return f"<small>{content}</small>"
