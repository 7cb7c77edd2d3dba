"""Plans the policies of a question that has bounds for single options. It sees only rows that taught.

One sequence has to loosen several thresholds, and it ends when any bound fails. So many combinations are made, each
as bold as some chance of passing allows. The sequence has those that automate more than every safer one.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from gateway.concurrency import stop_if_cancelled
from gateway.learn.forecasts import Forecast, forecast_of
from gateway.learn.options import Budget
from gateway.learn.thresholds import Observed, Thresholds, just_below
from gateway.learners.logits import Floats
from gateway.policy.risks import OptionThreshold, Risk

Flags = NDArray[numpy.bool_]

_CHANCES = (0.9995, 0.998, 0.99, 0.97, 0.94, 0.9, 0.85, 0.78, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02)
_PRECISION_CUTS = 40


class OfOption(NamedTuple):
    """One stage's answers to some rows, as far as one option goes."""

    probability: Floats
    is_answered: Flags
    is_labelled: Flags


class PlanningSample(NamedTuple):
    # These have an entry for each stage.
    observed: Sequence[Observed]
    options: Mapping[Risk, Sequence[OfOption]]
    # How many rows like these will certify.
    certifying: int

    def under(self, cuts: Sequence[OptionThreshold]) -> list[Observed]:
        """An answer that one of them stops may not stand at any threshold."""
        found = []
        for stage, observed in enumerate(self.observed):
            confidence = observed.confidence
            for cut in cuts:
                own = self.options[cut.risk][stage]
                confidence = numpy.where(cut.stops(own.is_answered, own.probability), -1.0, confidence)
            found.append(observed._replace(confidence=confidence))
        return found

    def automated(self, risk: Risk, thresholds: Thresholds, cuts: Sequence[OptionThreshold]) -> OfOption:
        """The answers that stand, whichever stage gave them."""
        waiting, parts = numpy.ones(len(self.observed[0].wrong), bool), []
        for observed, own, least in zip(self.under(cuts), self.options[risk], thresholds, strict=True):
            stands = waiting & (observed.confidence >= (math.inf if least is None else least))
            parts.append([column[stands] for column in own])
            waiting &= ~stands
        return OfOption(*map(numpy.concatenate, zip(*parts, strict=True)))


class Step(NamedTuple):
    thresholds: Thresholds
    cuts: tuple[OptionThreshold, ...]


@dataclass(frozen=True)
class OptionPlanner:
    # From strict to bold, as they would be with no bound but the overall one.
    steps: Sequence[Thresholds]
    # Of traffic, and then of messages.
    samples: Sequence[PlanningSample]
    # For each bound on recall: rows that have its option.
    recalls: Mapping[Risk, PlanningSample]
    precisions: Sequence[Risk]
    budget: Budget

    def plan(self) -> list[Step]:
        chances = {step: self._chance_to_pass(step) for step in dict.fromkeys(self._combinations())}
        shares = {
            step: forecast_of(step.thresholds, self.samples[0].under(step.cuts)).automated for step in chances
        }
        kept: list[Step] = []
        for step in sorted(chances, key=lambda step: (-chances[step], -shares[step])):
            if not kept or shares[step] > shares[kept[-1]]:
                kept.append(step)
        return kept

    def _combinations(self) -> Iterator[Step]:
        for_recall = (tuple(self._recall_cut(risk, chance) for risk in self.recalls) for chance in _CHANCES)
        for first in dict.fromkeys(for_recall):
            for chance in _CHANCES[:: 2 if self.recalls else 1]:
                stop_if_cancelled()
                yield self._step(first, chance)

    def _step(self, for_recall: Sequence[OptionThreshold], chance: float) -> Step:
        cuts, thresholds = list(for_recall), self._thresholds(for_recall, chance)
        for risk in self.precisions:
            cuts.append(self._precision_cut(risk, thresholds, cuts, chance))
        return Step(self._thresholds(cuts, chance) if self.precisions else thresholds, tuple(cuts))

    def _thresholds(self, cuts: Sequence[OptionThreshold], chance: float) -> Thresholds:
        under, tried = [sample.under(cuts) for sample in self.samples], {}
        for thresholds in reversed(self.steps):
            tried[thresholds] = self._chance_of_error(thresholds, under)
            if tried[thresholds] >= chance:
                return thresholds
        return max(tried, key=tried.__getitem__)

    def _recall_cut(self, risk: Risk, chance: float) -> OptionThreshold:
        """It counts on no other threshold to catch a row."""
        sample = self.recalls[risk]
        lowest = numpy.min(
            [
                numpy.where(own.is_answered | (observed.confidence < 0), math.inf, own.probability)
                for observed, own in zip(sample.observed, sample.options[risk], strict=True)
            ],
            axis=0,
        )
        ranked, missed = numpy.sort(lowest[numpy.isfinite(lowest)]), 0
        while missed < len(ranked) and self._chance_of_recall(risk, missed + 1) >= chance:
            missed += 1
        if missed or self._chance_of_recall(risk, 0) >= chance:
            return OptionThreshold(risk, just_below(ranked[missed], ranked) if missed < len(ranked) else 1.0)
        # Too few rows to be so sure, even with no miss. New ones may well go lower than these did.
        return OptionThreshold(risk, float(ranked.min(initial=0.5)) * (1 - chance) ** 0.5)

    def _precision_cut(
        self, risk: Risk, thresholds: Thresholds, cuts: Sequence[OptionThreshold], chance: float
    ) -> OptionThreshold:
        automated = [sample.automated(risk, thresholds, cuts) for sample in self.samples]
        answers = automated[-1].probability[automated[-1].is_answered]
        shares = numpy.linspace(0, 1, _PRECISION_CUTS, endpoint=False)
        for level in numpy.unique(numpy.quantile(answers, shares, method="lower")) if len(answers) else ():
            least = just_below(level, answers) or float(level) - 1e-6
            if self._chance_of_precision(risk, automated, least) >= chance:
                return OptionThreshold(risk, least)
        return OptionThreshold(risk, None)

    def _chance_to_pass(self, step: Step) -> float:
        chances = [self._chance_of_error(step.thresholds, [one.under(step.cuts) for one in self.samples])]
        for cut in step.cuts:
            if (risk := cut.risk) in self.recalls:
                answers = self.recalls[risk].automated(risk, *step)
                chances.append(self._chance_of_recall(risk, int((~answers.is_answered).sum())))
            elif cut.probability is not None:
                automated = [sample.automated(risk, *step) for sample in self.samples]
                chances.append(self._chance_of_precision(risk, automated, cut.probability))
        return math.prod(chances) if min(chances) > 0 else min(chances)

    def _chance_of_error(self, thresholds: Thresholds, under: Sequence[Sequence[Observed]]) -> float:
        return min(
            forecast_of(thresholds, observed).wary_chance_to_pass(sample.certifying, self.budget)
            for observed, sample in zip(under, self.samples, strict=True)
        )

    def _chance_of_recall(self, risk: Risk, missed: int) -> float:
        sample = self.recalls[risk]
        rows = len(sample.observed[0].wrong)
        forecast = Forecast(1.0, missed / max(1, rows), rows)
        return forecast.wary_chance_to_pass(sample.certifying, self.budget._replace(max_error=risk.bound))

    def _chance_of_precision(self, risk: Risk, automated: Sequence[OfOption], least: float) -> float:
        chances = []
        for own, sample in zip(automated, self.samples, strict=True):
            answers = Observed(own.probability[own.is_answered], ~own.is_labelled[own.is_answered])
            forecast = forecast_of((least,), [answers])
            forecast = forecast._replace(automated=forecast.rows / len(sample.observed[0].wrong))
            chances.append(
                forecast.wary_chance_to_pass(sample.certifying, self.budget._replace(max_error=risk.bound))
            )
        return min(chances)
