"""Adds to each answer the parts of the state that it depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from gateway.core.decision import Answerer, Estimate, Item, Outcome
from gateway.core.dependencies import Answers, rounds
from gateway.core.errors import shorten
from gateway.core.evidence import Evidence, Influence
from gateway.core.layers.combining import value_of
from gateway.core.layers.occlusion import Occlusion, first_parts
from gateway.core.state.parts import without
from gateway.core.state.places import Place, content_at, text_of
from gateway.core.state.windows import Window
from gateway.models.variants import Variant, Variants

_EXCERPT_CHARACTERS = 200


async def explained(
    variants: Variants, items: Sequence[Item], outcome: Outcome, windows: Sequence[Window]
) -> Outcome:
    """A windowed answer is explained within the window that decided it. Earlier answers are held as they were."""
    decision = variants.decision
    whole = Window.whole(decision.content)
    answers: Answers = {}
    for asked in rounds(decision, answers):
        given = {index: one for index in asked if isinstance(one := outcome.answers[index], Estimate)}
        by_window: dict[int | None, list[int]] = {}
        for index, answer in given.items():
            deciding = answer.evidence and answer.evidence.window
            by_window.setdefault(deciding.position if deciding else None, []).append(index)
        # Were another stage or a head to answer for a part's removal, the difference would be theirs.
        held = {index: items[index]._replace(answerer=Answerer.of(one)) for index, one in given.items()}
        found: dict[int, tuple[Influence, ...]] = {}
        for position, members in by_window.items():
            window = whole if position is None else windows[position]
            found |= await _Search(variants, window, held, given, answers).run(members)
        for index, answer in given.items():
            answers[index] = answer._replace(
                evidence=(answer.evidence or Evidence())._replace(parts=found[index])
            )
    return replace(outcome, answers=tuple(answers[index] for index in range(len(items))))


class _Search:
    """For the questions of one round, in one state."""

    def __init__(
        self,
        variants: Variants,
        window: Window,
        items: Mapping[int, Item],
        given: Mapping[int, Estimate],
        earlier: Answers,
    ) -> None:
        self._variants = variants
        self._window = window
        self._items = items
        self._given = given
        self._earlier = earlier

    async def run(self, members: Sequence[int]) -> dict[int, tuple[Influence, ...]]:
        variants, state = self._variants, self._window.state
        first = await variants.compute(partial(first_parts, state))
        searches = {index: Occlusion(state, first) for index in members}
        # Asked as the removals are, so that nothing else differs. They all begin as its prompt does.
        (intact,) = await variants.ask([Variant(lambda: state, self._asked(members))], self._earlier)
        while wanted := _askers(searches):
            removals = [Variant(partial(without, state, part), self._asked(wanted[part])) for part in wanted]
            found = dict(zip(wanted, await variants.ask(removals, self._earlier), strict=True))
            await variants.compute(partial(self._take, searches, intact, found))
        return await variants.compute(
            lambda: {index: self._influences(search) for index, search in searches.items()}
        )

    def _asked(self, members: Sequence[int]) -> Mapping[int, Item]:
        """Questions on one canvas sway each other, so they stay together."""
        return self._items if self._variants.decision.joint else {at: self._items[at] for at in members}

    def _take(
        self,
        searches: Mapping[int, Occlusion],
        intact: Mapping[int, Estimate],
        found: Mapping[Place, Mapping[int, Estimate]],
    ) -> None:
        for index, search in searches.items():
            value = partial(value_of, self._items[index].question.kind, chosen=self._given[index].picked)
            before = value(intact[index].probabilities)
            search.take({part: before - value(found[part][index].probabilities) for part in search.wanted})

    def _influences(self, search: Occlusion) -> tuple[Influence, ...]:
        window = self._window
        return tuple(
            Influence(
                window.locate(part),
                shorten(text_of(content_at(window.state, part)), _EXCERPT_CHARACTERS),
                effect,
            )
            for part, effect in search.strongest
        )


def _askers(searches: Mapping[int, Occlusion]) -> dict[Place, list[int]]:
    """Questions that want the same part share its prompt's beginning."""
    askers: dict[Place, list[int]] = {}
    for index, search in searches.items():
        for part in search.wanted:
            askers.setdefault(part, []).append(index)
    return askers
