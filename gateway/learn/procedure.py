"""From one question's rows to its policy: split, learn, plan, certify. The rows that certify shape nothing."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from gateway.core.decision import Estimate, options_in
from gateway.core.errors import shorten
from gateway.data import FileError
from gateway.jobs.evaluation.examples import NO_LABEL
from gateway.learn.binomial import fewest_rows
from gateway.learn.certifier import Certificate, Sample, certify
from gateway.learn.dataset import Dataset
from gateway.learn.evidence import figures_of, outcome_evidence, trial_evidence
from gateway.learn.forecasts import best_start, certifying_rows_needed
from gateway.learn.heads import HeadChooser
from gateway.learn.methods import Member, MethodChooser, in_thread
from gateway.learn.option_thresholds import OptionPlanner
from gateway.learn.options import FEWEST_ROWS, Budget, FitOptions
from gateway.learn.planning import Planner
from gateway.learn.reporter import Reporter
from gateway.learn.split import Split, split_rows
from gateway.learn.stages import FittedStage, Routed, Router
from gateway.learn.thresholds import Thresholds
from gateway.policy.evidence import Evidence
from gateway.policy.policy import HEAD, Policy, Stage
from gateway.policy.profile import StoredHead
from gateway.policy.risks import OptionMeasure, Risk

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

# However few rows a model is expected to get, the test has at most this many times `model_rows`.
_MOST_TIMES_MODEL_ROWS = 4


class FittedQuestion(NamedTuple):
    policy: Policy
    head: StoredHead | None
    evidence: Evidence
    # Rows that its stages had not learned, and what it made of them.
    held_out: Sequence[int]
    routed: Routed


class _Attempt(NamedTuple):
    # It has no stages yet, and says all else.
    base: Policy
    split: Split
    router: Router
    # One row of each of some messages. Every stage has an answer to it, out of fold.
    sample: list[int]
    evidence: dict[str, Any]


@dataclass
class QuestionFit:
    dataset: Dataset
    options: FitOptions
    # In order. With none, the head answers alone.
    members: Sequence[Member]
    encoder: "Encoder | None"
    reporter: Reporter
    # Set where each member is to be a stage: the threshold between them, should none be certified.
    escalate_below: float | None = None
    head_cost: float = 0.0

    async def run(self) -> FittedQuestion:
        budget, cases = self.options.budget, self.dataset.cases
        groups = await in_thread(self._groups)
        attempt = await self._attempt(groups, budget)
        evidence: dict[str, Any] = {"messages": len(set(groups))}
        if budget:
            planner = Planner(attempt.router, attempt.base, budget, self.options.keep_text)
            certificate, rows, found = await self._certify(attempt, groups, planner, budget)
            evidence |= found
            if certificate and certificate.passed:
                return self._result(
                    attempt, certificate.policy, rows, certificate.routed[0], evidence, "unseen"
                )
            if self.members and self.members[-1].is_teacher:
                # The teacher alone needs no test.
                policy = planner.teacher_alone()
                routed = await attempt.router.route(policy, attempt.sample)
                return self._result(attempt, policy, attempt.sample, routed, evidence, "out_of_fold")
            if len(attempt.split.learning) < len(cases):
                # With no guarantee to protect, the fit may have every row.
                attempt = await self._attempt(groups, None)
        policy = self._uncertified(attempt)
        routed = await attempt.router.route(policy, attempt.sample)
        return self._result(attempt, policy, attempt.sample, routed, evidence, "out_of_fold")

    def _groups(self) -> list[int]:
        cases, budget, groups = self.dataset.cases, self.options.budget, self.dataset.groups
        count = len({group for group, case in zip(groups, cases, strict=True) if case.label != NO_LABEL})
        name = shorten(self.dataset.id)
        if self.options.trains_head and count < FEWEST_ROWS:
            raise FileError(name, f"its rows are near copies of fewer than {FEWEST_ROWS} states. Add others.")
        if self.options.trains_head or count >= max(FEWEST_ROWS, 2 * fewest_rows(*budget) if budget else 0):
            return groups
        # A calibration memorises nothing, and a model may well read what a template fills in.
        firsts: dict[bytes, int] = {}
        states = [firsts.setdefault(case.fingerprint, row) for row, case in enumerate(cases)]
        if len(firsts) > count:
            self.reporter.say(
                f"The rows of {name} follow only {count:,} templates, so the bound is for those alone."
            )
        return states

    async def _attempt(self, groups: Sequence[int], budget: Budget | None) -> _Attempt:
        split = await in_thread(
            partial(
                split_rows,
                self.dataset.cases,
                groups,
                budget,
                self.dataset.option_risks,
                self.dataset.are_draws_reserved,
            )
        )
        if len(split.representatives) < FEWEST_ROWS // 2 and self.dataset.are_draws_reserved and budget:
            raise FileError(shorten(self.dataset.id), "too few of its rows teach. Label more.")
        dataset = await in_thread(partial(self.dataset.having_seen, split.learning))
        reads = any(not member.is_teacher for member in self.members)
        head, about_head = (
            await self._head(dataset, groups, split) if self.options.trains_head else (None, {})
        )
        if head:
            split = split.tried_on(head.answers)
        representatives = dataset.ordinary_among(list(split.representatives.values()))
        sample = representatives[: self.options.model_rows if reads else None]
        # Rows that are out of scope have no option to compare answers with. They count where thresholds are set.
        compared = [row for row in sample if dataset.cases[row].label != NO_LABEL]
        chooser = MethodChooser(dataset, self.options, head, compared)
        if self.escalate_below is None:
            stages = await chooser.for_one_model(next(iter(self.members), None))
        else:
            stages = await chooser.for_cascade(self.members, self.escalate_below)
        labels = [self.dataset.cases[row].label for row in compared]
        evidence = about_head | {
            "fitting_rows": len(split.learning),
            "compared_on_rows": len(compared),
            "methods": {name: figures_of(one.tolist(), labels) for name, one in chooser.tried.items()},
            "without_profile": None
            if chooser.unprofiled is None
            else figures_of(chooser.unprofiled.tolist(), labels),
        }
        if len(stages) == 1 and stages[0].head:
            # It has been tried on every message, and not only on the model's sample.
            sample = representatives
        costed = (replace(one, cost=self.head_cost) if one.head else one for one in stages)
        base = Policy((), shape=dataset.shape, windowing=dataset.windowing)
        return _Attempt(
            base, split, Router(dataset.cases, {one.stage.model: one for one in costed}), sample, evidence
        )

    async def _head(
        self, dataset: Dataset, groups: Sequence[int], split: Split
    ) -> tuple[FittedStage, dict[str, Any]]:
        """Also gives evidence."""
        representatives = list(split.representatives.values())
        chooser = HeadChooser(
            dataset, groups, split.teaching, representatives, self.options, self.encoder, self.reporter
        )
        head, answers = await in_thread(chooser.choose)

        def classify(rows: list[int]) -> list[Estimate]:
            states = list(dict.fromkeys(dataset.cases[row].state for row in rows))
            found = dict(zip(states, head.answer(states), strict=True))
            return [found[dataset.cases[row].state] for row in rows]

        stage = FittedStage(
            Stage(HEAD, 0.0), answers, lambda rows: in_thread(partial(classify, rows)), head.stored
        )
        return stage, chooser.evidence

    async def _certify(
        self, attempt: _Attempt, groups: Sequence[int], planner: Planner, budget: Budget
    ) -> tuple[Certificate | None, list[int], dict[str, Any]]:
        """Also gives the rows of traffic that it was tested on, and evidence."""
        split, router, cases = attempt.split, attempt.router, self.dataset.cases
        is_read = [name for name, one in router.stages.items() if name != HEAD and not one.stage.is_teacher]
        most = self.options.model_rows if is_read else len(cases)
        drawn = _like_traffic(attempt, groups, most)
        # A state that is read once is known for all of its rows.
        frequent = {cases[row].state for row in set(drawn).intersection(split.frequent)}
        await planner.withhold([row for row in split.frequent if cases[row].state in frequent])
        wordings = set(planner.base.withheld)
        withheld = Counter(case.wording for case in cases if case.wording in wordings)
        evidence: dict[str, Any] = {"withheld_messages": len(withheld), "withheld_rows": withheld.total()}

        messages = await planner.observe(attempt.sample)
        traffic = await planner.observe(drawn) if frequent else messages
        steps = await in_thread(partial(planner.propose, messages))

        async def policies_for(samples: Sequence[list[int]]) -> list[Policy]:
            if self.dataset.option_risks:
                rows = [drawn if frequent else attempt.sample, attempt.sample]
                options = await self._option_planner(attempt, planner, steps, rows, samples, most)
                return list(dict.fromkeys(planner.policy(*step) for step in await in_thread(options.plan)))
            start = best_start(steps, [(traffic, len(samples[0])), (messages, len(samples[1]))], budget)
            return list(dict.fromkeys(map(planner.policy, steps[start:])))

        certificate, samples = None, [split.traffic, split.messages]
        if split.traffic and is_read:
            # Fixed before any of them is looked at, so that the test stays exact.
            asked = (await router.route((await policies_for(samples))[0], attempt.sample)).asked
            share = max(1 / _MOST_TIMES_MODEL_ROWS, *(asked[name] / len(attempt.sample) for name in is_read))
            samples = [rows[: int(most / share)] for rows in samples]
        if split.traffic:
            tested = [Sample(rows, [Risk(budget.max_error), *self._risks("precision")]) for rows in samples]
            # Only an option's own rows bear on its recall, so a model that reads few rows can still read those.
            tested += [
                Sample(self._rows_with(risk, rows)[:most], [risk])
                for risk in self._risks("recall")
                for rows in (split.traffic, split.messages)
            ]
            certificate = await certify(await policies_for(samples), router, tested, budget.chance)
            evidence |= trial_evidence(certificate) | {
                "certifying_rows": len(samples[0]),
                "certifying_rows_unread": len(split.traffic) - len(samples[0]),
                "certifying_messages": len(samples[1]),
            }
        if not (certificate and certificate.passed) and (
            needed := certifying_rows_needed(steps, messages, budget)
        ):
            # Half of them certify. An unlucky sample may fail where most would pass.
            evidence["rows_needed"] = max(2 * needed, math.ceil(1.5 * len(set(groups))))
        return certificate, samples[0], evidence

    async def _option_planner(
        self,
        attempt: _Attempt,
        planner: Planner,
        steps: Sequence[Thresholds],
        teaching: Sequence[list[int]],
        certifying: Sequence[list[int]],
        most: int,
    ) -> OptionPlanner:
        split, recalls = attempt.split, {}
        messages = list(split.representatives.values())
        for risk in self._risks("recall"):
            own = self._rows_with(risk, messages)
            expected = min(len(split.traffic), len(split.messages)) * len(own) // len(messages)
            recalls[risk] = await planner.sample(own[:most], self.dataset.option_risks, min(most, expected))
        samples = [
            await planner.sample(rows, self.dataset.option_risks, len(like))
            for rows, like in zip(teaching, certifying, strict=True)
        ]
        return OptionPlanner(steps, samples, recalls, self._risks("precision"), planner.budget)

    def _risks(self, measure: OptionMeasure) -> list[Risk]:
        return [risk for risk in self.dataset.option_risks if risk.measure == measure]

    def _rows_with(self, risk: Risk, rows: Sequence[int]) -> list[int]:
        return [row for row in rows if risk.option in options_in(self.dataset.cases[row].label)]

    def _uncertified(self, attempt: _Attempt) -> Policy:
        stages = [one.stage for one in attempt.router.stages.values()]
        has_use = stages[0].escalate_below is not None or stages[-1].uses_head or self.options.keep_text
        return replace(attempt.base, stages=tuple(stages if has_use else stages[1:]))

    def _result(
        self,
        attempt: _Attempt,
        policy: Policy,
        rows: Sequence[int],
        routed: Routed,
        evidence: dict[str, Any],
        kind: str,
    ) -> FittedQuestion:
        cases, stages = self.dataset.cases, attempt.router.stages
        head = stages[HEAD].head if policy.stages[0].model == HEAD else None
        if head and not (self.options.keep_text or policy.stages[-1].shows_examples):
            head = head.model_copy(update={"texts": None})
        drawn = sum(case.random for case in cases)
        labels = [row.label for row in routed.outcomes]
        inside = [at for at, label in enumerate(labels) if label != NO_LABEL]
        about_rows: dict[str, Any] = {
            "rows": len(cases),
            "random_rows": drawn if drawn < len(cases) else None,
            "options_without_rows": self.dataset.options_without_rows,
            "out_of_scope_rows": sum(case.label == NO_LABEL and not case.record for case in cases),
            kind: figures_of(
                [routed.answers[at].probabilities for at in inside], [labels[at] for at in inside]
            ),
        }
        found = Evidence(
            **attempt.evidence,
            **evidence,
            **about_rows,
            **outcome_evidence(policy, routed, stages, self.dataset.option_names),
        )
        return FittedQuestion(policy, head, found, rows, routed)


def _like_traffic(attempt: _Attempt, groups: Sequence[int], most: int) -> list[int]:
    """Some rows that taught, in their own mix. For a message that is not frequent, its representative stands in."""
    split, cases = attempt.split, attempt.router.cases
    drawn = [row for row in split.learning[: split.tried_rows] if cases[row].random][:most]
    known = {*attempt.sample, *split.frequent}
    return [row for row in (split.representatives.get(groups[row], row) for row in drawn) if row in known]
