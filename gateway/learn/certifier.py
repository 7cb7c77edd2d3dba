"""Tests policies on rows that taught nothing.

They are tested in a fixed sequence that stops at the first failure, which needs no correction for multiple testing
(Learn then Test, Angelopoulos et al. 2021). That is so only while the sequence owes nothing to the rows that test
it. Each test must pass for every risk on every sample, so more of either need no correction.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gateway.learn.binomial import errors_allowed
from gateway.learn.stages import Routed, Router
from gateway.policy.policy import HEAD, Policy
from gateway.policy.risks import Risk, Tally


class Sample(NamedTuple):
    rows: Sequence[int]
    # Those that are tested on them.
    risks: Sequence[Risk]


class Finding(NamedTuple):
    risk: Risk
    tally: Tally
    holds: bool


class Certificate(NamedTuple):
    # The last that passed or, if none did, the first.
    policy: Policy
    # For each sample: what it made of the rows, and of the risks.
    routed: list[Routed]
    findings: list[list[Finding]]

    @property
    def passed(self) -> bool:
        return all(finding.holds for findings in self.findings for finding in findings)


async def certify(
    policies: Sequence[Policy], router: Router, samples: Sequence[Sample], chance: float
) -> Certificate:
    """With at most that `chance`, a policy passes although one of the risks is above its bound."""

    async def test(policy: Policy, down: str | None = None) -> Certificate:
        # With no repeats among the rows, the samples are the same.
        distinct = dict.fromkeys(tuple(sample.rows) for sample in samples)
        found = {rows: await router.route(policy, rows, down) for rows in distinct}
        routed = [found[tuple(sample.rows)] for sample in samples]
        findings = [
            [_finding(risk, policy, own, chance) for risk in sample.risks]
            for sample, own in zip(samples, routed, strict=True)
        ]
        return Certificate(policy, routed, findings)

    best = await test(policies[0])
    if not best.passed:
        return best
    passed = [policies[0]]
    for policy in policies[1:]:
        if not (tested := await test(policy)).passed:
            break
        passed.append(policy)
        best = tested

    async def holds_without(name: str) -> bool:
        # The whole sequence again: to test only the policy that these rows chose would not be exact.
        for policy in passed:
            alone = all(stage.model == name for stage in policy.stages)
            if alone or not (await test(replace(policy, holds_without=(name,)), name)).passed:
                return False
        return True

    # The head is in the gateway's own process, so it is never down.
    names = [stage.model for stage in best.policy.stages if stage.model != HEAD]
    spared = [name for name in names if await holds_without(name)]
    return best._replace(policy=replace(best.policy, holds_without=tuple(spared)))


def _finding(risk: Risk, policy: Policy, routed: Routed, chance: float) -> Finding:
    tally = risk.tally(routed.outcomes)
    is_safe = any(one.risk == risk and not one.needs_test for one in policy.option_thresholds)
    return Finding(risk, tally, is_safe or tally.missed <= errors_allowed(tally.counted, risk.bound, chance))
