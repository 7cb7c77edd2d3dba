"""Makes one answer of a question's answers in several windows."""

import math
from collections.abc import Sequence
from statistics import fmean

from gateway.core.decision import YES, Combine, Estimate, Item, Kind, Picked, probability_of
from gateway.core.scoring import mean_level, normalise

# Another server's rounding can leave every option with a 0 in some window.
_LEAST_PROBABILITY = 1e-300


def combine_of(item: Item) -> Combine:
    return item.combine or ("max" if item.question.kind in ("noul", "tags") else "mean")


def value_of(kind: Kind, probabilities: Sequence[float], chosen: Picked) -> float:
    """The number that callers act on: the probability of yes, the expected level, or that of what was chosen."""
    return (
        mean_level(probabilities)
        if kind == "score"
        else probability_of(YES if kind == "noul" else chosen, probabilities)
    )


def combined(item: Item, answers: Sequence[Estimate], weights: Sequence[int]) -> tuple[Estimate, int]:
    """The answer, and the position of the window that decided it or, for a mean, that agrees with it most."""
    kind, how, positions = item.question.kind, combine_of(item), range(len(answers))
    pick = min if how == "min" else max
    if kind == "tags":
        answer, deciding = _combined_tags(answers, how, weights)
    elif how != "mean" and kind != "choice":
        deciding = pick(positions, key=lambda at: value_of(kind, answers[at].probabilities, YES))
        answer = answers[deciding]
    else:
        options = zip(*(answer.probabilities for answer in answers), strict=True)
        probabilities = normalise(
            [
                math.fsum([p * weight for p, weight in zip(option, weights, strict=True)])
                if how == "mean"
                else max(pick(option), _LEAST_PROBABILITY)
                for option in options
            ]
        )
        best = answers[0]._replace(probabilities=probabilities).best
        deciding = pick(positions, key=lambda at: answers[at].probabilities[best])
        answer = answers[deciding]._replace(
            probabilities=probabilities, draws=(), tiebreak=answers[0].tiebreak
        )
    # The answer rests on every window, so trouble in any of them is its trouble.
    doubts = [one.doubt for one in answers if one.doubt]
    return answer._replace(
        automated=any(one.automated for one in answers),
        doubt=max(doubts, key=lambda doubt: doubt.is_trouble, default=None),
        label_mass=min((one.label_mass for one in answers if one.label_mass is not None), default=None),
        reported_low_mass=any(one.low_mass for one in answers),
    ), deciding


def _combined_tags(answers: Sequence[Estimate], how: Combine, weights: Sequence[int]) -> tuple[Estimate, int]:
    """Each tag by itself, as a noul. The likeliest of them names the window."""
    pick = min if how == "min" else max
    tags = zip(*(answer.probabilities for answer in answers), strict=True)
    whole = answers[0]._replace(
        probabilities=tuple(fmean(tag, weights) if how == "mean" else pick(tag) for tag in tags)
    )
    deciding = pick(range(len(answers)), key=lambda at: answers[at].probabilities[whole.best])
    return answers[deciding]._replace(probabilities=whole.probabilities), deciding
