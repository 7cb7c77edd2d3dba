"""What a fit can be told, from the command line or from Python."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway.core.errors import ConfigurationError
from gateway.models.scoring_search import Search
from gateway.policy.risks import Risk

# The cheapest first.
METHODS = ("head", "head-first", "model", "both", "examples")
ERROR_RANGE = (0.0001, 0.99)
CONFIDENCE_RANGE = (0.5, 0.9999)
# Below this, cross-validating on half of the rows means nothing.
FEWEST_ROWS = 20
ALL_ROWS = 10**9


class Budget(NamedTuple):
    max_error: float
    # The chance, over the labelled sample, of a policy that breaks it. One minus the confidence.
    chance: float

    @property
    def risks(self) -> list[Risk]:
        return [Risk(self.max_error)]


@dataclass(frozen=True)
class FitOptions:
    max_error: float | None = None
    confidence: float = 0.95
    # Empty means all that the model allows, except examples.
    methods: Sequence[str] = ()
    # The most rows that a language model reads to choose a method, and about as many again to certify it.
    model_rows: int = 300
    keep_text: bool = False
    search: Search = field(default_factory=Search)
    concurrency: int = 8
    progress: bool = True

    def __post_init__(self) -> None:
        ranges = {
            "max_error": ERROR_RANGE,
            "confidence": CONFIDENCE_RANGE,
            "model_rows": (FEWEST_ROWS, ALL_ROWS),
        }
        for name, (least, most) in ranges.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise ConfigurationError(f"{name} must be from {least:g} to {most:g}.")
        if not set(self.methods).issubset(METHODS):
            raise ConfigurationError(f"methods must be a list of some of: {', '.join(METHODS)}.")

    @property
    def budget(self) -> Budget | None:
        return None if self.max_error is None else Budget(self.max_error, 1 - self.confidence)

    @property
    def trains_head(self) -> bool:
        return self.keep_text or set(self.methods) != {"model"}
