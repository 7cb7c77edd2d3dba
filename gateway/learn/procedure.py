"""From one question's rows to its policy: split, learn, plan, certify. The rows that certify shape nothing."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from gateway.core.errors import shorten
from gateway.data import FileError
from gateway.learn.binomial import fewest_rows
from gateway.learn.certifier import Certificate, certify
from gateway.learn.dataset import Dataset
from gateway.learn.evidence import figures_of, outcome_evidence, trial_of
from gateway.learn.forecasts import best_start, certifying_rows_needed
from gateway.learn.methods import Member, MethodChooser, in_thread
from gateway.learn.near_copies import group_near_copies
from gateway.learn.options import FEWEST_ROWS, Budget, FitOptions
from gateway.learn.planning import Planner
from gateway.learn.reporter import Reporter
from gateway.learn.split import Split, split_rows
from gateway.learn.stages import Routed, Router
from gateway.learners.learner import TextEncoder
from gateway.policy.evidence import Evidence
from gateway.policy.policy import HEAD, Policy
from gateway.policy.profile import StoredHead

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
    encoder: TextEncoder | None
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
            planner = Planner(attempt.router, self._base, budget, self.options.keep_text)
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
        policy = self._uncertified(attempt.router)
        routed = await attempt.router.route(policy, attempt.sample)
        return self._result(attempt, policy, attempt.sample, routed, evidence, "out_of_fold")

    @property
    def _base(self) -> Policy:
        return Policy((), shape=self.dataset.shape, windowing=self.dataset.windowing)

    def _groups(self) -> list[int]:
        cases, budget, shape = self.dataset.cases, self.options.budget, self.dataset.shape
        groups: list[int] = group_near_copies([shape.wording(case.content) for case in cases]).tolist()
        count, name = len(set(groups)), shorten(self.dataset.id)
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
        split = await in_thread(partial(split_rows, self.dataset.cases, groups, budget))
        reads = any(not member.is_teacher for member in self.members)
        sample = list(split.representatives.values())[: self.options.model_rows if reads else None]
        chooser = MethodChooser(
            self.dataset, groups, split, self.options, self.encoder, self.reporter, sample
        )
        if self.escalate_below is None:
            stages = await chooser.for_one_model(next(iter(self.members), None))
        else:
            stages = await chooser.for_cascade(self.members, self.escalate_below)
        labels = [self.dataset.cases[row].label for row in sample]
        evidence = {
            "fitting_rows": len(split.learning),
            "compared_on_rows": len(sample),
            "methods": {name: figures_of(one.tolist(), labels) for name, one in chooser.tried.items()},
            "without_profile": None
            if chooser.unprofiled is None
            else figures_of(chooser.unprofiled.tolist(), labels),
        }
        if len(stages) == 1 and stages[0].head:
            # It has been tried on every message, and not only on the model's sample.
            sample = list(split.representatives.values())
        costed = (replace(one, cost=self.head_cost) if one.head else one for one in stages)
        return _Attempt(
            split, Router(self.dataset.cases, {one.stage.model: one for one in costed}), sample, evidence
        )

    async def _certify(
        self, attempt: _Attempt, groups: Sequence[int], planner: Planner, budget: Budget
    ) -> tuple[Certificate | None, list[int], dict[str, Any]]:
        """Also gives the rows of traffic that it was tested on, and evidence."""
        split, router, cases = attempt.split, attempt.router, self.dataset.cases
        is_read = [name for name, one in router.stages.items() if name != HEAD and not one.stage.is_teacher]
        drawn = _like_traffic(attempt, groups, self.options.model_rows if is_read else len(cases))
        # A state that is read once is known for all of its rows.
        frequent = {cases[row].state for row in set(drawn).intersection(split.frequent)}
        await planner.withhold([row for row in split.frequent if cases[row].state in frequent])
        wordings = set(planner.base.withheld)
        withheld = Counter(case.wording for case in cases if case.wording in wordings)
        evidence: dict[str, Any] = {"withheld_messages": len(withheld), "withheld_rows": withheld.total()}

        messages = await planner.observe(attempt.sample)
        traffic = await planner.observe(drawn) if frequent else messages
        steps = await in_thread(partial(planner.propose, messages))

        def policies_for(samples: Sequence[list[int]]) -> list[Policy]:
            start = best_start(steps, [(traffic, len(samples[0])), (messages, len(samples[1]))], budget)
            return list(dict.fromkeys(map(planner.policy, steps[start:])))

        certificate, samples = None, [split.traffic, split.messages]
        if split.traffic and is_read:
            # Fixed before any of them is looked at, so that the test stays exact.
            asked = (await router.route(policies_for(samples)[0], attempt.sample)).asked
            share = max(1 / _MOST_TIMES_MODEL_ROWS, *(asked[name] / len(attempt.sample) for name in is_read))
            samples = [rows[: int(self.options.model_rows / share)] for rows in samples]
        if split.traffic:
            certificate = await certify(policies_for(samples), router, samples, budget.risks, budget.chance)
            trials = list(map(trial_of, certificate.routed, certificate.holds))
            evidence |= {
                "certifying_rows": len(samples[0]),
                "certifying_rows_unread": len(split.traffic) - len(samples[0]),
                "certifying_messages": len(samples[1]),
                "trial": trials[0],
                "trial_on_messages": trials[1],
            }
        if not (certificate and certificate.passed) and (
            needed := certifying_rows_needed(steps, messages, budget)
        ):
            # Half of them certify. An unlucky sample may fail where most would pass.
            evidence["rows_needed"] = max(2 * needed, math.ceil(1.5 * len(set(groups))))
        return certificate, samples[0], evidence

    def _uncertified(self, router: Router) -> Policy:
        stages = [one.stage for one in router.stages.values()]
        has_use = stages[0].escalate_below is not None or stages[-1].uses_head or self.options.keep_text
        return replace(self._base, stages=tuple(stages if has_use else stages[1:]))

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
        about_rows: dict[str, Any] = {
            "rows": len(cases),
            "random_rows": drawn if drawn < len(cases) else None,
            "options_without_rows": self.dataset.options_without_rows,
            kind: figures_of([one.probabilities for one in routed.answers], routed.outcomes.labels.tolist()),
        }
        found = Evidence(
            **attempt.evidence, **evidence, **about_rows, **outcome_evidence(policy, routed, stages)
        )
        return FittedQuestion(policy, head, found, rows, routed)


def _like_traffic(attempt: _Attempt, groups: Sequence[int], most: int) -> list[int]:
    """Some rows that taught, in their own mix. For a message that is not frequent, its representative stands in."""
    split, cases = attempt.split, attempt.router.cases
    drawn = [row for row in split.learning if cases[row].random][:most]
    known = {*attempt.sample, *split.frequent}
    return [row for row in (split.representatives.get(groups[row], row) for row in drawn) if row in known]
