"""Fits one question to a cascade: a head, a calibration for each model, and the thresholds between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy

from gateway.core.decision import HEAD_STAGE, ScoringConfig
from gateway.core.errors import ConfigurationError, shorten
from gateway.core.layers.calibration import Fit, HeadOutput
from gateway.jobs.evaluation.metrics import Prediction
from gateway.learn.cascade_thresholds import Certified, Observed, Routing, certify, plan, route
from gateway.learn.dataset import Dataset, HeldOut
from gateway.learn.learning import distinct_rows, most_certifying_rows, near_copies, served_outputs, split
from gateway.learn.options import FitOptions
from gateway.learn.run import figures, mix_of, profile_question
from gateway.learn.search import Search, default_scoring, scorings_to_read
from gateway.learn.selection import Sample, choose
from gateway.learn.stage_costs import Costs, costs_of
from gateway.learn.worker import RowReader, Worker
from gateway.learners.head import Head, Indices
from gateway.learners.training import Rows, train
from gateway.models.base import Runtime
from gateway.models.cascade import CascadeRuntime
from gateway.models.model import ModelRuntime
from gateway.policy.format import ProfileQuestion, ProfileScoring, ProfileStage

# An answer to a row, and the confidence by which it may stand.
_Answer = tuple[Prediction, float]


@dataclass
class _Stage:
    name: str
    # For the fitting rows, each from a fit that didn't see it. Others are added when a test needs them.
    answers: dict[int, _Answer]
    answer: Callable[[list[int]], list[_Answer]]
    fit: Fit | None = None

    def observe(self, rows: Indices) -> Observed:
        if missing := [row for row in rows.tolist() if row not in self.answers]:
            self.answers.update(zip(missing, self.answer(missing), strict=True))
        found = [self.answers[row] for row in rows.tolist()]
        wrong = numpy.array([not prediction.right for prediction, _ in found], bool)
        return Observed(numpy.array([confidence for _, confidence in found]), wrong)


def stages_to_fit(runtime: Runtime, teacher: Runtime | None, options: FitOptions) -> list[Runtime]:
    """Empty unless several stages share the error budget. Raises if the options don't go with that."""
    if teacher and (isinstance(teacher, CascadeRuntime) or not teacher.has_model):
        raise ConfigurationError("--teacher must name one language model, and not a cascade or a head.")
    if isinstance(runtime, CascadeRuntime):
        # The head that is fitted here takes the place of a stage that has only heads.
        stages = [stage for stage in runtime.stages.values() if stage.has_model]
        if not stages:
            raise ConfigurationError(f"{runtime.name} has no language model among its stages. Add one.")
    elif teacher is runtime:
        stages = [runtime]
    else:
        return []
    if teacher and teacher is not stages[-1]:
        raise ConfigurationError(f"--teacher must be the last stage of {runtime.name}: {stages[-1].name}.")
    if options.budget is None:
        raise ConfigurationError(
            "Thresholds between stages are chosen for an error budget. Pass --max-error."
        )
    if set(options.methods) - {"head-first", "model"}:
        raise ConfigurationError("With several stages, --method is head-first, or model for no head.")
    if len({stage.settings.cost is None for stage in stages}) > 1:
        raise ConfigurationError(f"Give each model of {runtime.name} a `cost`, or none, to have them timed.")
    return stages


def fit_cascade(
    worker: Worker, dataset: Dataset, models: Sequence[Runtime], teacher: Runtime | None, in_model: bool
) -> tuple[ProfileQuestion, list[HeldOut]]:
    """With `in_model`, the one stage is the teacher, and the profile is that model's own."""
    options, rows = worker.options, worker.rows_of(dataset)
    budget = options.budget
    assert budget is not None
    learning, certifying = split(rows, budget)
    read = [model for model in models if model is not teacher]
    sample = distinct_rows(rows, learning)[: options.model_rows if read else None]
    if read:
        worker.say(
            f"For {shorten(dataset.id)}, {' and '.join(model.name for model in read)} will read {len(sample):,} "
            "rows, and at most about as many again. --model-rows changes that."
        )
    head, stages = None, []
    if list(options.methods) != ["model"]:
        head, first = _head_stage(worker, dataset, rows, learning)
        stages.append(first)
    stages += [_model_stage(worker, dataset, model, sample) for model in read]
    if teacher:
        stages.append(_teacher_stage(dataset, teacher))
    scorings = [stage.fit.scoring for stage in stages if stage.fit]
    costs = costs_of(worker, dataset, list(zip(models, scorings, strict=True)))
    prices = [costs.head] * (head is not None) + costs.models

    def observe(stage: int, some: Indices) -> Observed:
        return stages[stage].observe(some)

    observed = [stage.observe(numpy.array(sample)) for stage in stages]
    sequence = plan(observed, prices, budget, len(certifying))
    evidence: dict[str, Any] = {"near_copies": near_copies(rows), "fitting_rows": len(learning)}
    if read:
        asked = route(sequence[0], numpy.array(sample), observe).asked
        # Fixed before any of them is looked at, so that the test stays exact.
        most = most_certifying_rows(options.model_rows, max(asked[head is not None :]) / len(sample))
        if len(certifying) > most:
            evidence["certifying_rows_unread"] = len(certifying) - most
            certifying = certifying[:most]
            sequence = plan(observed, prices, budget, most)
    if teacher:
        sequence = [(*thresholds[:-1], 0.0) for thresholds in sequence]
    found = certify(sequence, certifying, observe, budget, range(head is not None, len(stages) - 1))
    evidence |= {"certifying_rows": len(certifying), "trial": _trial(found)}
    shown = certifying if found.passed else numpy.array(sample)
    if teacher and not found.passed:
        # The teacher alone needs no test.
        found = Certified(route((*[None] * (len(stages) - 1), 0.0), shown, observe), True)
    elif not found.passed:
        found = Certified(route(sequence[0], shown, observe), False)

    routing = found.routing
    # What stands nowhere has the last stage's answer.
    stages[-1].observe(shown[routing.stages < 0])
    final = [
        (row, stages[stage], stage < 0) for row, stage in zip(shown.tolist(), routing.stages, strict=True)
    ]
    predictions = [stage.answers[row][0] for row, stage, _ in final]
    evidence |= _shares(routing, stages, prices, costs) | {
        "automated": routing.automated / len(shown) if found.passed else 0.0,
        "unseen" if shown is certifying else "out_of_fold": figures(predictions),
        "mix": mix_of([one.probabilities for one in predictions]),
    }
    held_out = [
        HeldOut(row, one.probabilities, bool(unsure) or not found.passed, stage.name)
        for (row, stage, unsure), one in zip(final, predictions, strict=True)
    ]
    return _question(dataset, stages, found, head, evidence, in_model, options.keep_text), held_out


def _head_stage(worker: Worker, dataset: Dataset, rows: Rows, learning: Indices) -> tuple[Head, _Stage]:
    with worker.training(dataset) as advance:
        trained = train(rows, learning, advance)

    def answers(outputs: dict[int, HeadOutput]) -> dict[int, _Answer]:
        return {
            row: (
                Prediction.of(one.probabilities, int(rows.labels[row])),
                -1 if one.novel else max(one.probabilities),
            )
            for row, one in outputs.items()
        }

    def answer(some: list[int]) -> list[_Answer]:
        return list(answers(served_outputs(trained.head, rows, numpy.array(some))).values())

    return trained.head, _Stage(HEAD_STAGE, answers(trained.out_of_fold), answer)


def _model_stage(worker: Worker, dataset: Dataset, model: Runtime, sample: list[int]) -> _Stage:
    # The flags that say how to read are for those stages that can be told.
    search = worker.options.search if isinstance(model, ModelRuntime) else Search()
    reader = RowReader(worker, model, dataset, scorings_to_read(dataset.question, model, search))
    readings = reader(f"{model.name} reading", sample, reader.scorings)
    samples = [Sample(own, dataset.cases[row].label) for row, own in zip(sample, readings, strict=True)]
    fit, predictions = choose(samples, reader.scorings, ordered=dataset.question.kind == "score")

    def answer(some: list[int]) -> list[_Answer]:
        found = zip(some, reader(f"{model.name} certifying", some, [fit.scoring]), strict=True)
        adjusted = (
            Prediction.of(fit.adjust(own[fit.scoring]), dataset.cases[row].label) for row, own in found
        )
        return [(one, one.confidence) for one in adjusted]

    known = {row: (one, one.confidence) for row, one in zip(sample, predictions, strict=True)}
    return _Stage(model.name, known, answer, fit)


def _teacher_stage(dataset: Dataset, teacher: Runtime) -> _Stage:
    def answer(some: list[int]) -> list[_Answer]:
        cases = (dataset.cases[row] for row in some)
        return [(Prediction(case.taught, case.label, case.label), 1.0) for case in cases]

    return _Stage(teacher.name, {}, answer, _unadjusted(dataset, default_scoring(dataset.question, teacher)))


def _unadjusted(dataset: Dataset, scoring: ScoringConfig) -> Fit:
    return Fit(scoring, 1.0, (0.0,) * len(dataset.question.options), None)


def _trial(found: Certified) -> dict[str, Any]:
    return {"accepted": found.routing.automated, "errors": found.routing.errors, "passed": found.passed}


def _shares(
    routing: Routing, stages: Sequence[_Stage], prices: Sequence[float], costs: Costs
) -> dict[str, Any]:
    rows = len(routing.stages)
    return {
        "stages": [
            {
                "name": stage.name,
                "threshold": routing.thresholds[place],
                "asked": routing.asked[place] / rows,
                "answered": float((routing.stages == place).mean()),
                "cost": prices[place],
            }
            for place, stage in enumerate(stages)
        ],
        "cost": sum(asked * price for asked, price in zip(routing.asked, prices, strict=True)) / rows,
        "cost_in_seconds": costs.in_seconds,
    }


def _question(
    dataset: Dataset,
    stages: Sequence[_Stage],
    found: Certified,
    head: Head | None,
    evidence: dict[str, Any],
    in_model: bool,
    keep_text: bool,
) -> ProfileQuestion:
    thresholds = found.routing.thresholds
    head_first = thresholds[0] if head else None
    asked = [
        ProfileStage(
            model=stage.name,
            style=ProfileScoring.model_validate(stage.fit.scoring, from_attributes=True),
            smoothing=stage.fit.smoothing,
            temperature=stage.fit.temperature,
            bias=list(stage.fit.bias),
            threshold=threshold,
        )
        for stage, threshold in zip(stages, thresholds, strict=True)
        if stage.fit and (threshold is not None or stage is stages[-1])
    ]
    last = stages[-1].fit
    assert last is not None
    fit = replace(
        _unadjusted(dataset, last.scoring),
        threshold=0.0 if found.passed else None,
        method="model" if in_model else "cascade",
    )
    return profile_question(
        dataset,
        fit,
        evidence,
        method=fit.method,
        head_first=head_first,
        head=head.stored(keep_text) if head and head_first is not None else None,
        shows_nearest=keep_text and head_first is not None,
        stages=None if in_model else asked,
        holds_without=[stages[place].name for place in found.holds_without] or None,
    )
