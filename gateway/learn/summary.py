"""What a profile holds and how well it did, in words. `fit` and `inspect` both print this."""

from typing import Any

from gateway.core.errors import shorten
from gateway.data.row import listed
from gateway.learn.binomial import fewest_rows
from gateway.learn.cascade_summary import describe_stages, kind_of_error
from gateway.learn.report import claim, only_in_windows, rows_advice, without_rows
from gateway.learn.threshold import Budget
from gateway.policy.format import Profile, ProfileQuestion

_METHODS = {
    "head": "a head on the encoder's vectors, with no language model",
    "model": "the model's read, calibrated",
    "both": "the head and the model's read, combined",
    "examples": "the model's read, with the nearest labelled examples in its prompt",
    "cascade": "the first stage that is sure enough",
}
_ARRAYS = {"questions": {"__all__": {"head"}}}


def as_json(profile: Profile) -> dict[str, Any]:
    """The profile without its arrays and texts."""
    document = profile.model_dump(exclude=_ARRAYS)
    for entry, question in zip(document["questions"], profile.questions, strict=True):
        entry |= {"method": question.method, "keeps_text": _keeps_text(question)}
    return document


def describe_file(profile: Profile) -> list[str]:
    identity, encoder = profile.identity, profile.encoder
    facts = {
        "Format version": profile.format_version,
        "Fitted": profile.created,
        "Rows' SHA-256": profile.rows_sha256,
        "State": profile.state and listed(profile.state),
        "Model": f"{identity.model} ({identity.backend}, prompt version {identity.prompt_version})"
        if identity
        else not profile.stages and "none",
        "Stages": ", ".join(f"{stage.name} ({stage.identity.model})" for stage in profile.stages or ()),
        "Teacher": profile.teacher and f"{profile.teacher.name} ({profile.teacher.identity.model})",
        "Adapter": identity and identity.adapter,
        "Encoder": encoder and f"{encoder.source} ({(encoder.revision or encoder.sha256)[:12]})",
    }
    return [f"{name:<15} {value}" for name, value in facts.items() if value]


def describe_question(question: ProfileQuestion, profile: Profile) -> list[str]:
    """Raises KeyError, TypeError or ValueError on evidence that was edited."""
    found = question.evidence
    method = _METHODS[question.method]
    if "stages" in found:
        method = _METHODS["cascade"]
    elif question.head_first is not None:
        method = f"the head if it is {question.head_first:.1%} sure or more, and otherwise {method}"
    lines = [f"Answered by {method}.", *without_rows(found.get("options_without_rows", ()))]
    lines += only_in_windows(question.windows)
    measure = "Accuracy"
    if profile.teacher:
        measure = f"Agreement with {profile.teacher.name}"
        lines.append(
            f"The labels are the answers of {profile.teacher.name}, so an error here is a disagreement with it. "
            "Where it is wrong, nothing here shows it."
        )
    if "random_rows" in found:
        lines.append(
            f"Only {found['random_rows']:,} rows were drawn at random. The others teach, but can't certify."
        )
    if _keeps_text(question):
        why = "as asked" if question.shows_nearest else "because its prompts show them"
        lines.append(f"The profile holds the text of its labelled rows, {why}. Callers can ask to see them.")
    if copies := found.get("repeats_left_out", 0) + found.get("near_copies", 0):
        lines.append(f"Repeats and near copies, which don't count as further evidence: {copies:,}.")
    if len(methods := found.get("methods", {})) > 1:
        lines.append(f"On {found['compared_on_rows']:,} rows".ljust(19) + "accuracy  log loss")
        lines += [
            f"{name:<18} {own['accuracy']:8.3f}  {own['log_loss']:8.3f}" for name, own in methods.items()
        ]
    if "unseen" in found:
        lines.append(
            f"{measure} on {found['certifying_rows']:,} rows that were set aside: {found['unseen']['accuracy']:.3f}."
        )
    elif "out_of_fold" in found:
        lines.append(f"{measure} in cross-validation: {found['out_of_fold']['accuracy']:.3f}.")
    rows = f", {found['rows']:,} distinct rows" if "rows" in found else ""
    heading = f"{shorten(question.id)}: {question.type} with {len(question.options)} options{rows}"
    lines += describe_stages(question, profile) if "stages" in found else _automation(question, profile)
    return [heading, *(f"  {line}" for line in lines)]


def _automation(question: ProfileQuestion, profile: Profile) -> list[str]:
    if profile.max_error is None or profile.confidence is None:
        return ["Nothing is certified, so every answer will need review. Pass --max-error to automate some."]
    budget, found = Budget(profile.max_error, 1 - profile.confidence), question.evidence
    if question.threshold is None:
        lines = [f"Nothing can be automated at an error of {claim(budget)}. Every answer will need review."]
        if unread := found.get("certifying_rows_unread"):
            lines.append(
                f"{unread:,} more rows were set aside than the model was allowed to read. Raise --model-rows."
            )
        elif "random_rows" in found:
            lines.append(
                f"It takes at least {fewest_rows(*budget):,} random rows, even with no wrong answer."
            )
        elif "rows_needed" in found:
            distinct = found["rows"] - found.get("near_copies", 0)
            lines.append(rows_advice(distinct, found["rows_needed"], 2 * fewest_rows(*budget)))
        return lines
    share = f"{found['automated']:.0%}" if "automated" in found else "Some"
    familiar = (
        ", for states like those that it learned from"
        if question.head and question.method != "examples"
        else ""
    )
    lines = [f"{share} can be automated: a top probability of {question.threshold:.6g} or more{familiar}."]
    tested = "That has"
    if trial := found.get("trial"):
        rows, accepted, errors = found["certifying_rows"], trial["accepted"], trial["errors"]
        tested = f"Of {rows:,} rows set aside, that accepts {accepted:,} with {errors:,} wrong:"
    return [*lines, f"{tested} {kind_of_error(profile)} of {claim(budget)}."]


def _keeps_text(question: ProfileQuestion) -> bool:
    return bool(question.head and question.head.texts is not None)
