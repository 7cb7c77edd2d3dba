"""The scoring configs among which a fit chooses a question's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from gateway.core.decision import NO_OVERRIDES, Layout, MethodName, Question, ScoringConfig
from gateway.core.errors import ConfigurationError
from gateway.core.model_info import ModelInfo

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

    def __bool__(self) -> bool:
        return any(vars(self).values())


def scorings_to_try(question: Question, model: ModelInfo, search: Search) -> list[ScoringConfig]:
    """The model's usual one comes first. All name the prompts that they are tried with."""
    default, methods = model.family.scoring_for(question, NO_OVERRIDES), search.methods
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
    scorings = dict.fromkeys([default, *(ScoringConfig(*combination) for combination in combinations)])
    return [replace(scoring, prompt_version=model.prompt_version) for scoring in scorings]
