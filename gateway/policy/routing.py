"""Whose answer stands, and whether a person must look. Serving and certifying both ask `route`, and nothing else."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from gateway.core.decision import Doubt, Estimate, options_in
from gateway.policy import doubts
from gateway.policy.policy import HEAD, Policy, Stage

# A stage's own profile says these of any answer, so they are no reason to ask another stage.
_SAYS_NOTHING = ("uncertified", "near_miss", "upstream")
# A fitted stage has a threshold of ours in place of its own.
_OVERRULED = (*_SAYS_NOTHING, "unsure")


class Circumstances(NamedTuple):
    """All that bears on a verdict besides the policy and the stages' answers."""

    # Why no certificate covers this request, whoever answers it.
    doubt: Doubt | None = None
    # The state is one of the policy's withheld messages.
    withheld: bool = False
    # Why audits have suspended the guarantee.
    alarm: str | None = None
    # By stage, each with a sentence that says why: those that could not answer this request, and those that are
    # known to be in trouble, whether or not this request needs them.
    failed: Mapping[str, str] = MappingProxyType({})
    down: Mapping[str, str] = MappingProxyType({})
    # This stage answers, sure or not.
    held_to: str | None = None
    # Where the answers list each option of the canonical order. Empty if they are in that order.
    order: Sequence[int] = ()


USUAL = Circumstances()


class Verdict(NamedTuple):
    # If it has not answered yet, it is to be asked next. None if every stage has failed.
    stage: Stage | None
    automated: bool = False
    doubt: Doubt | None = None

    def mark(self, answer: Estimate) -> Estimate:
        return answer._replace(automated=self.automated, doubt=self.doubt)


def screen(policy: Policy, state: Any) -> tuple[Any, Circumstances]:
    """The state as the policy's models are to see it, and what it alone says of the verdict."""
    state = policy.shape.conform(state)
    withheld = bool(policy.withheld) and policy.shape.wording(state).digest in policy.withheld
    return state, Circumstances(policy.shape.doubt(state), withheld)


def route(policy: Policy, answers: Mapping[str, Estimate], circumstances: Circumstances = USUAL) -> Verdict:
    """`answers` are those of the stages so far. Ask the verdict's stage, and call this again until it has one."""
    stages, may_stop_early = _way(policy, circumstances)
    if not stages:
        return Verdict(None)
    for stage in stages:
        if (answer := answers.get(stage.model)) is None:
            return Verdict(stage)
        if may_stop_early and stage is not stages[-1] and _stands(policy, stage, answer, circumstances):
            break
    answer = answers[stage.model]
    if policy.is_fitted:
        doubt = _doubt_if_fitted(policy, stage, answer, circumstances)
    else:
        doubt = _doubt_if_unfitted(stage, answer, stage is not stages[0], circumstances)
    return Verdict(stage, doubt is None and (policy.is_fitted or answer.automated), doubt)


def objection(answer: Estimate) -> Doubt | None:
    """A stage's own reason why its answer may not be automated at any threshold."""
    return answer.doubt if answer.doubt and answer.doubt.code not in _OVERRULED else None


def _way(policy: Policy, circumstances: Circumstances) -> tuple[Sequence[Stage], bool]:
    """The stages to ask, and whether a sure answer ends the way before the last."""
    stages = policy.stages
    if circumstances.failed:
        stages = tuple(stage for stage in stages if stage.model not in circumstances.failed)
    if not (stages and (circumstances.held_to is not None or circumstances.alarm or circumstances.withheld)):
        return stages, True
    # After an alarm, the stage that is trusted most answers.
    only = stages[-1]
    if circumstances.held_to is not None:
        only = next((stage for stage in stages if stage.model == circumstances.held_to), only)
    elif circumstances.withheld and not only.is_teacher:
        # A person will look anyway, so the cheapest answer will do.
        only = next((stage for stage in stages if stage.escalate_below is not None), only)
    return [stage for stage in stages if stage is only or (stage.model == HEAD and only.uses_head)], False


def _stands(policy: Policy, stage: Stage, answer: Estimate, circumstances: Circumstances) -> bool:
    if answer.doubt and answer.doubt.code not in (_OVERRULED if policy.is_fitted else _SAYS_NOTHING):
        return False
    is_sure = stage.escalate_below is not None and answer.top_probability >= stage.escalate_below
    return is_sure and _doubt_about_option(policy, answer, circumstances) is None


def _doubt_about_option(policy: Policy, answer: Estimate, circumstances: Circumstances) -> Doubt | None:
    for threshold in policy.option_thresholds:
        at = circumstances.order[threshold.risk.option] if circumstances.order else threshold.risk.option
        if threshold.stops(at in options_in(answer.picked), answer.probabilities[at]):
            return doubts.about_option(threshold.risk)
    return None


def _doubt_if_fitted(
    policy: Policy, stage: Stage, answer: Estimate, circumstances: Circumstances
) -> Doubt | None:
    if circumstances.doubt:
        return circumstances.doubt
    if stage.is_teacher:
        # It can't disagree with itself, whatever traffic it gets.
        return objection(answer)
    if circumstances.alarm:
        return doubts.alarm(circumstances.alarm)
    if circumstances.withheld:
        return doubts.AMBIGUOUS
    doubt = objection(answer)
    if doubt is None and (stage.threshold is None or answer.top_probability < stage.threshold):
        doubt = doubts.UNSURE if policy.is_certified else doubts.UNCERTIFIED
    doubt = doubt or _doubt_about_option(policy, answer, circumstances)
    if circumstances.failed or circumstances.down:
        # The bound counts all stages' answers together. Without one, those of the others may be wrong more often.
        missing = {**circumstances.down, **circumstances.failed}
        missing.pop(stage.model, None)
        tolerated = len(missing) <= 1 and all(name in policy.holds_without for name in missing)
        if circumstances.failed if doubt else not tolerated:
            return doubts.stage_failed(missing.values())
    return doubt


def _doubt_if_unfitted(
    stage: Stage, answer: Estimate, was_passed_on: bool, circumstances: Circumstances
) -> Doubt | None:
    # A stage's own threshold holds only where it gets all of the traffic.
    if circumstances.failed and (was_passed_on or circumstances.doubt or not answer.automated):
        return doubts.stage_failed(circumstances.failed.values())
    if answer.doubt and answer.doubt.is_trouble:
        return answer.doubt
    if was_passed_on and answer.automated:
        return circumstances.doubt or doubts.passed_on(stage.model)
    return circumstances.doubt or answer.doubt
