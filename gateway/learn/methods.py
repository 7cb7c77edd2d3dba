"""Chooses what answers a question: the cheapest method, unless a dearer one is clearly better."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import NamedTuple

from gateway.core.decision import ScoringConfig
from gateway.core.layers.calibration import Fit, HeadOutput, combine
from gateway.core.scoring import safe_log
from gateway.jobs.evaluation.metrics import Prediction, log_loss
from gateway.learn.minimise import Vector, minimise
from gateway.learn.selection import FOLDS, Choice

# The cheapest first.
METHODS = ("head", "head-first", "model", "both", "examples")

# A dearer method must win by so many standard errors of the difference in log loss, and by so many nats.
_CLEAR = 1.645
_LEAST_GAIN = 0.01
# Several thresholds are tried for head-first, so it gets less benefit of the doubt.
_CLEAR_OF_HEAD_FIRST = 1.0
_HEAD_SHARES = (0.9, 0.75, 0.5)


class Candidate(NamedTuple):
    name: str
    fit: Fit
    # Out of fold, for the rows that all are compared on.
    predictions: list[Prediction]
    novel: list[bool]
    # Of the rows, the share for which the model is read.
    reads: float = 1.0


def head_alone(heads: Sequence[HeadOutput], labels: Sequence[int]) -> Candidate:
    fit = Fit(ScoringConfig(), 1.0, (0.0,) * len(heads[0].probabilities), None, method="head")
    predictions = [
        Prediction.of(head.probabilities, label) for head, label in zip(heads, labels, strict=True)
    ]
    return Candidate("head", fit, predictions, [head.novel for head in heads], 0.0)


def compare(
    head: Candidate, read: Choice | None, with_examples: Choice | None, allowed: Collection[str]
) -> list[Candidate]:
    """The cheapest first. `read` and `with_examples` are the model's calibrated reads of the same rows."""
    familiar = [False] * len(head.novel)
    by_model = []
    if read:
        by_model += [Candidate("model", read.fit, read.predictions, familiar), _both(head, read)]
    if with_examples:
        fit = replace(with_examples.fit, method="examples")
        by_model.append(Candidate("examples", fit, with_examples.predictions, familiar))
    named = [one for one in by_model if one.name in allowed]
    cascades = []
    if "head-first" in allowed and by_model:
        fallback = cheapest_good(named or by_model)
        cascades = [_head_first(head, fallback, share) for share in _HEAD_SHARES]
    return [*([head] if "head" in allowed else []), *cascades, *named]


def cheapest_good(candidates: Sequence[Candidate]) -> Candidate:
    best = min(candidates, key=lambda candidate: log_loss(candidate.predictions))

    def is_clearly_worse(candidate: Candidate) -> bool:
        gaps = [
            ours.loss - theirs.loss
            for ours, theirs in zip(candidate.predictions, best.predictions, strict=True)
        ]
        errors = _CLEAR_OF_HEAD_FIRST if candidate.name == "head-first" else _CLEAR
        return fmean(gaps) > max(_LEAST_GAIN, errors * stdev(gaps) / math.sqrt(len(gaps)))

    return next(candidate for candidate in candidates if not is_clearly_worse(candidate))


def _head_first(head: Candidate, fallback: Candidate, share: float) -> Candidate:
    confidences = sorted((one.confidence for one in head.predictions), reverse=True)
    threshold = confidences[int(share * len(confidences))]
    sure = [
        one.confidence >= threshold and not novel
        for one, novel in zip(head.predictions, head.novel, strict=True)
    ]
    sources = [head if by_head else fallback for by_head in sure]
    return Candidate(
        "head-first",
        replace(fallback.fit, head_first=threshold),
        [source.predictions[row] for row, source in enumerate(sources)],
        [source.novel[row] for row, source in enumerate(sources)],
        1 - fmean(sure),
    )


def _both(head: Candidate, read: Choice) -> Candidate:
    pairs = list(zip(head.predictions, read.predictions, strict=True))
    weights = [
        _weights([pair for row, pair in enumerate(pairs) if row % FOLDS != fold]) for fold in range(FOLDS)
    ]
    predictions = [
        Prediction.of(combine(ours.probabilities, theirs.probabilities, weights[row % FOLDS]), ours.label)
        for row, (ours, theirs) in enumerate(pairs)
    ]
    return Candidate(
        "both", replace(read.fit, method="both", weights=_weights(pairs)), predictions, head.novel
    )


def _weights(pairs: Sequence[tuple[Prediction, Prediction]]) -> tuple[float, float]:
    """The likeliest, if each is normal around a half."""
    logs = [[list(map(safe_log, one.probabilities)) for one in pair] for pair in pairs]

    def objective(point: Vector) -> tuple[float, Vector]:
        gradient = [weight - 0.5 for weight in point]
        loss = sum(part**2 for part in gradient) / 2
        for (ours, theirs), own_logs in zip(pairs, logs, strict=True):
            shares = combine(ours.probabilities, theirs.probabilities, (point[0], point[1]))
            loss -= safe_log(shares[ours.label])
            for side, scores in enumerate(own_logs):
                gradient[side] += (
                    sum(p * score for p, score in zip(shares, scores, strict=True)) - scores[ours.label]
                )
        return loss, gradient

    first, second = minimise(objective, [0.5, 0.5], [len(pairs) / 2 + 1] * 2)
    return first, second
