"""A state that is about two things, such as a new ticket above a quoted notice.

A head sees one vector for both, and may be sure of the wrong one. So it is also asked about each passage alone.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from gateway.core.decision import Estimate, options_in
from gateway.core.state.places import text_of
from gateway.policy import doubts
from gateway.policy.states import fields_in

_MOST_PASSAGES = 6
_SURE = 0.5
_QUOTE_MARKS = "> \t"
_LETTER = re.compile(r"[^\W\d_]")


def passages_of(state: str) -> list[str]:
    """Each is a whole state. Of a JSON object, the longest text is divided. Empty if there is only one."""
    fields = fields_in(state) if "\\n" in state else None
    if fields is None:
        return _divided(state)
    texts = {name: value for name, value in fields.items() if isinstance(value, str)}
    longest = max(texts, key=lambda name: len(texts[name]), default=None)
    return [] if longest is None else [text_of(fields | {longest: one}) for one in _divided(texts[longest])]


def checked_against(whole: Estimate, passages: Sequence[Estimate]) -> Estimate:
    differs = any(
        one.doubt is None and _contradicts(one, whole) and one.top_probability > _SURE for one in passages
    )
    return whole._replace(doubt=doubts.MIXED) if differs and whole.doubt is None else whole


def _contradicts(passage: Estimate, whole: Estimate) -> bool:
    """A passage may well have only some of the whole's tags."""
    return not options_in(passage.picked) <= options_in(whole.picked)


def _divided(text: str) -> list[str]:
    """Into paragraphs, where a quotation is one too. A single paragraph is divided into its lines."""
    if "\n" not in text:
        return []
    runs = groupby(
        text.splitlines(), lambda line: (line.lstrip().startswith(">"), not line.strip(_QUOTE_MARKS))
    )
    paragraphs = [[line.lstrip(_QUOTE_MARKS) for line in lines] for _, lines in runs]
    paragraphs = [lines for lines in paragraphs if any(map(_LETTER.search, lines))]
    parts = list(
        filter(_LETTER.search, paragraphs[0] if len(paragraphs) == 1 else map("\n".join, paragraphs))
    )
    count = min(len(parts), _MOST_PASSAGES)
    joined = [
        "\n".join(parts[len(parts) * at // count : len(parts) * (at + 1) // count]) for at in range(count)
    ]
    return joined if count > 1 else []
