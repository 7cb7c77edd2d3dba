"""Applies a fitted calibration to an answer."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gateway.core.decision import Question, Style
from gateway.core.orders import canonical_order, reorder
from gateway.core.scoring import safe_log, softmax


@dataclass(frozen=True, slots=True)
class Fit:
    style: Style
    temperature: float
    # One for each option, in canonical order.
    bias: tuple[float, ...]
    # The least top probability at which the error budget holds. None if it holds nowhere.
    threshold: float | None

    def adjust(self, probabilities: Sequence[float]) -> tuple[float, ...]:
        return softmax(
            [safe_log(p) / self.temperature + bias for p, bias in zip(probabilities, self.bias, strict=True)]
        )

    def needs_review(self, adjusted: Sequence[float]) -> bool:
        return self.threshold is None or max(adjusted) < self.threshold


# By question_key.
Fits = Mapping[str, Fit]


def question_key(question: Question) -> str:
    """The same for any id and any listing of a Choice. Profiles store it, so it must never change."""
    listed = reorder(question, canonical_order(question))
    content = [listed.kind, listed.instructions, [list(option) for option in listed.options]]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
