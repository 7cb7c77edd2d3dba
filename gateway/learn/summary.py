"""The report of a fit in words. `fit`, `calibrate` and `inspect` all print this."""

from collections.abc import Mapping

from gateway.core.errors import shorten
from gateway.data.row import listed
from gateway.jobs.evaluation.option_figures import about_missed, option_table
from gateway.learn.binomial import fewest_rows
from gateway.learn.field_kinds import describe_fields
from gateway.learn.options import FEWEST_ROWS, Budget
from gateway.policy.evidence import BoundTrial, Evidence, Figures
from gateway.policy.policy import HEAD, Stage
from gateway.policy.report import FitReport, QuestionReport
from gateway.policy.risks import OptionThreshold


def describe_file(report: FitReport) -> list[str]:
    identity, encoder = report.identity, report.encoder
    facts = {
        "Format version": report.format_version,
        "Fitted": report.created,
        "Rows' SHA-256": report.rows_sha256,
        "State": report.state and listed(report.state),
        "Model": f"{identity.model} ({identity.backend}, prompt version {identity.prompt_version})"
        if identity
        else not report.stages and "none",
        "Stages": ", ".join(f"{stage.name} ({stage.identity.model})" for stage in report.stages or ()),
        "Teacher": report.teacher and f"{report.teacher.name} ({report.teacher.identity.model})",
        "Adapter": identity and identity.adapter,
        "Encoder": encoder and f"{encoder.source} ({(encoder.revision or encoder.sha256)[:12]})",
    }
    return [f"{name:<15} {value}" for name, value in facts.items() if value]


def describe_question(question: QuestionReport, report: FitReport, by_option: bool = True) -> list[str]:
    found = question.evidence
    missed = about_missed(
        found.options, bool(found.automated), f"{question.id}:" * (len(report.questions) > 1)
    )
    lines = [
        *filter(None, [missed]),
        *_method(question),
        *_warnings(question, report),
        *_about_rows(found),
        *_figures(found, report),
    ]
    lines += _stages(found)
    if (budget := budget_of(report)) is None:
        lines.append(
            "Nothing is certified, so every answer will need review. Pass --max-error to automate some."
        )
    elif is_tested(question):
        lines += _certified(question, _bound(report, budget))
    else:
        teacher = report.teacher.name if report.teacher and question.certified else None
        result = f"{teacher} will answer every row" if teacher else "Every answer will need review"
        together = ", with the bounds on single options" if found.option_bounds else ""
        lines += [
            f"Nothing can be automated at {_bound(report, budget)}{together}. {result}.",
            *_way_out(found, budget),
        ]
    lines += option_table(found.options, bool(found.automated)) if by_option else []
    rows = f", {found.rows:,} rows" if found.rows else ""
    heading = f"{shorten(question.id)}: {question.type} with {len(question.options)} options{rows}"
    return [heading, *(f"  {line}" for line in lines)]


def budget_of(report: FitReport) -> Budget | None:
    return Budget(report.max_error, 1 - report.confidence) if report.max_error and report.confidence else None


def is_tested(question: QuestionReport) -> bool:
    """Whether a threshold passed a test. A teacher's own answers need none."""
    return any(
        stage.threshold is not None and not stage.is_teacher for stage in question.policy.stages
    ) or bool(question.certified and question.evidence.unseen)


def claim(budget: Budget) -> str:
    return f"at most {budget.max_error * 100:g}%, with {(1 - budget.chance) * 100:g}% confidence"


def without_rows(options: list[str]) -> list[str]:
    warning = (
        "Warning: no row is labelled {}. Such an option is known by its name alone, and the guarantee doesn't "
        "cover traffic that has it."
    )
    return [warning.format(listed(options))] if options else []


def _bound(report: FitReport, budget: Budget) -> str:
    return f"{'a disagreement' if report.teacher else 'an error'} of {claim(budget)}"


def _method(question: QuestionReport) -> list[str]:
    last = question.policy.stages[-1]
    method = _how(last)
    if question.method == "cascade":
        method = "the first stage that is sure enough"
    elif question.method == "head-first":
        method = f"the head if it is sure enough, and otherwise {method}"
    lines = [f"Answered by {method}.", *_about_head(question)]
    if question.method != "cascade" and not last.is_teacher and (fit := last.calibration):
        scoring, smoothing = fit.scoring, f", smoothing {fit.smoothing:.2f}" if fit.smoothing else ""
        lines.append(
            f"Read by {scoring.method}, layout {scoring.layout}, prior {scoring.prior:g}, orders {scoring.orders}, "
            f"variants {'on' if scoring.variants else 'off'}. Temperature {fit.temperature:.3g}, "
            f"largest bias {max(map(abs, fit.bias)):.2f}{smoothing}."
        )
    if windows := question.policy.windowing:
        lines.append(
            f'It holds for requests with "window_tokens": {windows.tokens} and "combine": "{windows.combine}".'
        )
    return lines


def _about_head(question: QuestionReport) -> list[str]:
    found, lines = question.evidence, []
    if question.learner is None:
        return []
    if question.tuned_on_rows:
        lines.append(f"The head's encoder is tuned to {question.tuned_on_rows:,} of the rows.")
    if found.passed_to_encoder is not None:
        lines.append(
            f"The head reads token vectors and n-grams first, and passes {found.passed_to_encoder:.0%} of the rows "
            "on to its encoder."
        )
    if found.tuning_may_help:
        lines.append(
            "Some options are often missed, so tuning the encoder would probably help. For that, "
            "pip install 'systemone-gateway[tune]' and run fit again."
        )
    return lines + (_table("Learner", found.learners) if len(found.learners) > 1 else [])


def _table(heading: str, figures: Mapping[str, Figures]) -> list[str]:
    rows = (f"{name:<18} {own.accuracy:8.3f}  {own.log_loss:8.3f}" for name, own in figures.items())
    return [heading.ljust(19) + "accuracy  log loss", *rows]


def _how(stage: Stage) -> str:
    if stage.model == HEAD:
        return "a head, with no language model"
    if stage.weights:
        return "the head and the model's read, combined"
    if stage.shows_examples:
        return "the model's read, with the nearest labelled examples in its prompt"
    return "the teacher" if stage.is_teacher else "the model's read, calibrated"


def _warnings(question: QuestionReport, report: FitReport) -> list[str]:
    lines = [*filter(None, [question.refit_due]), *without_rows(question.evidence.options_without_rows)]
    if report.teacher:
        lines.append(
            f"The labels are the answers of {report.teacher.name}, so an error here is a disagreement with it. "
            "Where it is wrong, nothing here shows it."
        )
    if question.keeps_text:
        why = "because its prompts show them" if question.policy.stages[-1].shows_examples else "as asked"
        lines.append(f"The profile holds the text of its labelled rows, {why}. Callers can ask to see them.")
    if not question.policy.shape.is_all_text:
        lines.append(describe_fields(question.policy.shape))
    if needed := [field.name for field in question.policy.shape.fields if field.presence != "optional"]:
        lines.append(f"A state needs {listed(needed)} to be automated.")
    return lines


def _about_rows(found: Evidence) -> list[str]:
    lines = []
    if found.random_rows is not None:
        lines.append(
            f"Only {found.random_rows:,} rows were drawn at random. The others teach, but can't certify."
        )
    if found.rows and found.messages and found.messages < found.rows:
        lines.append(
            f"With repeats and near copies counted once, there are {found.messages:,} different messages."
        )
    if found.out_of_scope_rows:
        lines.append(
            f"{found.out_of_scope_rows:,} rows are out of scope. An automated answer to one counts as wrong, and "
            "accuracy leaves them out."
        )
    if found.withheld_messages:
        lines.append(
            f"Frequent messages that were too often answered wrongly, and are never left to a doubtful model: "
            f"{found.withheld_messages:,}, in {found.withheld_rows:,} rows."
        )
    return lines


def _figures(found: Evidence, report: FitReport) -> list[str]:
    lines, compared = (
        [],
        ({"no profile": found.without_profile} if found.without_profile else {}) | found.methods,
    )
    if len(compared) > 1:
        lines += _table(f"On {found.compared_on_rows or found.rows or 0:,} rows", compared)
    measure = f"Agreement with {report.teacher.name}" if report.teacher else "Accuracy"
    if own := found.unseen or found.out_of_fold:
        where = (
            f"on {found.certifying_rows:,} rows that were set aside"
            if found.unseen
            else "in cross-validation"
        )
        of_tags = "" if own.micro_f1 is None else f" for whole sets, and a micro-F1 of {own.micro_f1:.3f}"
        lines.append(f"{measure} {where}: {own.accuracy:.3f}{of_tags}.")
    return lines


def _stages(found: Evidence) -> list[str]:
    if not found.stages or found.cost is None:
        return []

    def cost(amount: float) -> str:
        return f"{amount * 1000:,.1f} ms" if found.cost_in_seconds else f"{amount:.3g}"

    lines = [f"{'stage':<18} {'threshold':>9}  {'asked':>6}  {'answers':>7}  {'cost':>11}"]
    for stage in found.stages:
        least = "never" if stage.threshold is None else f"{stage.threshold:.6g}"
        shares = f"{stage.asked:6.1%}  {stage.answered:7.1%}"
        lines.append(f"{shorten(stage.name, 17):<18} {least:>9}  {shares}  {cost(stage.cost):>11}")
    last = found.stages[-1]
    share = f", which is {found.cost / last.cost:.0%}" if last.cost else ""
    return [
        *lines,
        f"A row costs {cost(found.cost)}, against {cost(last.cost)} for {last.name} alone{share}.",
    ]


def _certified(question: QuestionReport, bound: str) -> list[str]:
    found, policy = question.evidence, question.policy
    line = f"{'Some' if found.automated is None else format(found.automated, '.0%')} can be automated"
    if question.threshold is not None and not found.stages:
        familiar = (
            ", for states like those that it learned from" if policy.stages[-1].source != "model" else ""
        )
        line += f": a top probability of {question.threshold:.6g} or more{familiar}"
    tested = _tested(found, "that accepts") + ":" if found.trial else "That has"
    lines = [f"{line}.", f"{tested} {bound}."]
    if (trial := found.trial_on_messages) and trial != found.trial:
        lines.append(
            f"It holds for new messages too: of {found.certifying_messages:,} with no near copy among the rows that "
            f"taught, it accepts {trial.accepted:,} with {trial.errors:,} wrong."
        )
    trials = {trial.risk: trial for trial in found.option_bounds}
    lines += [_option_bound(one, trials[one.risk]) for one in policy.option_thresholds if one.risk in trials]
    if spared := [stage.label for stage in policy.stages if stage.model in policy.holds_without]:
        lines.append(f"That still holds while any one of these is down: {listed(spared)}.")
    return lines


def _option_bound(threshold: OptionThreshold, trial: BoundTrial) -> str:
    risk, least = threshold.risk, threshold.probability
    if least is None:
        return (
            f"The answer {shorten(risk.name, 60)!r} always needs review: too few such answers are right often enough "
            f"to certify a precision of {risk.least:g}."
        )
    rule = (
        f"Another answer needs review if its probability is {least:.3g} or more"
        if risk.measure == "recall"
        else f"It takes a probability of {least:.3g} or more"
    )
    return f"At the same confidence, the {risk.title} is at least {risk.least:g}: {_counts(trial)}. {rule}."


def _counts(trial: BoundTrial) -> str:
    if trial.risk.measure == "recall":
        return f"{trial.missed:,} of its {trial.counted:,} rows are missed"
    return f"{trial.missed:,} of {trial.counted:,} such automated answers are wrong"


def _tested(found: Evidence, accepts: str) -> str:
    assert found.trial is not None
    accepted, errors = found.trial.accepted, found.trial.errors
    return f"Of {found.certifying_rows:,} rows set aside, {accepts} {accepted:,} with {errors:,} wrong"


def _way_out(found: Evidence, budget: Budget) -> list[str]:
    lines, least = [], fewest_rows(*budget)
    if found.trial and found.certifying_rows >= least:
        lines.append(f"{_tested(found, 'the most promising policy accepts')}.")
        if found.trial.passed and (new := found.trial_on_messages) and not new.passed:
            lines.append(
                f"That rests on repeats. Of {found.certifying_messages:,} messages that were new to it, it accepts "
                f"{new.accepted:,} with {new.errors:,} wrong."
            )
    if failed := [trial for trial in found.option_bounds if not trial.passed]:
        lines += [
            f"It could not show that the {trial.risk.title} is {trial.risk.least:g}: {_counts(trial)}. "
            f"Label more rows of it, or lower --min-{trial.risk.measure}."
            for trial in failed
        ]
    if found.option_bounds and found.trial:
        if failed and found.trial.passed:
            return lines
        lines.append(
            "The bounds on single options leave fewer answers to automate, so it may pass without them."
        )
    messages, fewest = found.messages or found.rows or 0, max(FEWEST_ROWS, 2 * least)
    few = f"{messages:,} {'different messages' if messages != found.rows else 'rows'} are too few"
    if unread := found.certifying_rows_unread:
        advice = (
            f"{unread:,} more rows were set aside than the model was allowed to read. Raise --model-rows."
        )
    elif found.random_rows is not None:
        advice = (
            f"It takes at least {least:,} random rows, even with no wrong answer."
            if found.random_rows < 2 * least
            else "Label more rows, random ones above all, or raise --max-error."
        )
    elif found.rows_needed:
        advice = f"{few} for answers like these: it needs about {max(float(f'{found.rows_needed:.2g}'), fewest):,.0f}."
    elif messages < fewest:
        advice = f"{few}: it needs at least {fewest:,}, even with no wrong answer."
    else:
        advice = (
            "Even the surest answers seem too often wrong, so more rows are unlikely to help. "
            "Raise --max-error, or use a better model."
        )
    return [*lines, advice]
