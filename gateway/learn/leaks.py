"""Finds a column that gives the label away. In service it would be empty, or say something else."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from gateway.core.state.places import text_of
from gateway.policy.states import words_of

# Of the mistakes of always guessing the commonest value, the share that knowing the other column saves.
# This is Goodman and Kruskal's lambda.
_GIVES_AWAY = 0.8
_FEWEST_MISTAKES = 10


def leaking_columns(states: Sequence[Mapping[str, Any]], labels: Sequence[Hashable]) -> list[str]:
    """Those that follow from the label, or that it follows from. The longest column is the text, and can't be one."""
    lengths: Counter[str] = Counter()
    for state in states:
        lengths.update({name: len(text_of(value)) for name, value in state.items()})
    # A short text may be shorter than a label's name, but it is more varied.
    varied = {name: len({text_of(state.get(name)) for state in states}) for name in lengths}
    text = max(sorted(lengths), key=lambda name: lengths[name] * varied[name])
    # Whatever comes with a repeated text would seem to foretell its label.
    rows = list({text_of(state.get(text)): row for row, state in enumerate(states)}.values())
    own = [labels[row] for row in rows]
    leaking = []
    for name in sorted(lengths.keys() - {text}):
        values = [text_of(states[row].get(name)) for row in rows]
        # Also without its numbers, for a note such as "sent to billing, case 1234".
        spellings = (values, list(map(words_of, values)))
        if any(_foretells(one, own) or _foretells(own, one) for one in spellings):
            leaking.append(name)
    return leaking


def _foretells(known: Sequence[Hashable], wanted: Sequence[Hashable]) -> bool:
    by_known: defaultdict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for one, other in zip(known, wanted, strict=True):
        by_known[one][other] += 1
    # A value that is seen once foretells nothing.
    hits = sum(most for counts in by_known.values() if (most := max(counts.values())) > 1)
    guessed = max(Counter(wanted).values())
    return len(wanted) - guessed >= _FEWEST_MISTAKES and hits - guessed >= _GIVES_AWAY * (
        len(wanted) - guessed
    )
