"""The page of `fit --report`, from answers to rows that the fitted method was not trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gateway.core.decision import options_in
from gateway.core.question_key import question_key
from gateway.jobs.evaluation.examples import NO_LABEL, Labelled
from gateway.jobs.evaluation.figures import count
from gateway.jobs.evaluation.groups import Group, Observation, Outcome
from gateway.jobs.evaluation.metrics import Prediction
from gateway.jobs.evaluation.report.page import render_fit
from gateway.jobs.evaluation.summary import summarise_group
from gateway.learn.dataset import Dataset
from gateway.learn.procedure import FittedQuestion
from gateway.learn.summary import budget_of, claim, describe_question, is_tested, without_rows
from gateway.policy.report import FitReport


def render_fit_report(
    labelled: Labelled, report: FitReport, datasets: Sequence[Dataset], questions: Sequence[FittedQuestion]
) -> str:
    budget, sections, notes = budget_of(report), [], list(labelled.notes)
    for question, dataset, fitted in zip(report.questions, datasets, questions, strict=True):
        group, stages = _group(dataset, fitted, labelled), question.policy.stages
        fit = {
            "bound": budget and claim(budget),
            "certified": is_tested(question),
            # By stage. The only one has no name.
            "thresholds": {
                stage.label if question.evidence.stages else "": stage.threshold
                for stage in stages
                if stage.threshold is not None
            },
            "flags_unfamiliar": stages[-1].source != "model",
            "teacher": report.teacher and report.teacher.name,
            "examples": Counter(
                group.options[option]
                for case in dataset.cases
                for option in options_in(case.label) - {NO_LABEL}
            ),
            "description": [
                line.removeprefix("  ") for line in describe_question(question, report, by_option=False)[1:]
            ],
        }
        group.option_risks = [one.risk for one in question.policy.option_thresholds]
        sections.append((summarise_group(group, None) | {"fit": fit}, group))
        notes += without_rows(dataset.options_without_rows)
    if report.teacher:
        notes.append(
            f"The labels are the answers of {report.teacher.name}. On this page, right means that an answer "
            "agrees with it, and its own mistakes don't show."
        )
    about = (
        f"{labelled.name}: {count(len(labelled.examples), 'row')}. The figures come from answers to rows that the "
        "method was not trained on: those set aside to certify its threshold or, without one, cross-validation."
    )
    return render_fit(labelled.name, about, notes, sections)


def _group(dataset: Dataset, fitted: FittedQuestion, labelled: Labelled) -> Group:
    key, outcomes = question_key(dataset.question), []
    for row, verdict, answer in zip(
        fitted.held_out, fitted.routed.verdicts, fitted.routed.answers, strict=True
    ):
        case = dataset.cases[row]
        label = next(label for label in case.example.labels.values() if label.key == key)
        label = replace(label, question=dataset.question, option=case.label)
        stage = verdict.stage.label if verdict.stage and fitted.evidence.stages else None
        prediction = Prediction(answer.probabilities, answer.picked, case.label)
        outcomes.append(
            Outcome(label, Observation(case.example, label, prediction, not verdict.automated, stage))
        )
    return Group(dataset.id, dataset.question.kind, labelled.first_level, outcomes)
