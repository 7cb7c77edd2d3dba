"""Sorts the answers into the questions that are reported."""

import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from gateway.core.decision import Kind, Picked, Question, options_in
from gateway.core.layers.orders import reindexed
from gateway.data.row import matching_names
from gateway.jobs.evaluation.asking import Failed, Reply, Result
from gateway.jobs.evaluation.examples import NO_LABEL, Example, Label, Labelled
from gateway.jobs.evaluation.labels import current_name
from gateway.jobs.evaluation.metrics import Prediction
from gateway.policy.risks import Answered, Risk

# A wording with fewer rows is pooled with the others under its id, as in a file with a new question a row.
_ROWS_FOR_OWN_GROUP = 10


@dataclass(frozen=True, slots=True)
class Observation:
    example: Example
    label: Label
    prediction: Prediction
    review: bool | None
    # The cascade's stage or, without one, what the answer rests on.
    stage: str | None = None
    # None for an answer that no request was made for.
    reply: Reply | None = None


class Outcome(NamedTuple):
    label: Label
    # None if the question was skipped.
    result: Observation | Failed | None


@dataclass
class Group:
    id: str
    kind: Kind
    first_level: int | None = None
    # One for each row that asks the question, labelled or not. Two runs on the same rows line up.
    outcomes: list[Outcome] = field(default_factory=list)
    # The error that its profile was certified for.
    bound: float | None = None
    # Its profile's other bounds, each with a position in `options`.
    option_risks: Sequence[Risk] = ()

    @cached_property
    def labelled(self) -> list[Outcome]:
        return [one for one in self.outcomes if one.label.option != NO_LABEL]

    @cached_property
    def observations(self) -> list[Observation]:
        """The answers that have a label."""
        return [one.result for one in self.labelled if isinstance(one.result, Observation)]

    @cached_property
    def out_of_scope(self) -> list[Observation]:
        return [one for label, one in self.outcomes if label.is_out_of_scope and isinstance(one, Observation)]

    @cached_property
    def representative(self) -> list[Observation]:
        """Those that were drawn at random or, if none was, all."""
        return [one for one in self.observations if one.label.random] or self.observations

    @cached_property
    def wordings(self) -> dict[str, Question]:
        return {label.key: label.question for label, _ in self.outcomes}

    @cached_property
    def options(self) -> list[str]:
        return list(dict.fromkeys(name for names in self._names.values() for name in names))

    def name_of(self, label: Label, picked: Picked) -> str:
        names = [self._names[label.key][option] for option in sorted(options_in(picked))]
        return "; ".join(names) if names else "(no tags)"

    def answered(self, seen: Observation) -> Answered:
        """With positions in `options`."""
        position = self._positions[seen.label.key].__getitem__
        label, answer = (reindexed(one, position) for one in (seen.label.option, seen.prediction.picked))
        return Answered(label, answer, seen.review is False)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = {name: position for position, name in enumerate(self.options)}
        return {key: [positions[name] for name in names] for key, names in self._names.items()}

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        return {key: _option_names(question, self.first_level) for key, question in self.wordings.items()}


def group_answers(labelled: Labelled, results: Sequence[Result]) -> list[Group]:
    examples, first_level = labelled.examples, labelled.first_level
    rows = Counter((name, label.key) for example in examples for name, label in example.labels.items())
    groups: dict[tuple[str, str], Group] = {}
    for example, result in zip(examples, results, strict=True):
        for name, label in example.labels.items():
            kind = label.question.kind
            place = name, label.key if rows[name, label.key] >= _ROWS_FOR_OWN_GROUP else kind
            group = groups.setdefault(place, Group(name, kind, first_level))
            renamed = labelled.renamed.get(label.profile_id or name, {})
            seen = result if isinstance(result, Failed) else _observe(example, name, result, renamed)
            group.outcomes.append(Outcome(label, seen))
    return list(groups.values())


def _option_names(question: Question, first_level: int | None) -> list[str]:
    """A level has the number that the file gives it, since levels may share a text."""
    names = [option.name for option in question.options]
    named_by_number = len(set(names)) == len(names) and all(name.lstrip("-").isdecimal() for name in names)
    if question.kind != "score" or (named_by_number and first_level is None):
        return names
    return [
        name if name == str(level) else f"{level}: {name}"
        for level, name in enumerate(names, first_level or 0)
    ]


def _observe(example: Example, name: str, reply: Reply, renamed: Mapping[str, str]) -> Observation | None:
    if (answer := reply.answers.get(name)) is None:
        return None
    label, review = example.labels[name], answer.get("x_review")
    stage = answer.get("x_answered_by") or answer.get("x_source")
    return Observation(
        example,
        label,
        _prediction(answer, label, renamed),
        review if isinstance(review, bool) else None,
        stage if isinstance(stage, str) else None,
        reply,
    )


def _prediction(answer: Mapping[str, Any], label: Label, renamed: Mapping[str, str]) -> Prediction:
    question = label.question
    if question.kind == "noul":
        return Prediction.of(_tidy([answer["noul"], 1 - answer["noul"]]), label.option)
    if question.kind == "score":
        given = answer["probabilities"]
        return Prediction.of(_tidy([given[str(level)] for level in range(len(given))]), label.option)
    # The model may have been asked another version of the question, with fewer options or with former names.
    names = {name: position for position, name in enumerate(label.names)}
    now = {
        name: names[(matching_names(name, names) or matching_names(current_name(name, renamed), names))[0]]
        for name in answer["probabilities"]
    }
    merged, join = [0.0] * len(names), max if question.kind == "tags" else operator.add
    for name, probability in answer["probabilities"].items():
        merged[now[name]] = join(merged[now[name]], probability)
    picked = (
        frozenset(now[tag] for tag in answer["tags"]) if question.kind == "tags" else now[answer["choice"]]
    )
    return Prediction(_tidy(merged), picked, label.option)


def _tidy(probabilities: Sequence[float]) -> list[float]:
    return [min(max(float(p), 0.0), 1.0) for p in probabilities]
