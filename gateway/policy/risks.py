"""What a certificate bounds. Certifying, `eval` and audits all count by this."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gateway.core.decision import Picked, options_in
from gateway.core.errors import shorten

OptionMeasure = Literal["recall", "precision"]


class Answered(NamedTuple):
    """What became of a labelled row."""

    label: Picked
    answer: Picked
    automated: bool


class Tally(NamedTuple):
    counted: int
    missed: int


@dataclass(frozen=True, slots=True)
class Risk:
    """Of the rows that count, at most the share `bound` may be missed."""

    bound: float
    measure: Literal["error", OptionMeasure] = "error"
    # The one whose recall or precision it is: its position in canonical order, and its name.
    option: int = 0
    name: str = ""

    @property
    def least(self) -> float:
        """As recall and precision are stated."""
        return round(1 - self.bound, 12)

    @property
    def title(self) -> str:
        return "error" if self.measure == "error" else f"{self.measure} of {shorten(self.name, 60)!r}"

    def misses(self, row: Answered) -> bool | None:
        """None for a row that doesn't count."""
        if self.measure == "error":
            return row.label != row.answer if row.automated else None
        is_labelled, is_answered = self.option in options_in(row.label), self.option in options_in(row.answer)
        if self.measure == "recall":
            # A person will see a row that goes to review, so it counts, and is not missed.
            return row.automated and not is_answered if is_labelled else None
        return not is_labelled if row.automated and is_answered else None

    def tally(self, rows: Iterable[Answered]) -> Tally:
        counted = [missed for missed in map(self.misses, rows) if missed is not None]
        return Tally(len(counted), sum(counted))


@dataclass(frozen=True, slots=True)
class OptionThreshold:
    """Keeps one option's bound, at every stage, beside the threshold on the top probability."""

    risk: Risk
    # On that option's probability. For recall, another answer needs review from here up. For precision, that answer
    # needs review below it, and with None always.
    probability: float | None

    @property
    def needs_test(self) -> bool:
        """An answer that is never automated can't be wrong too often."""
        return self.probability is not None

    def stops(self, is_answered: Any, probability: Any) -> Any:
        """For one answer or, while policies are planned, for arrays of them."""
        least = math.inf if self.probability is None else self.probability
        if self.risk.measure == "recall":
            return (is_answered ^ True) & (probability >= least)
        return is_answered & (probability < least)
