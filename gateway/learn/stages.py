"""The stages of a question while it is fitted, and its rows' way through them."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

from gateway.core.decision import Estimate
from gateway.learn.dataset import Case
from gateway.policy.policy import Policy, Stage
from gateway.policy.profile import StoredHead
from gateway.policy.risks import Answered
from gateway.policy.routing import Circumstances, Verdict, route


@dataclass(frozen=True)
class FittedStage:
    # With no certified threshold. Its `escalate_below` is for a policy that gets none.
    stage: Stage
    # By row. For those that it was fitted to they are out of fold, and others are added as they are needed.
    answers: dict[int, Estimate]
    # Answers rows just as serving will.
    ask: Callable[[list[int]], Awaitable[list[Estimate]]]
    head: StoredHead | None = None
    # Of one answer.
    cost: float = 0.0

    async def answer(self, rows: Sequence[int]) -> list[Estimate]:
        if missing := [row for row in dict.fromkeys(rows) if row not in self.answers]:
            self.answers.update(zip(missing, await self.ask(missing), strict=True))
        return [self.answers[row] for row in rows]

    def escalating_below(self, least: float | None) -> "FittedStage":
        return replace(self, stage=replace(self.stage, escalate_below=least))


class Routed(NamedTuple):
    """What a policy made of some rows. The first three have an entry for each."""

    verdicts: list[Verdict]
    answers: list[Estimate]
    outcomes: list[Answered]
    # By stage, the rows that reached it.
    asked: Counter[str]

    @property
    def automated(self) -> int:
        return sum(verdict.automated for verdict in self.verdicts)


class _RowAnswers(dict[str, Estimate]):
    """Those that `route` has looked at. Each row is routed by many policies, and most answers are known by then."""

    def __init__(self, row: int, stages: Mapping[str, FittedStage]) -> None:
        self._row, self._stages = row, stages

    def get(self, name: str, default: Any = None) -> Any:
        answer = self._stages[name].answers.get(self._row)
        return default if answer is None else self.setdefault(name, answer)


@dataclass(frozen=True)
class Router:
    cases: Sequence[Case]
    stages: Mapping[str, FittedStage]

    async def route(self, policy: Policy, rows: Sequence[int], down: str | None = None) -> Routed:
        """Takes the rows through `route`, as serving takes requests. A stage is asked only what reaches it."""
        failed, withheld = {down: ""} if down is not None else {}, set(policy.withheld)
        cases = [self.cases[row] for row in rows]
        circumstances = [Circumstances(case.doubt, case.wording in withheld, failed=failed) for case in cases]
        answers = [_RowAnswers(row, self.stages) for row in rows]
        verdicts: list[Verdict] = [Verdict(None)] * len(rows)
        open_places: Sequence[int] = range(len(rows))
        while open_places:
            waiting = defaultdict(list)
            for place in open_places:
                verdicts[place] = verdict = route(policy, answers[place], circumstances[place])
                if verdict.stage and verdict.stage.model not in answers[place]:
                    waiting[verdict.stage.model].append(place)
            for name, places in waiting.items():
                await self.stages[name].answer([rows[place] for place in places])
            open_places = [place for places in waiting.values() for place in places]
            # With every answer at hand nothing else would yield, and the loop may be a server's.
            await asyncio.sleep(0)
        final = [
            own[verdict.stage.model] for own, verdict in zip(answers, verdicts, strict=True) if verdict.stage
        ]
        outcomes = [
            Answered(case.label, answer.picked, verdict.automated)
            for case, answer, verdict in zip(cases, final, verdicts, strict=True)
        ]
        return Routed(verdicts, final, outcomes, Counter(chain.from_iterable(answers)))
