"""What a fit can be told, from the command line or from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway.config.settings import flag_of
from gateway.core.errors import ConfigurationError
from gateway.learners import LEARNERS
from gateway.models.scoring_search import Search
from gateway.policy.states import FIELD_KINDS, FieldKind

# The cheapest first.
METHODS = ("head", "head-first", "model", "both", "examples")
ERROR_RANGE = (0.0001, 0.99)
OPTION_BOUND_RANGE = (0.01, 0.9999)
CONFIDENCE_RANGE = (0.5, 0.9999)
# Below this, cross-validating on half of the rows means nothing.
FEWEST_ROWS = 20
ALL_ROWS = 10**9


class Budget(NamedTuple):
    max_error: float
    # The chance, over the labelled sample, of a policy that breaks it. One minus the confidence.
    chance: float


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
    # By the option's name, which may follow its question's id and a colon.
    min_recall: Mapping[str, float] = field(default_factory=dict)
    min_precision: Mapping[str, float] = field(default_factory=dict)
    rename: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, FieldKind] = field(default_factory=dict)
    window_tokens: int | None = None
    # Empty means those that may help.
    learners: Sequence[str] = ()
    # Of the chance that `confidence` leaves, the share that this fit may use. Other fits test on the same rows.
    share_of_chance: float = 1.0

    def __post_init__(self) -> None:
        ranges = {
            "max_error": ERROR_RANGE,
            "confidence": CONFIDENCE_RANGE,
            "model_rows": (FEWEST_ROWS, ALL_ROWS),
        }
        for name, (least, most) in ranges.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise ConfigurationError(f"{name} must be from {least:g} to {most:g}.")
        for flag, bounds in (("min_recall", self.min_recall), ("min_precision", self.min_precision)):
            least, most = OPTION_BOUND_RANGE
            if not isinstance(bounds, Mapping) or not all(
                isinstance(name, str) and isinstance(share, float) and least <= share <= most
                for name, share in bounds.items()
            ):
                raise ConfigurationError(
                    f"{flag} must map options' names to shares from {least:g} to {most:g}."
                )
            if bounds and self.max_error is None:
                raise ConfigurationError(
                    f"{flag_of(flag)} bounds one option, and says nothing of the other answers. Pass --max-error too."
                )
        if not isinstance(self.fields, Mapping) or not all(
            kind in FIELD_KINDS for kind in self.fields.values()
        ):
            raise ConfigurationError(
                f"field_kinds must map fields' names to some of: {', '.join(FIELD_KINDS)}."
            )
        names = (
            (name for pair in self.rename.items() for name in pair)
            if isinstance(self.rename, Mapping)
            else [None]
        )
        if not all(isinstance(name, str) and name.strip() for name in names):
            raise ConfigurationError(
                "rename must map options' names to their new ones, and none may be blank."
            )
        if not set(self.learners).issubset(LEARNERS):
            raise ConfigurationError(f"learners must be a list of some of: {', '.join(LEARNERS)}.")
        if not set(self.methods).issubset(METHODS):
            raise ConfigurationError(f"methods must be a list of some of: {', '.join(METHODS)}.")

    @property
    def budget(self) -> Budget | None:
        return (
            None
            if self.max_error is None
            else Budget(self.max_error, (1 - self.confidence) * self.share_of_chance)
        )

    @property
    def trains_head(self) -> bool:
        return self.keep_text or set(self.methods) != {"model"}
