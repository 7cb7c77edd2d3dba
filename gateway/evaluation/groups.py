"""Sorts the answers into the questions that are reported."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gateway.core.decision import Kind
from gateway.evaluation.examples import Example, Label
from gateway.evaluation.metrics import Prediction
from gateway.evaluation.runner import Answered, Failed, Result

# A wording with fewer rows is pooled with the others under its id, as in a file with a new question a row.
_ROWS_FOR_OWN_GROUP = 10


@dataclass(frozen=True, slots=True)
class Observation:
    example: Example
    label: Label
    prediction: Prediction
    review: bool | None
    reply: Answered

    @property
    def names(self) -> tuple[str, str]:
        """Of the label, and of the answer."""
        return self.name_of(self.prediction.label), self.name_of(self.prediction.picked)

    def name_of(self, option: int) -> str:
        question = self.label.question
        name = question.options[option].name
        # Levels may share a text.
        return f"{option}: {name}" if question.kind == "score" else name


@dataclass
class Group:
    id: str
    kind: Kind
    observations: list[Observation] = field(default_factory=list)
    # By question_key.
    wordings: dict[str, str | None] = field(default_factory=dict)
    failed: int = 0
    skipped: int = 0


def group_answers(examples: Sequence[Example], results: Sequence[Result]) -> list[Group]:
    rows = Counter((name, label.key) for example in examples for name, label in example.labels.items())
    groups: dict[tuple[str, str], Group] = {}
    for example, result in zip(examples, results, strict=True):
        for name, label in example.labels.items():
            kind = label.question.kind
            place = name, label.key if rows[name, label.key] >= _ROWS_FOR_OWN_GROUP else kind
            group = groups.setdefault(place, Group(name, kind))
            group.wordings[label.key] = label.question.instructions
            if isinstance(result, Failed):
                group.failed += 1
            elif (answer := result.answers.get(name)) is None:
                group.skipped += 1
            else:
                review = answer.get("x_review")
                review = review if isinstance(review, bool) else None
                group.observations.append(
                    Observation(example, label, _prediction(answer, label), review, result)
                )
    return list(groups.values())


def _prediction(answer: Mapping[str, Any], label: Label) -> Prediction:
    question = label.question
    if question.kind == "noul":
        return Prediction.of(_tidy([answer["noul"], 1 - answer["noul"]]), label.option)
    given = answer["probabilities"]
    if question.kind == "score":
        return Prediction.of(_tidy([given[str(level)] for level in range(len(given))]), label.option)
    names = [option.name for option in question.options]
    return Prediction(_tidy([given[name] for name in names]), names.index(answer["choice"]), label.option)


def _tidy(probabilities: Sequence[float]) -> list[float]:
    return [min(max(float(p), 0.0), 1.0) for p in probabilities]
