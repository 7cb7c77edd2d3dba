"""Plans the sequence of policies to test, on the rows that taught."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy

from gateway.learn.binomial import at_most, errors_allowed, fewest_rows
from gateway.learn.options import Budget
from gateway.learn.stages import FittedStage, Routed, Router
from gateway.learn.thresholds import Observed, Thresholds, propose
from gateway.policy.policy import HEAD, Policy
from gateway.policy.routing import objection

# A frequent message is withheld if its errors would be this unlikely at the bound.
_CLEARLY = 0.01
# Chances to pass.
_SAFE, _LIKELY = 0.995, 0.8
_MOST_ROWS = 25_000
# Five equally likely values of a standard normal, standing for the number of rows that a policy automates.
_SPREAD = [NormalDist().inv_cdf(share) for share in (0.1, 0.3, 0.5, 0.7, 0.9)]


class Forecast(NamedTuple):
    """What a policy is expected to make of a sample."""

    automated: float
    error: float
    # The rows that `error` rests on.
    rows: int

    def chance_to_pass(self, rows: int, budget: Budget) -> float:
        deviation = math.sqrt(rows * self.automated * (1 - self.automated))
        counts = (min(rows, max(0, round(rows * self.automated + z * deviation))) for z in _SPREAD)
        return fmean(at_most(errors_allowed(count, *budget), count, self.error) for count in counts)


@dataclass
class Planner:
    router: Router
    # It has no stages yet, and says all else.
    base: Policy
    budget: Budget
    keeps_head: bool

    def policy(self, thresholds: Thresholds) -> Policy:
        """A stage whose answer never stands is left out, unless it is the last or the last needs it."""
        stages = [one.stage for one in self.router.stages.values()]
        free = dict(zip((one.stage.model for one in self._answering), thresholds, strict=True))
        kept = []
        for stage in stages:
            least = 0.0 if stage.is_teacher else free.get(stage.model)
            is_needed = stage is stages[-1] or (
                stage.model == HEAD and (self.keeps_head or stages[-1].uses_head)
            )
            if least is not None or is_needed:
                kept.append(replace(stage, escalate_below=least, threshold=least))
        return replace(self.base, stages=tuple(kept))

    def teacher_alone(self) -> Policy:
        return self.policy((None,) * len(self._answering))

    async def withhold(self, frequent: Sequence[int]) -> None:
        """Of the rows of frequent messages. One that no stage can answer well would cost all automation."""
        by_wording = defaultdict(list)
        for row in frequent:
            by_wording[self.router.cases[row].wording].append(row)
        stages = [stage for stage in self._answering if not stage.stage.is_teacher]
        # All at once, so that the models read them side by side.
        await self._observe_all(frequent)
        withheld = []
        for wording, rows in by_wording.items():
            counts = [_surer_half(await self._observe(stage, rows)) for stage in stages]
            bound = self.budget.max_error
            is_bad = any(at_most(count - errors, count, 1 - bound) < _CLEARLY for errors, count in counts)
            if is_bad and not any(count and errors <= bound * count for errors, count in counts):
                withheld.append(wording)
        self.base = replace(self.base, withheld=tuple(sorted(withheld)))

    async def sequence(self, messages: Sequence[int]) -> list[Policy]:
        costs = [stage.cost for stage in self._answering]
        steps = propose(await self._observe_all(messages), costs, self.budget.max_error)
        return list(dict.fromkeys(map(self.policy, steps)))

    async def from_best_start(
        self, policies: Sequence[Policy], samples: Sequence[tuple[Sequence[int], int]]
    ) -> Sequence[Policy]:
        """Each sample is some rows that taught, and how many like them will certify.

        The strictest policy automates too few rows to pass, and would end the sequence at once.
        """
        chances: list[float] = []
        error_chances = [await self._error_chances(rows) for rows, _ in samples]
        for policy in policies:
            chance = 1.0
            for (rows, count), known in zip(samples, error_chances, strict=True):
                forecast = _forecast(await self.router.route(policy, rows), known)
                is_over = forecast.error >= self.budget.max_error
                chance = min(
                    chance, -forecast.error if is_over else forecast.chance_to_pass(count, self.budget)
                )
            chances.append(chance)
            # Among the safe ones the strictest, since the rows that planned them flatter the bold ones most.
            if chance >= _SAFE:
                break
        return policies[chances.index(max(chances)) :]

    async def certifying_rows_needed(self, policies: Sequence[Policy], rows: Sequence[int]) -> int | None:
        """An estimate of how many would probably pass some policy. None if no number is likely to."""
        known, bound, hopes = await self._error_chances(rows), self.budget.max_error, []
        for policy in policies:
            forecast = _forecast(await self.router.route(policy, rows), known)
            if forecast.rows and (error := forecast.error) < bound:
                # The best of many looks better than it is. That may take up to half of its margin.
                doubt = math.sqrt(error * (1 - error) / forecast.rows)
                hopes.append(forecast._replace(error=min(error + doubt, (error + bound) / 2)))
        needed = fewest_rows(*self.budget)
        while hopes and needed <= _MOST_ROWS:
            if any(hope.chance_to_pass(needed, self.budget) >= _LIKELY for hope in hopes):
                return needed
            needed = math.ceil(needed * 1.2)
        return None

    @property
    def _answering(self) -> list[FittedStage]:
        """Without a head that only serves another stage."""
        return [one for one in self.router.stages.values() if one.stage.escalate_below is not None]

    async def _observe_all(self, rows: Sequence[int]) -> list[Observed]:
        return [await self._observe(stage, rows) for stage in self._answering]

    async def _observe(self, stage: FittedStage, rows: Sequence[int]) -> Observed:
        pairs = list(zip(await stage.answer(rows), (self.router.cases[row] for row in rows), strict=True))
        confidence = [-1.0 if case.doubt or objection(one) else max(one.probabilities) for one, case in pairs]
        if stage.stage.is_teacher:
            confidence = [1.0] * len(rows)
        return Observed(
            numpy.array(confidence), numpy.array([one.best != case.label for one, case in pairs], bool)
        )

    async def _error_chances(self, rows: Sequence[int]) -> dict[str, list[float]]:
        pairs = zip(self._answering, await self._observe_all(rows), strict=True)
        return {stage.stage.model: observed.error_chances.tolist() for stage, observed in pairs}


def _forecast(routed: Routed, error_chances: dict[str, list[float]]) -> Forecast:
    errors = sum(
        error_chances[verdict.stage.model][place]
        for place, verdict in enumerate(routed.verdicts)
        if verdict.stage and verdict.automated
    )
    return Forecast(
        routed.automated / len(routed.verdicts), errors / max(1, routed.automated), routed.automated
    )


def _surer_half(observed: Observed) -> tuple[int, int]:
    """Its errors and its rows. Where a template's numbers decide, a threshold can still tell good answers from bad."""
    surer = observed.confidence >= max(0, numpy.median(observed.confidence) - 1e-4)
    return int(observed.wrong[surer].sum()), int(surer.sum())
