"""Applies a fitted calibration to an answer."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gateway.core.decision import Question, ScoringConfig
from gateway.core.layers.orders import canonical_order, reorder
from gateway.core.scoring import safe_log, softmax


@dataclass(frozen=True, slots=True)
class Fit:
    scoring: ScoringConfig
    temperature: float
    # One for each option, in canonical order.
    bias: tuple[float, ...]
    # The least top probability at which the error budget holds. None if it holds nowhere.
    threshold: float | None
    # For a Score: the share of each level that first goes to its neighbours.
    smoothing: float = 0.0

    def adjust(self, probabilities: Sequence[float]) -> tuple[float, ...]:
        smoothed = smooth(probabilities, self.smoothing)
        return softmax(
            [safe_log(p) / self.temperature + bias for p, bias in zip(smoothed, self.bias, strict=True)]
        )

    def needs_review(self, adjusted: Sequence[float]) -> bool:
        return self.threshold is None or max(adjusted) < self.threshold


@dataclass(frozen=True, eq=False)
class Fits:
    """Each is its own key in a memo, so work that was done with one is never taken for another's."""

    # By question_key.
    by_question: Mapping[str, Fit]


NO_FITS = Fits({})


def smooth(levels: Sequence[float], share: float) -> Sequence[float]:
    """Moves half of `share` one level down and half up. What would leave the scale stays at its end."""
    if not share:
        return levels
    below, above = [levels[0], *levels[:-1]], [*levels[1:], levels[-1]]
    return [
        (1 - share) * own + share * (lower + higher) / 2
        for lower, own, higher in zip(below, levels, above, strict=True)
    ]


def question_key(question: Question) -> str:
    """The same for any id and any listing of a Choice. Profiles store it, so it must never change."""
    listed = reorder(question, canonical_order(question))
    content = [listed.kind, listed.instructions, [list(option) for option in listed.options]]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
