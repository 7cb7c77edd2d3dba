"""Corrections to a language model's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.core.decision import ScoringConfig
from gateway.core.scoring import safe_log, softmax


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

    def adjust(self, probabilities: Sequence[float]) -> tuple[float, ...]:
        smoothed = smooth(probabilities, self.smoothing)
        return softmax(
            [safe_log(p) / self.temperature + bias for p, bias in zip(smoothed, self.bias, strict=True)]
        )


def blend(head: Sequence[float], read: Sequence[float], weights: tuple[float, float]) -> tuple[float, ...]:
    return softmax(
        [weights[0] * safe_log(a) + weights[1] * safe_log(b) for a, b in zip(head, read, strict=True)]
    )


def smooth(levels: Sequence[float], share: float) -> Sequence[float]:
    """Moves half of `share` one level down and half up. What would leave the scale stays at its end."""
    if not share:
        return levels
    below, above = [levels[0], *levels[:-1]], [*levels[1:], levels[-1]]
    return [
        (1 - share) * own + share * (lower + higher) / 2
        for lower, own, higher in zip(below, levels, above, strict=True)
    ]
