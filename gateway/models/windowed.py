"""Reads a state in windows, where the request asks for that and the state needs it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gateway.core.decision import FEWEST_WINDOW_TOKENS, Decision, Estimate, Item, Outcome, View
from gateway.core.dependencies import Answers, rounds
from gateway.core.errors import InvalidRequestError, PromptTooLongError, WindowTooLongError
from gateway.core.evidence import DecidingWindow, Evidence
from gateway.core.layers.combining import combine_of, combined
from gateway.core.state.windows import MOST_CHARACTERS_A_TOKEN, Window, split_into_windows
from gateway.engines.base import Call
from gateway.models.escalation import Escalation
from gateway.models.model import Model
from gateway.models.variants import Variant, Variants
from gateway.policy import doubts
from gateway.policy.policy import OWN_MODEL, Policy, Windowing
from gateway.policy.routing import Circumstances, route, screen
from gateway.policy.store import ProfileStore

_SAMPLES, _SAMPLE_CHARACTERS = 64, 1024


class Windowed(NamedTuple):
    outcome: Outcome
    # Empty if the state was read whole.
    windows: Sequence[Window] = ()


def fitted_in_windows(
    decision: Decision, model: Model, profiles: ProfileStore, call: Call
) -> tuple[Decision, dict[int, Escalation]]:
    """The items that are asked in just the windows that their profiles' rows were, and the state as those had it."""
    fitted: dict[int, Escalation] = {}
    for index, item in enumerate(decision.items):
        match = profiles.matcher.match(item)
        asked = decision.window_tokens and Windowing(decision.window_tokens, combine_of(item))
        if not (match.policy and asked and match.policy.windowing == asked) or model.unfitted_field(
            decision, item
        ):
            continue
        state, circumstances = screen(match.policy, decision.content)
        if state != decision.content:
            # The windows' places are in the state as it was sent, so only the order of its keys may change.
            continue
        if not fitted:
            decision = decision.with_state(state)
        if decision.spell(state) == decision.state:
            circumstances = circumstances._replace(alarm=profiles.alarm(match.key, call.suspended))
            fitted[index] = Escalation(item, match, match.policy, decision.state, circumstances, False)
    return decision, fitted


class WindowReader:
    def __init__(
        self, variants: Variants, fitted: Mapping[int, Escalation], show_prompts: bool, removals: int
    ) -> None:
        """`removals` is how many more states an explanation may ask about, should there be windows."""
        self._variants = variants
        self._decision = decision = variants.decision
        self._show_prompts = show_prompts
        self._removals = removals
        self._fitted = fitted
        # Read as they were fitted, with the policy applied once their windows are combined.
        self.items = tuple(
            fitted[index].next_item if index in fitted else item for index, item in enumerate(decision.items)
        )

    async def read(self) -> Windowed:
        variants, asked = self._variants, self._decision.window_tokens
        context, room = variants.capacity.context, variants.capacity.room
        if asked and context and asked >= context:
            reason = f"the model takes {context} tokens, with the question. Send a smaller number."
            raise InvalidRequestError(("window_tokens",), reason)
        tokens = await variants.compute(lambda: variants.count_tokens(self._decision.state))
        if tokens <= (asked or context or tokens):
            try:
                return await self._read_whole()
            except PromptTooLongError:
                # Only the backend can count pictures, and another server doesn't say what it takes.
                room = room if room and room < tokens else tokens // 2
        size = asked or room or tokens
        while size >= FEWEST_WINDOW_TOKENS:
            windows = await variants.compute(partial(self._split, size))
            try:
                return await self._read_windows(windows)
            except PromptTooLongError:
                if asked:
                    break
                size //= 2
        raise WindowTooLongError(asked)

    async def _read_whole(self) -> Windowed:
        whole = replace(self._decision.about(self._decision.state), items=self.items)
        if self._fitted and any(item.depends_on for item in self.items):
            # A fit may change the answer that another question is shown.
            return await self._read_windows([Window.whole(self._decision.content)])
        outcome = await self._variants.ask_as_sent(whole, self._show_prompts)
        answers = [
            self._as_fitted(index, answer) if isinstance(answer, Estimate) else answer
            for index, answer in enumerate(outcome.answers)
        ]
        return Windowed(replace(outcome, answers=tuple(answers)))

    def _split(self, size: int) -> list[Window]:
        """It stops at the cap on reads, however much of the state is left."""
        variants, state = self._variants, self._decision.state
        fix = (
            f"Each window of {size} tokens takes {variants.capacity.reads}. Send a shorter state, fewer or shorter "
            f"questions{', or a larger window_tokens' if self._decision.window_tokens else ''}."
        )
        variants.require_reads(self._sampled_tokens() // size + self._removals, "state", fix)
        windows = []
        for window in split_into_windows(self._decision.content or state, size, variants.count_tokens):
            windows.append(window)
            variants.require_reads(len(windows) + self._removals, "state", fix)
        return windows

    def _sampled_tokens(self) -> int:
        """Of a state of megabytes, so that one far past the cap is refused before it is all tokenized."""
        state = self._decision.state
        if (step := len(state) // _SAMPLES) < 4 * _SAMPLE_CHARACTERS:
            return 0
        samples = (state[at : at + _SAMPLE_CHARACTERS] for at in range(0, step * _SAMPLES, step))
        tokens = sum(map(self._variants.count_tokens, samples)) * step // _SAMPLE_CHARACTERS
        return max(tokens, len(state) // MOST_CHARACTERS_A_TOKEN)

    async def _read_windows(self, windows: Sequence[Window]) -> Windowed:
        answers: Answers = {}
        views: dict[int, View | None] = {}
        groups: list[tuple[int, ...]] = []
        for asked in rounds(self._decision, answers):
            items, earlier = {index: self.items[index] for index in asked}, dict(answers)
            variants = [_variant(window, items) for window in windows]
            found = await self._variants.ask(variants, earlier)
            deciding = await self._variants.compute(partial(self._combine, items, found, windows, answers))
            groups += [tuple(asked)] if self._decision.joint else [(index,) for index in asked]
            for position in set(deciding.values()) if self._show_prompts else ():
                shown = await self._variants.views(variants[position], earlier)
                views.update({index: shown.get(index) for index in asked if deciding[index] == position})
        assert self._variants.outcome is not None
        positions = range(len(self.items))
        outcome = replace(
            self._variants.outcome,
            answers=tuple(answers[index] for index in positions),
            groups=tuple(groups),
            views=tuple(map(views.get, positions)) if self._show_prompts else (),
        )
        return Windowed(outcome, windows)

    def _combine(
        self,
        items: dict[int, Item],
        found: Sequence[dict[int, Estimate]],
        windows: Sequence[Window],
        answers: Answers,
    ) -> dict[int, int]:
        """Adds the items' answers, and returns the window that decided each."""
        deciding, weights = {}, [window.weight for window in windows]
        for index, item in items.items():
            if len(windows) == 1:
                answers[index], deciding[index] = self._as_fitted(index, found[0][index]), 0
                continue
            answer, position = combined(item, [one[index] for one in found], weights)
            answer = self._as_fitted(index, answer) if index in self._fitted else _uncertified(answer)
            window = DecidingWindow(position, len(windows), windows[position].place)
            answers[index], deciding[index] = answer._replace(evidence=Evidence(window)), position
        return deciding

    def _as_fitted(self, index: int, answer: Estimate) -> Estimate:
        if index not in self._fitted:
            return answer
        # A copy, since windows that prove too large are read again.
        way = replace(self._fitted[index], answers={})
        way.take(answer._replace(draws=()))
        return way.result(names_stage=False)


def _uncertified(answer: Estimate) -> Estimate:
    """The highest of many answers is wrong more often than one, so no threshold for one holds."""
    is_settled = answer.review is None or (answer.doubt and answer.doubt.code == "not_covered")
    circumstances = Circumstances(None if is_settled else doubts.IN_WINDOWS)
    return route(Policy.unfitted([OWN_MODEL]), {OWN_MODEL: answer}, circumstances).mark(answer)


def _variant(window: Window, items: dict[int, Item]) -> Variant:
    return Variant(lambda: window.state, items)
