"""Turns a model's read into the answer that is served: a profile's fit, the caller's order, and the flags."""

from gateway.core.decision import NO_OVERRIDES, Decision, Estimate, Item
from gateway.core.layers.calibration import Fit, HeadOutput, Verdict, Windowing
from gateway.core.layers.combining import combine_of
from gateway.core.layers.matching import Match
from gateway.core.layers.orders import Order, canonical_order, restore

_NOT_FITTED_IN_WINDOWS = "It was read in windows, and its profile was not fitted that way."
_FITTED_IN_WINDOWS = 'Its profile is for plain requests with "window_tokens": {} and "combine": "{}".'


def is_plain(decision: Decision, item: Item) -> bool:
    """Whether the item is asked just as a profile's rows were."""
    return (
        not (decision.joint or decision.sequential or decision.think or item.depends_on)
        and not (decision.context or decision.media)
        and decision.overrides == NO_OVERRIDES
    )


def served(read: Estimate, order: Order, fit: Fit | None, match: Match, head: HeadOutput | None) -> Estimate:
    """`read` is in canonical order. `fit` is set where it is the read that was fitted."""
    _, known, near_miss = match
    verdict = fit.verdict(read.probabilities, head) if fit else Verdict(read.probabilities, "model")
    return read._replace(
        probabilities=restore(verdict.probabilities, order),
        draws=read.draws and tuple([restore(draw, order) for draw in read.draws]),
        review=fit.needs_review(verdict.probabilities, verdict.novel)
        if fit
        else (bool(known or near_miss) or None),
        tiebreak=order,
        source=verdict.source if known else None,
        nearest=head.nearest if head and known and known.shows_nearest else (),
        near_miss=near_miss,
        review_reason=_FITTED_IN_WINDOWS.format(*known.windowing)
        if known and known.windowing and not fit
        else read.review_reason,
    )


def fitted_in_windows(decision: Decision, item: Item, match: Match) -> Fit | None:
    """The fit, if the item is asked in just the windows that its profile's rows were."""
    if not (match.fit and decision.window_tokens and is_plain(decision, item)) or decision.sampling:
        return None
    return match.fit if match.fit.windowing == Windowing(decision.window_tokens, combine_of(item)) else None


def as_fitted_in_windows(item: Item, answer: Estimate, match: Match) -> Estimate:
    """`answer` is in the caller's order, and no profile has touched it."""
    order = canonical_order(item.question)
    read = answer._replace(probabilities=tuple([answer.probabilities[index] for index in order]), draws=())
    fitted = served(read, order, match.fit, match, None)
    return fitted._replace(review=True) if fitted.review_reason else fitted


def uncertified_in_windows(answer: Estimate) -> Estimate:
    """The highest of many answers is wrong more often than one, so no threshold for one holds."""
    if answer.review is None:
        return answer
    return answer._replace(review=True, review_reason=answer.review_reason or _NOT_FITTED_IN_WINDOWS)


def under_suspension(answer: Estimate, fit: Fit, reason: str) -> Estimate:
    """A teacher's own answers stay automated, since the bound is on disagreement with them."""
    teachers = {stage.model for stage in fit.stages if stage.is_teacher}
    if (fit.reads_teacher and answer.source == "model") or answer.answered_by in teachers:
        return answer
    return answer._replace(review=True, review_reason=answer.review_reason or reason)
