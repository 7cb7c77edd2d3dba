"""A fitted cascade in words: each stage's share, the cost, and the bound."""

from typing import Any

from gateway.core.errors import shorten
from gateway.data.row import listed
from gateway.learn.binomial import fewest_rows
from gateway.learn.report import claim
from gateway.learn.threshold import Budget
from gateway.policy.format import Profile, ProfileQuestion


def describe_stages(question: ProfileQuestion, profile: Profile) -> list[str]:
    found = question.evidence
    stages = found["stages"]

    def cost(amount: float) -> str:
        return f"{amount * 1000:,.1f} ms" if found["cost_in_seconds"] else f"{amount:.3g}"

    lines = [f"{'stage':<18} {'threshold':>9}  {'asked':>6}  {'answers':>7}  {'cost':>11}"]
    lines += [
        f"{shorten(stage['name'], 17):<18} {_threshold(stage):>9}  {stage['asked']:6.1%}  {stage['answered']:7.1%}  "
        f"{cost(stage['cost']):>11}"
        for stage in stages
    ]
    last = stages[-1]
    share = f", which is {found['cost'] / last['cost']:.0%}" if last["cost"] else ""
    lines.append(
        f"A row costs {cost(found['cost'])}, against {cost(last['cost'])} for {last['name']} alone{share}."
    )
    return [*lines, *_bound(question, profile)]


def kind_of_error(profile: Profile) -> str:
    return "a disagreement" if profile.teacher else "an error"


def _threshold(stage: dict[str, Any]) -> str:
    return "never" if stage["threshold"] is None else f"{stage['threshold']:.6g}"


def _bound(question: ProfileQuestion, profile: Profile) -> list[str]:
    if profile.max_error is None or profile.confidence is None:
        raise ValueError("stages are always fitted to an error budget")
    budget, found = Budget(profile.max_error, 1 - profile.confidence), question.evidence
    trial, bound = found["trial"], f"{kind_of_error(profile)} of {claim(budget)}"
    tested = (
        f"Of {found['certifying_rows']:,} rows set aside, all stages together accept {trial['accepted']:,} "
        f"with {trial['errors']:,} wrong"
    )
    if trial["passed"]:
        lines = [f"{found['automated']:.0%} can be automated. {tested}: {bound}."]
        if question.holds_without:
            lines.append(
                f"That still holds while any one of these is down: {listed(question.holds_without)}."
            )
        return lines
    result = (
        f"{profile.teacher.name} will answer every row"
        if profile.teacher
        else "Every answer will need review"
    )
    lines = [f"No thresholds could be certified for {bound}. {result}."]
    if not found["certifying_rows"]:
        return [*lines, f"It takes at least {2 * fewest_rows(*budget):,} distinct rows, drawn at random."]
    more = "Raise --model-rows" if found.get("certifying_rows_unread") else "Add rows"
    return [*lines, f"{tested}. {more}, or raise --max-error."]
