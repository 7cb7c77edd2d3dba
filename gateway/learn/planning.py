"""Makes policies of thresholds, and finds the frequent messages that they must withhold. It sees no certifying row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy

from gateway.core.decision import options_in
from gateway.learn.binomial import at_most
from gateway.learn.option_thresholds import OfOption, PlanningSample
from gateway.learn.options import Budget
from gateway.learn.stages import FittedStage, Router
from gateway.learn.thresholds import Observed, Thresholds, propose
from gateway.policy.policy import HEAD, Policy
from gateway.policy.risks import OptionThreshold, Risk
from gateway.policy.routing import objection

# A frequent message is withheld if its errors would be this unlikely at the bound.
_CLEARLY = 0.01


@dataclass
class Planner:
    router: Router
    # It has no stages yet, and says all else.
    base: Policy
    budget: Budget
    keeps_head: bool

    def policy(self, thresholds: Thresholds, cuts: tuple[OptionThreshold, ...] = ()) -> Policy:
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
        return replace(self.base, stages=tuple(kept), option_thresholds=cuts)

    def teacher_alone(self) -> Policy:
        return self.policy((None,) * len(self._answering))

    async def withhold(self, frequent: Sequence[int]) -> None:
        """Of the rows of frequent messages. One that no stage can answer well would cost all automation."""
        by_wording = defaultdict(list)
        for row in frequent:
            by_wording[self.router.cases[row].wording].append(row)
        stages = [stage for stage in self._answering if not stage.stage.is_teacher]
        # All at once, so that the models read them side by side.
        await self.observe(frequent)
        withheld = []
        for wording, rows in by_wording.items():
            counts = [_surer_half(await self._observe(stage, rows)) for stage in stages]
            bound = self.budget.max_error
            is_bad = any(at_most(count - errors, count, 1 - bound) < _CLEARLY for errors, count in counts)
            if is_bad and not any(count and errors <= bound * count for errors, count in counts):
                withheld.append(wording)
        self.base = replace(self.base, withheld=tuple(sorted(withheld)))

    async def observe(self, rows: Sequence[int]) -> list[Observed]:
        """For each stage that may answer."""
        return [await self._observe(stage, rows) for stage in self._answering]

    async def sample(self, rows: Sequence[int], risks: Sequence[Risk], certifying: int) -> PlanningSample:
        options = {
            risk: [await self._of_option(stage, rows, risk) for stage in self._answering] for risk in risks
        }
        return PlanningSample(await self.observe(rows), options, certifying)

    def propose(self, messages: Sequence[Observed]) -> list[Thresholds]:
        return propose(messages, [stage.cost for stage in self._answering], self.budget.max_error)

    @property
    def _answering(self) -> list[FittedStage]:
        """Without a head that only serves another stage."""
        return [one for one in self.router.stages.values() if one.stage.escalate_below is not None]

    async def _observe(self, stage: FittedStage, rows: Sequence[int]) -> Observed:
        pairs = list(zip(await stage.answer(rows), (self.router.cases[row] for row in rows), strict=True))
        withheld = set(self.base.withheld)
        confidence = [
            -1.0 if case.doubt or case.wording in withheld or objection(one) else one.top_probability
            for one, case in pairs
        ]
        wrong = numpy.array([one.picked != case.label for one, case in pairs], bool)
        return Observed(numpy.ones(len(rows)) if stage.stage.is_teacher else numpy.array(confidence), wrong)

    async def _of_option(self, stage: FittedStage, rows: Sequence[int], risk: Risk) -> OfOption:
        answers = await stage.answer(rows)
        is_answered = numpy.array([risk.option in options_in(one.picked) for one in answers], bool)
        probability = numpy.array([one.probabilities[risk.option] for one in answers])
        return OfOption(
            # No threshold stops a teacher, which is as good as being sure.
            is_answered.astype(float) if stage.stage.is_teacher else probability,
            is_answered,
            numpy.array([risk.option in options_in(self.router.cases[row].label) for row in rows], bool),
        )


def _surer_half(observed: Observed) -> tuple[int, int]:
    """Its errors and its rows. Where a template's numbers decide, a threshold can still tell good answers from bad."""
    surer = observed.confidence >= max(0, numpy.median(observed.confidence) - 1e-4)
    return int(observed.wrong[surer].sum()), int(surer.sum())
