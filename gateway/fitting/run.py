"""Reads a question's rows, and writes down what was fitted to them."""

from collections.abc import Callable, Sequence
from typing import Any

from gateway.concurrency import bounded_gather
from gateway.core.decision import ScoringConfig
from gateway.core.errors import GatewayError, InvalidRequestError, PromptTooLongError
from gateway.evaluation import metrics
from gateway.fitting.dataset import Case, Dataset
from gateway.fitting.procedure import Calibration
from gateway.fitting.reading import read_scorings
from gateway.fitting.search import default_scoring
from gateway.fitting.selection import Sample
from gateway.profiles.format import ProfileOption, ProfileQuestion, ProfileScoring
from gateway.runtime.model import ModelRuntime


class UnreadableRowError(GatewayError):
    pass


async def read_samples(
    runtime: ModelRuntime,
    dataset: Dataset,
    scorings: Sequence[ScoringConfig],
    concurrency: int,
    advance: Callable[[], None],
) -> list[Sample]:
    default = default_scoring(dataset.question, runtime.model)
    wanted = list(dict.fromkeys([default, *scorings]))

    async def read(case: Case) -> Sample:
        try:
            distributions = await read_scorings(runtime, case.state, dataset.question, wanted)
        except (InvalidRequestError, PromptTooLongError) as error:
            raise UnreadableRowError(f"the row on line {case.line} can't be read: {error.message}") from None
        advance()
        return Sample(dict(zip(wanted, distributions, strict=True)), case.label)

    return await bounded_gather(read, dataset.cases, concurrency)


def profile_question(dataset: Dataset, calibration: Calibration) -> ProfileQuestion:
    question, fit = dataset.question, calibration.fit
    return ProfileQuestion(
        id=dataset.id,
        type=question.kind,
        instructions=question.instructions,
        options=[
            ProfileOption(**option._asdict(), bias=bias)
            for option, bias in zip(question.options, fit.bias, strict=True)
        ],
        style=ProfileScoring.model_validate(fit.scoring, from_attributes=True),
        smoothing=fit.smoothing,
        temperature=fit.temperature,
        threshold=fit.threshold,
        evidence=evidence(dataset, calibration),
    )


def evidence(dataset: Dataset, calibration: Calibration) -> dict[str, Any]:
    certified = calibration.fit.threshold is not None
    trial = calibration.trial
    return {
        "rows": len(dataset.cases),
        "repeats_left_out": dataset.repeats,
        "fitted": calibration.fitted,
        "fitting_rows": calibration.fitting_rows,
        "certifying_rows": calibration.certifying_rows,
        "trial": {**trial._asdict(), "passed": certified},
        "automated": trial.accepted / calibration.certifying_rows if certified else 0.0,
        "rows_needed": calibration.rows_needed,
        "without_profile": _figures(calibration.before),
        "out_of_fold": _figures(calibration.after),
    }


def _figures(predictions: Sequence[metrics.Prediction]) -> dict[str, float]:
    return {
        "accuracy": metrics.accuracy(predictions),
        "log_loss": metrics.log_loss(predictions),
        "calibration_error": metrics.calibration_error(predictions),
    }
