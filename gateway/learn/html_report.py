"""The page of `fit --report`, from answers to rows that the fitted method was not trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gateway.core.layers.calibration import question_key
from gateway.dialects.shared.wire import text_of
from gateway.jobs.evaluation.examples import Labelled
from gateway.jobs.evaluation.figures import count
from gateway.jobs.evaluation.groups import Group, Observation, Outcome
from gateway.jobs.evaluation.metrics import Prediction
from gateway.jobs.evaluation.report.page import render_fit
from gateway.jobs.evaluation.summary import summarise_group
from gateway.learn.dataset import Dataset, HeldOut
from gateway.learn.report import claim, without_rows
from gateway.learn.summary import describe_question
from gateway.learn.threshold import Budget
from gateway.policy.format import Profile, ProfileQuestion


def render_fit_report(
    labelled: Labelled, profile: Profile, held_out: Sequence[tuple[Dataset, Sequence[HeldOut]]]
) -> str:
    """`held_out` is in the order of the profile's questions."""
    bound = None
    if profile.max_error and profile.confidence:
        bound = claim(Budget(profile.max_error, 1 - profile.confidence))
    fitted, notes = [], list(labelled.notes)
    for question, (dataset, answers) in zip(profile.questions, held_out, strict=True):
        group = _group(dataset, answers, labelled)
        names = group.options
        fit = {
            "bound": bound,
            "certified": "unseen" in question.evidence,
            "thresholds": _thresholds(question),
            "flags_unfamiliar": question.method in ("head", "both"),
            "teacher": profile.teacher and profile.teacher.name,
            "examples": Counter(names[case.label] for case in dataset.cases),
            "description": [line.removeprefix("  ") for line in describe_question(question, profile)[1:]],
        }
        fitted.append((summarise_group(group, None) | {"fit": fit}, group))
        notes += without_rows(dataset.options_without_rows)
    if profile.teacher:
        notes.append(
            f"The labels are the answers of {profile.teacher.name}. On this page, right means that an answer "
            "agrees with it, and its own mistakes don't show."
        )
    about = (
        f"{labelled.name}: {count(len(labelled.examples), 'row')}. The figures come from answers to rows that the "
        "method was not trained on: those set aside to certify its threshold or, without one, cross-validation."
    )
    return render_fit(labelled.name, about, notes, fitted)


def _thresholds(question: ProfileQuestion) -> dict[str, float]:
    """By stage. The only one has no name."""
    stages = question.evidence.get("stages") or [{"name": "", "threshold": question.threshold}]
    return {stage["name"]: stage["threshold"] for stage in stages if stage["threshold"] is not None}


def _group(dataset: Dataset, answers: Sequence[HeldOut], labelled: Labelled) -> Group:
    key = question_key(dataset.question)
    # A case keeps only the text of its state, and the page shows a state's columns.
    sources = {
        (example.line, text_of(example.request["state"])): (example, label)
        for example in reversed(labelled.examples)
        for label in example.labels.values()
        if label.key == key
    }
    outcomes = []
    for answer in answers:
        case = dataset.cases[answer.row]
        example, label = sources[case.line, case.state]
        label = replace(label, question=dataset.question, option=case.label)
        prediction = Prediction.of(answer.probabilities, case.label)
        outcomes.append(
            Outcome(label, Observation(example, label, prediction, answer.review, answer.answered_by))
        )
    return Group(dataset.id, dataset.question.kind, labelled.first_level, outcomes)
