"""Writes down what a fit measured."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from gateway.jobs.evaluation import metrics
from gateway.learn.stages import FittedStage, Routed
from gateway.policy.evidence import Figures, StageShare, Trial
from gateway.policy.policy import Policy


def figures_of(probabilities: Sequence[Sequence[float]], labels: Sequence[int]) -> Figures:
    predictions = list(map(metrics.Prediction.of, probabilities, labels))
    return Figures(
        accuracy=metrics.accuracy(predictions),
        log_loss=metrics.log_loss(predictions),
        calibration_error=metrics.calibration_error(predictions),
    )


def trial_of(routed: Routed, passed: bool) -> Trial:
    labels, answers, automated = routed.outcomes
    return Trial(
        accepted=routed.automated, errors=int((automated & (answers != labels)).sum()), passed=passed
    )


def outcome_evidence(policy: Policy, routed: Routed, stages: Mapping[str, FittedStage]) -> dict[str, Any]:
    rows, picked = len(routed.answers), Counter(routed.outcomes.answers.tolist())
    mix = [round(picked[option] / rows, 6) for option in range(len(routed.answers[0].probabilities))]
    evidence = {"automated": routed.automated / rows, "mix": mix}
    if sum(one.stage.escalate_below is not None for one in stages.values()) < 2:
        return evidence
    thresholds = {stage.model: stage.threshold for stage in policy.stages}
    answered = Counter(
        verdict.stage.model for verdict in routed.verdicts if verdict.stage and verdict.automated
    )
    shares = [
        StageShare(
            name=one.stage.label,
            threshold=thresholds.get(name),
            asked=routed.asked[name] / rows,
            answered=answered[name] / rows,
            cost=one.cost,
        )
        for name, one in stages.items()
    ]
    return evidence | {"stages": shares, "cost": sum(share.asked * share.cost for share in shares)}
