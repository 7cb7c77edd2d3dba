"""What a profile promises about one question's automated answers, for whatever checks it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Guarantee:
    # A digest of the question's fit, so a new fit is a new guarantee.
    key: str
    # The question's id in the profile.
    name: str
    max_error: float
    # The model whose answers were the labels. The bound is then on disagreement with it.
    teacher: str | None = None
    # Each option's share of the answers at the fit, in canonical order. Older profiles don't say.
    mix: tuple[float, ...] | None = None
