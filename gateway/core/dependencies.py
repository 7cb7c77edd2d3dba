"""What a question needs of the others: when it is asked, and whose answers it is shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gateway.core.decision import (
    NO,
    YES,
    Decision,
    Estimate,
    Item,
    Question,
    Skipped,
    likely_tags,
    options_in,
)
from gateway.core.layers.generations import generations_of

# By the item's position, in the order in which they were given.
Answers = dict[int, Estimate | Skipped]


def skipped(item: Item, answers: Mapping[int, Estimate | Skipped]) -> Skipped | None:
    for earlier, wanted in item.ask_if:
        answer = answers[earlier]
        was = answer.picked if isinstance(answer, Estimate) else frozenset[int]()
        if wanted.isdisjoint(options_in(was)):
            return Skipped(earlier, was if isinstance(was, int) else None, wanted)
    for nouls in item.ask_if_any:
        sides = (one.probabilities for at in nouls if isinstance(one := answers[at], Estimate))
        if not any(YES in likely_tags(own) for own in sides):
            return Skipped(nouls[0], NO, frozenset([YES]))
    return None


def ancestors(items: Sequence[Item], index: int) -> list[int]:
    """All that an item depends on, the furthest first, in an order that other items can't change."""
    found = list(items[index].depends_on[::-1])
    known = set(found)
    for ancestor in found:
        for parent in items[ancestor].depends_on[::-1]:
            if parent not in known:
                known.add(parent)
                found.append(parent)
    return found[::-1]


def picked(items: Sequence[Item], seen: Sequence[int], answers: Answers) -> tuple[tuple[Question, int], ...]:
    """Each of those questions that was answered, with its option."""
    return tuple(
        (items[index].question, answer.best)
        for index in seen
        if isinstance(answer := answers[index], Estimate)
    )


def rounds(decision: Decision, answers: Answers) -> Iterator[list[int]]:
    """The items that can be asked next. The caller adds their answers, and this adds those that are skipped."""
    for generation in generations_of(decision.items):
        asked = []
        for index in generation:
            if index in answers:
                continue
            if skip := skipped(decision.items[index], answers):
                answers[index] = skip
            else:
                asked.append(index)
        if asked:
            yield from ([index] for index in asked) if decision.sequential else [asked]


def narrowed(decision: Decision, asked: Mapping[int, Item], answers: Answers) -> Decision:
    """A decision of some items only. The answers that they are to see come first, and are settled."""
    if decision.sequential or decision.joint:
        seen = list(answers)
    else:
        seen = list(dict.fromkeys(one for index in asked for one in ancestors(decision.items, index)))
    kept = {index: decision.items[index] for index in seen} | dict(asked)
    position = {index: new for new, index in enumerate(kept)}
    items = tuple(
        item._replace(
            depends_on=tuple(position[index] for index in item.depends_on), ask_if=(), ask_if_any=()
        )
        for item in kept.values()
    )
    return replace(decision, items=items, settled=tuple(answers[index] for index in seen))
