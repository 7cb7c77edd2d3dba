"""The reasons that a person must look at an answer, as callers read them."""

from collections.abc import Iterable

from gateway.core.decision import Doubt
from gateway.core.errors import shorten
from gateway.policy.risks import Risk

UNSURE = Doubt("unsure", "Its probability is below the certified threshold.")
UNFAMILIAR = Doubt("unfamiliar", "The state is unlike the rows that the profile learned from.")
OUT_OF_SCOPE = Doubt("unfamiliar", "The state is like the rows that were marked as out of scope.")
MIXED = Doubt("mixed", "A passage of the state gets another answer than the whole.")
AMBIGUOUS = Doubt(
    "ambiguous", "This is a frequent message that the fit found to be answered wrongly too often."
)
BLANK = Doubt("blank", "The state is blank.")
UNCERTIFIED = Doubt("uncertified", "The profile has no certified threshold for this question.")
UPSTREAM = Doubt("upstream", "The server that answered asks for a review.")
LOW_MASS = Doubt("low_mass", "The server says that its model wanted to write none of the options.")
IN_WINDOWS = Doubt("not_covered", "It was read in windows, and its profile was not fitted that way.")


def about_fields(problem: str) -> Doubt:
    return Doubt("fields", f"The state {problem}.")


def unseen(reason: str) -> Doubt:
    return Doubt("unfamiliar", reason)


def about_option(risk: Risk) -> Doubt:
    name = shorten(risk.name, 60)
    if risk.measure == "recall":
        return Doubt("unsure", f"The state may be {name!r}, which has a bound on its recall.")
    return Doubt("unsure", f"It is not sure enough of {name!r}, which has a bound on its precision.")


def near_miss(question: str) -> Doubt:
    name = shorten(question)
    return Doubt(
        "near_miss", f'This is not quite the profile\'s question {name!r}. Send that, or {{"use": "{name}"}}.'
    )


def not_covered(field: str) -> Doubt:
    return Doubt("not_covered", f"The profile was fitted to requests without {field}.")


def only_in_windows(tokens: int, combine: str) -> Doubt:
    return Doubt(
        "not_covered",
        f'Its profile is for plain requests with "window_tokens": {tokens} and "combine": "{combine}".',
    )


def passed_on(stage: str) -> Doubt:
    return Doubt(
        "not_covered",
        f"The threshold of {stage} is certified for all traffic, not for what is passed on. Fit the cascade.",
    )


def stage_failed(reasons: Iterable[str]) -> Doubt:
    return Doubt("stage_failed", " ".join(reasons))


def alarm(reason: str) -> Doubt:
    return Doubt("alarm", reason)
