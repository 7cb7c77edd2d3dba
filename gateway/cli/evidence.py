"""An answer's `x_evidence`, for a terminal."""

import json
from typing import Any

from pydantic import ValidationError
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from gateway.core.errors import shorten
from gateway.dialects.shared.evidence import Evidence, EvidencePart, EvidenceWindow
from gateway.progress import printable

_MOST_PARTS = 10
_MOST_CHARACTERS = 200


def evidence_lines(answer: dict[str, Any]) -> list[RenderableType]:
    if answer.get("x_evidence") is None:
        return []
    try:
        evidence = Evidence.model_validate(answer["x_evidence"])
    except ValidationError:
        # Any server may have sent it, and the answer stands without it.
        return [_line("Its x_evidence has an unknown shape. To see it, add --json.")]
    lines: list[RenderableType] = []
    if window := evidence.window:
        lines.append(_line(f"Rests most on window {window.index + 1} of {window.count}: {_place(window)}"))
    if evidence.parts:
        lines += _parts(evidence.parts, answer)
    elif evidence.parts is not None:
        lines.append(_line("No part's removal moves this answer."))
    return lines


def _parts(parts: list[EvidencePart], answer: dict[str, Any]) -> list[RenderableType]:
    if "noul" in answer or "choice" in answer:
        subject, style = f"the probability of {'yes' if 'noul' in answer else answer['choice']}", "+.1%"
    elif "tags" in answer:
        subject, style = "the probability of these tags", "+.1%"
    else:
        subject, style = "the score", "+.2f"
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    for part in parts[:_MOST_PARTS]:
        excerpt = printable(shorten(part.excerpt, _MOST_CHARACTERS))
        table.add_row(
            format(part.effect, style), Text.assemble(excerpt, "  ", (printable(_place(part)), "dim"))
        )
    lines = [_line(f"What each part adds to {subject}:"), Padding.indent(table, 4)]
    if len(parts) > _MOST_PARTS:
        lines.append(_line(f"To see the other {len(parts) - _MOST_PARTS}, add --json."))
    return lines


def _place(place: EvidencePart | EvidenceWindow) -> str:
    """As Python would index it."""
    steps = [json.dumps(key, ensure_ascii=False) for key in place.path]
    if place.fields is not None:
        steps.append(", ".join(json.dumps(name, ensure_ascii=False) for name in place.fields))
    elif place.start is not None and place.end is not None:
        steps.append(f"{place.start}:{place.end}")
    return shorten("state" + "".join(f"[{step}]" for step in steps), _MOST_CHARACTERS)


def _line(text: str) -> RenderableType:
    return Padding.indent(Text(printable(text)), 2)
