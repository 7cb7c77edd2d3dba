"""What a run of `fit` can be told, from the command line or from Python."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gateway.core.errors import ConfigurationError
from gateway.learn.dataset import FEWEST_ROWS
from gateway.learn.methods import METHODS
from gateway.learn.search import Search
from gateway.learn.threshold import Budget

ERROR_RANGE = (0.0001, 0.99)
CONFIDENCE_RANGE = (0.5, 0.9999)


@dataclass(frozen=True)
class FitOptions:
    max_error: float | None = None
    confidence: float = 0.95
    # Empty means all that the backend allows.
    methods: Sequence[str] = ()
    model_rows: int = 300
    keep_text: bool = False
    search: Search = field(default_factory=Search)
    concurrency: int = 8
    progress: bool = True

    def __post_init__(self) -> None:
        ranges = {
            "max_error": ERROR_RANGE,
            "confidence": CONFIDENCE_RANGE,
            "model_rows": (FEWEST_ROWS, 10**9),
        }
        for name, (least, most) in ranges.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise ConfigurationError(f"{name} must be from {least:g} to {most:g}.")
        if not set(self.methods).issubset(METHODS):
            raise ConfigurationError(f"methods must be a list of some of: {', '.join(METHODS)}.")

    @property
    def budget(self) -> Budget | None:
        return None if self.max_error is None else Budget(self.max_error, 1 - self.confidence)

    def methods_for(self, has_model: bool, shows_examples: bool = True) -> Sequence[str]:
        if not has_model and set(self.methods) - {"head"}:
            raise ConfigurationError("With --backend none, the only method is head. Drop one of the two.")
        if not shows_examples and "examples" in self.methods:
            raise ConfigurationError("The method examples needs a model whose prompts the gateway writes.")
        allowed = [name for name in METHODS if shows_examples or name != "examples"]
        return self.methods or (allowed if has_model else ["head"])
