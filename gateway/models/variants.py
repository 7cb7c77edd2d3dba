"""Asks one request's questions about other states than its own: its windows, or itself without a part."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from gateway.concurrency import compute, stop_if_cancelled
from gateway.core.decision import Decision, Estimate, Item, Outcome, StageCall, Usage, View
from gateway.core.dependencies import Answers, narrowed
from gateway.core.errors import InvalidRequestError
from gateway.models.capacity import Capacity
from gateway.models.fan_out import FanOut

T = TypeVar("T")


class Variant(NamedTuple):
    # Called only when its turn comes, so that few copies of the state are held at once.
    state: Callable[[], Any]
    # By their positions in the request.
    items: Mapping[int, Item]


@dataclass
class Variants:
    """Lives for one request, and adds up what it costs."""

    decision: Decision
    capacity: Capacity
    max_reads: int
    decide: Callable[[Decision], Awaitable[Outcome]]
    # Takes the work for one position.
    fan_out: Callable[[Callable[[int], Awaitable[int]]], FanOut]
    usage: Usage = field(default_factory=Usage)
    stage_calls: list[StageCall] = field(default_factory=list)
    # The latest, with no answers. It says who answered.
    outcome: Outcome | None = None

    def require_reads(self, states: int, blamed: str, fix: str) -> None:
        """Raises unless the questions may be asked about so many states."""
        if (reads := states * self.capacity.reads) > self.max_reads:
            reason = f"this request could take {reads} reads or more, and the cap is {self.max_reads}. {fix}"
            raise InvalidRequestError((blamed,), reason, "too_many_reads")

    async def compute(self, work: Callable[[], T]) -> T:
        """For work that grows with the state, and may count tokens."""
        return await compute(work, heavy=True, size=len(self.decision.state), threads=self.capacity.threads)

    def count_tokens(self, text: str) -> int:
        stop_if_cancelled()
        return self.capacity.count_tokens(text)

    async def ask_as_sent(self, decision: Decision, show_prompts: bool) -> Outcome:
        outcome = await self._decide(decision, show_prompts)
        self.usage.add(outcome.usage)
        return outcome

    async def ask(self, variants: Sequence[Variant], earlier: Answers) -> list[dict[int, Estimate]]:
        """`earlier` are the answers that the items may be shown."""
        found: dict[int, dict[int, Estimate]] = {}
        usages: list[Usage] = []

        async def ask(position: int) -> int:
            variant = variants[position]
            outcome = await self._decide(self._narrowed(variant, earlier), False)
            usages.append(outcome.usage)
            answers = outcome.without_reads().answers[-len(variant.items) :]
            found[position] = {
                index: answer
                for index, answer in zip(variant.items, answers, strict=True)
                if isinstance(answer, Estimate)
            }
            return outcome.usage.reads

        started = perf_counter()
        try:
            await self.fan_out(ask).run(range(len(variants)))
        finally:
            self.usage.add_concurrent(usages, perf_counter() - started)
        return [found[position] for position in range(len(variants))]

    async def views(self, variant: Variant, earlier: Answers) -> dict[int, View | None]:
        outcome = await self.ask_as_sent(self._narrowed(variant, earlier), True)
        return dict(zip(variant.items, outcome.views[-len(variant.items) :], strict=False))

    def _narrowed(self, variant: Variant, earlier: Answers) -> Decision:
        return narrowed(self.decision.about(self.decision.spell(variant.state())), variant.items, earlier)

    async def _decide(self, decision: Decision, show_prompts: bool) -> Outcome:
        outcome = await self.decide(replace(decision, show_prompts=show_prompts))
        self.stage_calls += outcome.stage_calls
        self.outcome = replace(outcome, answers=(), views=())
        return outcome
