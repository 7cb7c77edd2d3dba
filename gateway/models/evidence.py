"""A request that reads its state more than once: in windows, to explain its answers, or both."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gateway.core.decision import Decision, Outcome
from gateway.core.layers.occlusion import MOST_REMOVALS, most_removals
from gateway.engines.base import Call
from gateway.models.explained import explained
from gateway.models.fan_out import FanOut
from gateway.models.model import InBulk, Model, Wrapper
from gateway.models.variants import Variants
from gateway.models.windowed import WindowReader, fitted_in_windows
from gateway.models.workload import HEAVY_CHARACTERS, characters_of, compute_for
from gateway.policy.store import ProfileStore


class WithEvidence(Wrapper):
    """It asks the model plain questions about other texts, so every kind of model has windows and explanations."""

    def __init__(
        self,
        model: Model,
        profiles: ProfileStore,
        max_reads: int,
        fan_out: Callable[[bool, Callable[[int], Awaitable[int]]], FanOut],
    ) -> None:
        super().__init__(model)
        self._max_reads = max_reads
        self._fan_out = fan_out
        self._profiles = profiles

    async def answer_in_bulk(self, decision: Decision, states: Sequence[Any], call: Call) -> InBulk:
        is_plain = not (decision.windows or decision.explain)
        return await self.wrapped.answer_in_bulk(decision, states, call) if is_plain else None

    async def answer(self, decision: Decision, call: Call) -> Outcome:
        if not (decision.windows or decision.explain):
            return await self.wrapped.answer(decision, call)
        find = partial(fitted_in_windows, decision, self.wrapped, self._profiles, call)
        decision, fitted = await compute_for(characters_of(decision), find)
        variants = Variants(
            replace(decision, show_prompts=False),
            await self.capacity(decision),
            decision.max_reads or self._max_reads,
            lambda plain: self.wrapped.answer(plain, call),
            partial(self._fan_out, call.low_priority),
        )
        removals = 0
        if decision.explain:
            removals = _most_removals(decision)
            apart = ', or "joint": false' if decision.joint else ""
            fix = f"It may ask each question {removals} more times. Send fewer questions{apart}."
            variants.require_reads(1 + removals, "explain", fix)
        if decision.windows:
            reader = WindowReader(variants, fitted, decision.show_prompts, removals)
            items, (outcome, windows) = reader.items, await reader.read()
        else:
            items, windows = decision.items, ()
            outcome = await variants.ask_as_sent(decision.about(decision.state), decision.show_prompts)
        if decision.explain:
            outcome = await explained(variants, items, outcome, windows)
        return replace(outcome, usage=variants.usage, stage_calls=tuple(variants.stage_calls))


def _most_removals(decision: Decision) -> int:
    """With the intact state, which is asked about once more."""
    is_short = len(decision.state) <= HEAVY_CHARACTERS and not decision.windows
    if is_short and (removals := most_removals(decision.content)) < MOST_REMOVALS:
        return 1 + removals
    # Questions that share a canvas are all asked about each part that any of them wants.
    return (1 + MOST_REMOVALS) * (len(decision.items) if decision.joint else 1)
