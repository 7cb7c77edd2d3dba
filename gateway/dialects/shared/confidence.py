"""System One's summaries of a distribution. They are clamped only against rounding."""

import math

from gateway.core.decision import Estimate
from gateway.core.scoring import mean_level


def choice_confidence(estimate: Estimate) -> float:
    count = len(estimate.probabilities)
    if count == 1:
        return 1.0
    return _within((max(estimate.probabilities) - 1 / count) / (1 - 1 / count), 1.0)


def score_confidence(estimate: Estimate) -> float:
    count, best = len(estimate.probabilities), estimate.best
    if count == 1:
        return 1.0
    spread = math.fsum([p * abs(level - best) for level, p in enumerate(estimate.probabilities)])
    # The levels' mean distance from their middle.
    uniform_spread = count * count // 4 / count
    return _within(1 - spread / uniform_spread, 1.0)


def expected_level(estimate: Estimate) -> float:
    return _within(mean_level(estimate.probabilities), len(estimate.probabilities) - 1.0)


def _within(value: float, most: float) -> float:
    return min(max(value, 0.0), most)
