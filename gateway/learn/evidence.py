"""Writes down what a fit measured."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from gateway.core.decision import Picked, options_in
from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.option_figures import figures_by_option
from gateway.learn.certifier import Certificate, Finding
from gateway.learn.stages import FittedStage, Routed
from gateway.policy.evidence import BoundTrial, Figures, StageShare, Trial
from gateway.policy.policy import Policy
from gateway.policy.risks import Risk


def figures_of(probabilities: Sequence[Sequence[float]], labels: Sequence[Picked]) -> Figures:
    predictions = list(map(metrics.Prediction.of, probabilities, labels))
    return Figures(
        accuracy=metrics.accuracy(predictions),
        log_loss=metrics.log_loss(predictions),
        calibration_error=metrics.calibration_error(predictions),
        micro_f1=None if isinstance(labels[0], int) else metrics.micro_f1(predictions),
    )


def trial_evidence(certificate: Certificate) -> dict[str, Any]:
    """The first two samples are of traffic and of messages, and the first risk of each is the overall error."""
    trials = [
        Trial(accepted=overall.tally.counted, errors=overall.tally.missed, passed=overall.holds)
        for overall, *_ in certificate.findings[:2]
    ]
    shown: dict[Risk, Finding] = {}
    for finding in chain.from_iterable(certificate.findings):
        if shown.setdefault(finding.risk, finding).holds and not finding.holds:
            shown[finding.risk] = finding
    bounds = [
        BoundTrial(risk=risk, **tally._asdict(), passed=holds)
        for risk, tally, holds in shown.values()
        if risk.measure != "error"
    ]
    return {"trial": trials[0], "trial_on_messages": trials[1], "option_bounds": bounds}


def outcome_evidence(
    policy: Policy, routed: Routed, stages: Mapping[str, FittedStage], names: Sequence[str]
) -> dict[str, Any]:
    rows = len(routed.answers)
    picked = Counter(option for row in routed.outcomes for option in options_in(row.answer))
    evidence = {
        "automated": routed.automated / rows,
        "mix": [round(picked[option] / rows, 6) for option in range(len(names))],
        "options": figures_by_option(names, routed.outcomes),
    }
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
