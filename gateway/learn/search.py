"""The scoring configs among which a question's is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from gateway.core.decision import Layout, MethodName, Question, ScoringConfig, ScoringOverrides
from gateway.core.errors import ConfigurationError
from gateway.models.base import Runtime
from gateway.models.model import ModelRuntime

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


def default_scoring(question: Question, runtime: Runtime) -> ScoringConfig:
    if not isinstance(runtime, ModelRuntime):
        # A System One server reads in its own way, whatever this says.
        return ScoringConfig()
    return runtime.model.family.scoring_for(question, ScoringOverrides())


def scorings_to_read(question: Question, runtime: Runtime, search: Search) -> list[ScoringConfig]:
    """The model's usual one comes first."""
    return list(dict.fromkeys([default_scoring(question, runtime), *candidates(question, runtime, search)]))


def candidates(question: Question, runtime: Runtime, search: Search) -> list[ScoringConfig]:
    default = default_scoring(question, runtime)
    if not isinstance(runtime, ModelRuntime):
        if any(vars(search).values()):
            raise ConfigurationError(
                "A System One server can't be told how to read. "
                "Leave out --read, --layout, --variants, --orders and --prior."
            )
        return [default]
    model = runtime.model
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
