"""What to do about a question's figures, in words for a reader who is no statistician."""

from typing import NamedTuple

from gateway.core.errors import shorten
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.breakdown import automation_by_option
from gateway.jobs.evaluation.figures import budget, count, percent, percent_range
from gateway.jobs.evaluation.option_figures import about_missed

_ACT_ON_REVIEW = "Automate the answers with x_review false, and send the rest to a person."
_NOT_A_THRESHOLD = "Act on x_review, not on a threshold of your own."
_NOT_YET = "Automate nothing yet."


class Advice(NamedTuple):
    headline: str
    reasons: list[str]
    # False where it advises against, or can't say.
    favourable: bool = False


def on_automation(question: Json) -> Advice:
    advice = _on_all_answers(question)
    if broken := _broken_option_bounds(question):
        return Advice(" ".join(broken), [*advice.reasons[:1], "Fit it again, on recent rows."])
    options, any_automated = automation_by_option(question)
    if question["type"] == "score":
        # A flag takes a level's name without its number.
        options = [
            one.model_copy(update={"name": one.name.partition(": ")[2] or one.name}) for one in options
        ]
    missed = about_missed(options, any_automated)
    return advice._replace(headline=f"{advice.headline} {missed}", favourable=False) if missed else advice


def _on_all_answers(question: Json) -> Advice:
    if not (found := question["automation"]):
        return Advice("No advice on what to automate.", ["No answer has a label to be checked against."])
    if "fit" in question:
        return _of_a_fit(question["fit"], found["profile"], found["rows"])
    if not found["random"]:
        reason = (
            "No row was drawn at random. Flagged answers and complaints are not like the rest of your "
            "traffic, so label some audits, or a random sample."
        )
        return Advice("These rows can't say what to automate.", [reason])
    rows = count(found["rows"], "row")
    rows = f"these {rows}" if found["rows"] == question["rows"] else f"the {rows} drawn at random"
    if found["profile"]:
        return _of_a_profile(found["profile"], found["max_error"], rows)
    return _of_a_threshold(question, found, rows)


def broken_bounds(question: Json) -> list[str]:
    """Warnings, if the rows that were drawn at random show more errors than the profile was certified for."""
    warnings = [f"Warning: {one}" for one in _broken_option_bounds(question)]
    found, bound = question["automation"], question["bound"]
    accepted = found["profile"] if bound and found and found["random"] else None
    if not (accepted and accepted["rows"] and accepted["error_interval"][0] > bound):
        return warnings
    overall = (
        f"Warning: {percent(accepted['error'])} of the automated answers to {shorten(question['id'])} are wrong, "
        f"and its profile's bound is {budget(bound)}."
    )
    return [overall, *warnings]


def _broken_option_bounds(question: Json) -> list[str]:
    return [
        f"The {one['measure']} of {shorten(one['option'], 60)!r} in {shorten(question['id'])} is {one['value']:.3f}, "
        f"and its profile's bound is {one['least']:g}."
        for one in question["option_bounds"]
        if one["rows"] and one["interval"][1] < one["least"]
    ]


def on_comparison(question: Json, other: str) -> Advice:
    found, other = question["comparison"], shorten(other)
    if not found["rows"]:
        return Advice(f"No row was answered by both this model and {other}.", [])
    reasons = [f"They give the same answer to {found['agreed']:,} of {count(found['rows'], 'row')}."]
    if found["unpaired"]:
        reasons.append(f"That leaves out {count(found['unpaired'], 'row')} that one or both didn't answer.")
    if not (accuracy := found["accuracy"]):
        headline = f"This model agrees with {other} on {percent(found['agreement'])} of the rows."
        return Advice(headline, [*reasons, "Without labels, nothing says which of them is right."])
    low, high = accuracy["difference_interval"]
    reasons.append(
        f"Of {count(accuracy['rows'], 'labelled row')}, only this model is right on {accuracy['gained']:,}, and "
        f"only the other on {accuracy['lost']:,}. Its accuracy differs by {accuracy['difference'] * 100:+.1f} "
        f"percentage points (95% interval {low * 100:+.1f} to {high * 100:+.1f})."
    )
    if found["not_random"]:
        reasons.append(
            f"{found['not_random']:,} of those were not drawn at random. Rows that were flagged or complained "
            "of count against the model that answered them then."
        )
    if low <= 0 <= high:
        return Advice(f"These rows show no clear difference in accuracy from {other}.", reasons)
    scope = "On these rows, this" if found["not_random"] else "This"
    return Advice(
        f"{scope} model is {'more' if low > 0 else 'less'} accurate than {other}.", reasons, low > 0
    )


def _of_a_fit(fit: Json, accepted: Json, rows: int) -> Advice:
    if not accepted["rows"]:
        reason = "The fit certified no threshold, so every answer will have x_review true."
        fix = "“What the fit found”, below, says why." if fit["bound"] else "Pass --max-error to certify one."
        return Advice(_NOT_YET, [f"{reason} {fix}"])
    if not fit["certified"]:
        reason = "No cheaper stage could be certified. “What the fit found”, below, says why."
        return Advice(f"The teacher, {fit['teacher']}, will answer every row.", [reason])
    error = f"disagreement with {fit['teacher']}" if fit["teacher"] else "error"
    thresholds = ", ".join(
        f"{least:.6g} for {stage}" if stage else f"{least:.6g}" for stage, least in fit["thresholds"].items()
    )
    unfamiliar = " It also flags a state that is unlike these rows." if fit["flags_unfamiliar"] else ""
    reasons = [
        f"That is {percent(accepted['share'])} of the {count(rows, 'row')} set aside, with "
        f"{accepted['wrong']:,} of {accepted['rows']:,} wrong. Their {error} is certified to be {fit['bound']}, "
        "as long as your traffic is like these rows.",
        f"The certified threshold is a top probability of {thresholds}. {_NOT_A_THRESHOLD}{unfamiliar}",
    ]
    return Advice(_ACT_ON_REVIEW, reasons, True)


def _of_a_profile(accepted: Json, max_error: float | None, rows: str) -> Advice:
    if not accepted["rows"]:
        reason = (
            f"None of {rows} has x_review false. The profile may have no certified threshold, or the question "
            "or the states may differ from those that it was fitted to."
        )
        return Advice("The profile sends every answer to a person.", [reason])
    seen = _seen(accepted, rows)
    if max_error and accepted["error_interval"][0] > max_error:
        headline = f"The profile's automated answers are wrong more than {budget(max_error)} of the time."
        return Advice(headline, [seen, "Fit it again, on recent rows."])
    caution = "Rows that the profile learned from make it look better than it is."
    if max_error and accepted["error"] > max_error:
        headline = f"The error here is above {budget(max_error)}, but by too little to be sure of it."
        return Advice(headline, [seen, f"Label more rows before you rely on it. {caution}"])
    return Advice(_ACT_ON_REVIEW, [seen, f"{_NOT_A_THRESHOLD} {caution}"], True)


def _of_a_threshold(question: Json, found: Json, rows: str) -> Advice:
    max_error = found["max_error"]
    if suggested := found["suggested"]:
        probability = {"noul": "noul or 1 - noul", "tags": "confidence"}.get(
            question["type"], "top probability"
        )
        headline = (
            f"To keep errors under {budget(max_error)}, automate the answers whose {probability} is "
            f"{suggested['threshold']} or more."
        )
        caution = (
            "This is an estimate, not a certificate: the threshold was picked on the same rows, so new ones "
            "may fare worse. To certify one, run fit with --max-error."
        )
        return Advice(headline, [_seen(suggested, rows), caution], True)
    reason = f"No threshold keeps the errors clearly under {budget(max_error)} on {rows}."
    too_few = metrics.wilson_interval(0, found["rows"])[1] > max_error
    if too_few and found["thresholds"][-1]["error_interval"][0] <= max_error:
        fix = "So few couldn't show that even with no mistake. Label more."
    elif any(one["error"] <= max_error for one in found["thresholds"]):
        fix = "The surest answers look good enough, but are too few to tell. Label more rows."
    else:
        fix = "Even the surest answers are too often wrong. Try fit or a better model, or raise --max-error."
    return Advice(_NOT_YET, [f"{reason} {fix}"])


def _seen(accepted: Json, rows: str) -> str:
    return (
        f"That is {percent(accepted['share'])} of {rows}, with {accepted['wrong']:,} of {accepted['rows']:,} wrong: "
        f"an error of {percent(accepted['error'])} (95% interval {percent_range(accepted['error_interval'])})."
    )
