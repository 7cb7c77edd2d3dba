"""The styles among which a question's is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from gateway.core.decision import Layout, MethodName, Question, Style, Tuning
from gateway.core.errors import Misconfigured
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


def default_style(question: Question, model: Model) -> Style:
    return model.family.style_for(question, Tuning())


def candidates(question: Question, model: Model, search: Search) -> list[Style]:
    default = default_style(question, model)
    methods = search.methods
    if model.canvas and set(methods) == {"name"}:
        raise Misconfigured(f"The {model.backend} backend can't read names. Leave out --read.")
    if model.canvas or question.kind == "noul":
        methods = ("label",)
    elif not methods:
        # Heats take several prompts a row, and their final is never cached.
        fits_labels = len(question.options) <= model.family.max_labels
        methods = (default.method, "name", "label") if fits_labels else (default.method,)
    combinations = product(
        methods,
        search.layouts or [default.layout],
        search.variants or [default.variants],
        [1] if question.kind == "noul" else search.orders or [default.orders],
        search.priors or [default.prior, *_PRIORS],
    )
    return list(dict.fromkeys(Style(*combination) for combination in combinations))
