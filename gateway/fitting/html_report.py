"""The page of `fit --report`, from answers to rows that the fitted method was not trained on."""

from collections.abc import Sequence

from gateway.core.layers.calibration import question_key
from gateway.evaluation.examples import Example, Label, Labelled
from gateway.evaluation.groups import Group, Observation
from gateway.evaluation.metrics import HeldOut
from gateway.evaluation.report import render_report
from gateway.evaluation.runner import Answered
from gateway.evaluation.summary import summarise
from gateway.fitting.dataset import Dataset
from gateway.profiles.format import Profile


class FitReport:
    def __init__(self, labelled: Labelled) -> None:
        self._labelled = labelled
        self._groups: list[Group] = []

    def add(self, dataset: Dataset, answers: Sequence[HeldOut]) -> None:
        question, key = dataset.question, question_key(dataset.question)
        group = Group(dataset.id, question.kind, wordings={key: question.instructions})
        for answer in answers:
            case = dataset.cases[answer.row]
            example, label = Example(case.line, {"state": case.state}, {}), Label(question, key, case.label)
            reply = Answered("", {}, None, None)
            group.observations.append(Observation(example, label, answer.prediction, answer.review, reply))
        self._groups.append(group)

    def render(self, profile: Profile) -> str:
        summary = summarise(Labelled(self._labelled.name), [], self._groups, fields={}, concurrency=1)
        summary |= {"rows": len(self._labelled.examples), "model": f"the profile of {profile.created}"}
        return render_report(summary, self._groups)
