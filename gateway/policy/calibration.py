"""Corrections to a language model's probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.core.decision import ScoringConfig
from gateway.core.scoring import safe_log, softmax

# Closer to 1 than this, a float no longer tells how likely a no is.
_ROUNDING = 1e-15


@dataclass(frozen=True, slots=True)
class Calibration:
    """How a question is read, and what then corrects that read."""

    scoring: ScoringConfig
    temperature: float
    # One for each option, in canonical order.
    bias: tuple[float, ...]
    # For a Score: the share of each level that first goes to its neighbours.
    smoothing: float = 0.0

    @classmethod
    def neutral(cls, scoring: ScoringConfig, options: int) -> "Calibration":
        return cls(scoring, 1.0, (0.0,) * options)

    def adjust(self, probabilities: Sequence[float], of_tags: bool = False) -> tuple[float, ...]:
        scores = logits_of(smooth(probabilities, self.smoothing), of_tags)
        return _probabilities(
            [score / self.temperature + bias for score, bias in zip(scores, self.bias, strict=True)], of_tags
        )


def blend(
    head: Sequence[float], read: Sequence[float], weights: tuple[float, float], of_tags: bool
) -> tuple[float, ...]:
    pairs = zip(logits_of(head, of_tags), logits_of(read, of_tags), strict=True)
    return _probabilities([weights[0] * a + weights[1] * b for a, b in pairs], of_tags)


def logits_of(probabilities: Sequence[float], of_tags: bool) -> list[float]:
    if not of_tags:
        return list(map(safe_log, probabilities))
    return [math.log(max(p, _ROUNDING) / max(1 - p, _ROUNDING)) for p in probabilities]


def _probabilities(logits: Sequence[float], of_tags: bool) -> tuple[float, ...]:
    return tuple(softmax([logit, 0.0])[0] for logit in logits) if of_tags else softmax(logits)


def smooth(levels: Sequence[float], share: float) -> Sequence[float]:
    """Moves half of `share` one level down and half up. What would leave the scale stays at its end."""
    if not share:
        return levels
    below, above = [levels[0], *levels[:-1]], [*levels[1:], levels[-1]]
    return [
        (1 - share) * own + share * (lower + higher) / 2
        for lower, own, higher in zip(below, levels, above, strict=True)
    ]
