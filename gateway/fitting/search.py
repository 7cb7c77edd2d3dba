"""The scoring configs among which a question's is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from gateway.core.decision import Layout, MethodName, Question, ScoringConfig, ScoringOverrides
from gateway.core.errors import ConfigurationError
from gateway.core.model import Model

# These differ only in arithmetic, so they share their reads.
_PRIORS = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class Search:
    """The values to try. Empty means the usual ones."""

    methods: Sequence[MethodName] = ()
    layouts: Sequence[Layout] = ()
    variants: Sequence[bool] = ()
    orders: Sequence[int] = ()
    priors: Sequence[float] = ()


def default_scoring(question: Question, model: Model) -> ScoringConfig:
    return model.family.scoring_for(question, ScoringOverrides())


def candidates(question: Question, model: Model, search: Search) -> list[ScoringConfig]:
    default = default_scoring(question, model)
    methods = search.methods
    if model.canvas and set(methods) == {"name"}:
        raise ConfigurationError(f"The {model.backend} backend can't read names. Leave out --read.")
    if model.canvas or question.kind == "noul":
        methods = ("label",)
    elif not methods:
        # A tournament takes several prompts a row, and its final is never cached.
        fits_labels = len(question.options) <= model.family.max_labels
        methods = (default.method, "name", "label") if fits_labels else (default.method,)
    combinations = product(
        methods,
        search.layouts or [default.layout],
        search.variants or [default.variants],
        [1] if question.kind == "noul" else search.orders or [default.orders],
        search.priors or [default.prior, *_PRIORS],
    )
    return list(dict.fromkeys(ScoringConfig(*combination) for combination in combinations))
