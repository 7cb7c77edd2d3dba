"""How many answers could go without review, and how often those are wrong."""

from collections.abc import Sequence

from gateway.core.errors import shorten
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.groups import Group, Observation
from gateway.jobs.evaluation.metrics import Cut

DEFAULT_MAX_ERROR = 0.05
_SHARES_LISTED = (0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


def automated(seen: Sequence[Observation], out_of_scope: Sequence[Observation] = ()) -> Json | None:
    """What `x_review` lets through. None without a profile. No answer is right for a row that is out of scope."""
    if all(one.review is None for one in [*seen, *out_of_scope]):
        return None
    accepted = [one.prediction.right for one in seen if one.review is False]
    accepted += [False for one in out_of_scope if one.review is False]
    return _accepted(len(accepted), accepted.count(False), len(seen) + len(out_of_scope))


def about_out_of_scope(group: Group) -> list[str]:
    if not (rows := group.out_of_scope):
        return []
    return [
        f"Of the {len(rows):,} rows that are out of scope for {shorten(group.id)!r}, "
        f"{sum(one.review is False for one in rows):,} were automated, and count as wrong there. "
        "The other figures leave them out."
    ]


def automation_of(group: Group, max_error: float | None) -> Json | None:
    if not (seen := group.representative):
        return None
    cuts = metrics.risk_coverage([one.prediction for one in seen])
    by_profile, random = automated(seen, group.out_of_scope), seen[0].label.random
    suggested, max_error = None, max_error or group.bound
    if random and by_profile is None:
        max_error = max_error or DEFAULT_MAX_ERROR
        suggested = suggest(cuts, max_error)
    listed = {next(cut for cut in cuts if cut.rows >= share * len(seen)) for share in _SHARES_LISTED}

    def entry(cut: Cut) -> Json:
        return {"threshold": cut.threshold, **_accepted(cut.rows, cut.wrong, len(seen))}

    return {
        "rows": len(seen),
        "random": random,
        "max_error": max_error,
        "profile": by_profile,
        "suggested": suggested and entry(suggested),
        "thresholds": [entry(cut) for cut in cuts if cut in listed or cut == suggested],
    }


def suggest(cuts: Sequence[Cut], max_error: float) -> Cut | None:
    """The whole interval must be within the budget: the best of many thresholds looks better than it is."""
    return next(
        (cut for cut in reversed(cuts) if cut.error < max_error and cut.interval[1] <= max_error), None
    )


def _accepted(rows: int, wrong: int, of: int) -> Json:
    return {
        "rows": rows,
        "wrong": wrong,
        "share": rows / of,
        "error": wrong / rows if rows else None,
        "error_interval": metrics.wilson_interval(wrong, rows) if rows else None,
    }
