"""A question of tags as a language model is asked it: a noul for each tag, whose answers then become one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from gateway.core.decision import NO, YES, Decision, Estimate, Item, Option, Outcome, Question, Skipped
from gateway.core.dependencies import rounds
from gateway.core.prompts import YES_NO, tag_applies

_SIDES = tuple(map(Option, YES_NO))


def noul_for(question: Question, tag: Option) -> Question:
    return Question("noul", tag_applies(question.instructions, tag), _SIDES)


def places_of(items: Sequence[Item]) -> list[range]:
    """For each item, the positions of those that it becomes."""
    sizes = (len(item.question.options) if item.question.kind == "tags" else 1 for item in items)
    return [range(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def as_nouls(decision: Decision) -> Decision:
    places, items = places_of(decision.items), []
    for item in decision.items:
        on_tags = {at: tags for at, tags in item.ask_if if decision.items[at].question.kind == "tags"}
        item = item._replace(
            depends_on=tuple(place for at in item.depends_on for place in places[at]),
            ask_if=tuple((places[at][0], wanted) for at, wanted in item.ask_if if at not in on_tags),
            ask_if_any=tuple(tuple(places[at][tag] for tag in sorted(tags)) for at, tags in on_tags.items()),
        )
        if (question := item.question).kind == "tags":
            items += [item._replace(question=noul_for(question, tag)) for tag in question.options]
        else:
            items.append(item)
    settled = (
        _side_of(answer, tag)
        for answer, own in zip(decision.settled, places, strict=False)
        for tag in range(len(own))
    )
    return replace(decision, items=tuple(items), settled=tuple(settled))


def as_tags(decision: Decision, outcome: Outcome) -> Outcome:
    """`outcome` is that of `as_nouls(decision)`."""
    places, answers = places_of(decision.items), dict(enumerate(decision.settled))
    for index, own in list(enumerate(places))[len(answers) :]:
        read = [one for at in own if isinstance(one := outcome.answers[at], Estimate)]
        if read:
            answers[index] = _together(read) if decision.items[index].question.kind == "tags" else read[0]
    # Why one was skipped can be told only once those that it depends on are known.
    for _ in rounds(decision, answers):
        pass
    item_at = [index for index, own in enumerate(places) for _ in own]
    return replace(
        outcome,
        answers=tuple(answers[index] for index in range(len(places))),
        groups=tuple(
            dict.fromkeys(tuple(dict.fromkeys(item_at[at] for at in one)) for one in outcome.groups)
        ),
        views=outcome.views and tuple(outcome.views[own[0]] for own in places),
    )


def _side_of(answer: Estimate | Skipped, tag: int) -> Estimate | Skipped:
    if not (isinstance(answer, Estimate) and answer.of_tags):
        return answer
    yes = answer.probabilities[tag]
    # An even chance is no tag.
    return Estimate((yes, 1 - yes), None, answer.method, tiebreak=(NO, YES))


def _together(nouls: Sequence[Estimate]) -> Estimate:
    return nouls[0]._replace(
        probabilities=tuple(one.probabilities[YES] for one in nouls),
        of_tags=True,
        label_mass=min((one.label_mass for one in nouls if one.label_mass is not None), default=None),
        reported_low_mass=any(one.low_mass for one in nouls),
        argmax_is_label=nouls[0].argmax_is_label and all(one.argmax_is_label for one in nouls),
        # Another server's bounds on single tags are none on the set.
        automated=False,
        doubt=next((one.doubt for one in nouls if one.doubt), None),
        draws=(),
        tiebreak=(),
    )
