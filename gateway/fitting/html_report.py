"""The page of `fit --report`, from answers to rows that the fitted method was not trained on."""

from collections.abc import Sequence
from typing import Protocol

from gateway.core.layers.calibration import question_key
from gateway.evaluation.examples import Example, Label, Labelled
from gateway.evaluation.groups import Group, Observation
from gateway.evaluation.metrics import Prediction
from gateway.evaluation.report import render_report
from gateway.evaluation.runner import Answered
from gateway.evaluation.summary import summarise
from gateway.fitting.dataset import Dataset
from gateway.profiles.format import Profile


class HeldOutAnswer(Protocol):
    @property
    def row(self) -> int: ...
    @property
    def probabilities(self) -> Sequence[float]: ...
    @property
    def review(self) -> bool: ...
    @property
    def answered_by(self) -> str | None: ...


def render_fit_report(
    labelled: Labelled, profile: Profile, held_out: Sequence[tuple[Dataset, Sequence[HeldOutAnswer]]]
) -> str:
    groups = [_group(dataset, answers) for dataset, answers in held_out]
    summary = summarise(Labelled(labelled.name), [], groups, fields={}, concurrency=1)
    summary |= {"rows": len(labelled.examples), "model": f"the profile of {profile.created}"}
    return render_report(summary, groups)


def _group(dataset: Dataset, answers: Sequence[HeldOutAnswer]) -> Group:
    question, key = dataset.question, question_key(dataset.question)
    group = Group(dataset.id, question.kind, wordings={key: question.instructions})
    for answer in answers:
        case = dataset.cases[answer.row]
        example, label = Example(case.line, {"state": case.state}, {}), Label(question, key, case.label)
        prediction, reply = Prediction.of(answer.probabilities, case.label), Answered("", {}, None, None)
        group.observations.append(Observation(example, label, prediction, answer.review, reply))
    return group
