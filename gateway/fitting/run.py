"""Reads a question's rows, and writes down what was fitted to them."""

import hashlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gateway.concurrency import bounded_gather
from gateway.core.decision import Neighbour, Question, ScoringConfig
from gateway.core.errors import GatewayError, InvalidRequestError, PromptTooLongError
from gateway.core.layers.calibration import Fit, question_key
from gateway.evaluation import metrics
from gateway.files.output import keep_a_copy, write_output
from gateway.fitting.dataset import Case, Dataset
from gateway.fitting.procedure import Calibration
from gateway.fitting.reading import Distribution, read_scorings
from gateway.fitting.search import default_scoring
from gateway.fitting.selection import Sample
from gateway.profiles.format import Profile, ProfileOption, ProfileQuestion, ProfileScoring
from gateway.runtime.model import ModelRuntime
from gateway.strict_json import encode


class UnreadableRowError(GatewayError):
    def __init__(self, case: Case, cause: GatewayError) -> None:
        super().__init__(f"the row on line {case.line} can't be read: {cause.message}")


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
        readings = await read_case(runtime, case, dataset.question, wanted)
        advance()
        return Sample(readings, case.label)

    return await bounded_gather(read, dataset.cases, concurrency)


async def read_case(
    runtime: ModelRuntime,
    case: Case,
    question: Question,
    scorings: Sequence[ScoringConfig],
    examples: tuple[Neighbour, ...] = (),
) -> dict[ScoringConfig, Distribution]:
    try:
        distributions = await read_scorings(runtime, case.state, question, scorings, examples)
    except (InvalidRequestError, PromptTooLongError) as error:
        raise UnreadableRowError(case, error) from None
    return dict(zip(scorings, distributions, strict=True))


def profile_question(dataset: Dataset, fit: Fit, found: dict[str, Any], **learned: Any) -> ProfileQuestion:
    question = dataset.question
    return ProfileQuestion(
        id=dataset.id,
        type=question.kind,
        instructions=question.instructions,
        options=[
            ProfileOption(**option._asdict(), bias=bias)
            for option, bias in zip(question.options, fit.bias, strict=True)
        ],
        style=None
        if fit.method == "head"
        else ProfileScoring.model_validate(fit.scoring, from_attributes=True),
        smoothing=fit.smoothing,
        temperature=fit.temperature,
        threshold=fit.threshold,
        evidence={
            "rows": len(dataset.cases),
            "repeats_left_out": dataset.repeats,
            "options_without_rows": dataset.options_without_rows,
            **found,
        },
        **learned,
    )


def provenance(datasets: Sequence[Dataset]) -> dict[str, Any]:
    """When a profile was fitted, and to which rows, whatever their order."""
    whole = hashlib.sha256()
    for dataset in sorted(datasets, key=lambda dataset: question_key(dataset.question)):
        whole.update(question_key(dataset.question).encode())
        for case in dataset.cases:
            whole.update(encode([case.state, case.label]))
    return {"created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), "rows_sha256": whole.hexdigest()}


def write_profile(path: Path, profile: Profile) -> list[str]:
    """Returns what to tell the user."""
    copy = keep_a_copy(path)
    write_output(path, profile.model_dump_json(indent=2) + "\n")
    serve = f"systemone-gateway serve{'' if profile.identity else ' --backend none'} --profile {path}"
    if profile.identity:
        serve += " (and the --upstream or --model that it was fitted with)"
    return [
        *([f"The profile that was there is now {copy}."] if copy else []),
        f"Wrote {path}. Use it with: {serve}",
    ]


def evidence(calibration: Calibration) -> dict[str, Any]:
    certified = calibration.fit.threshold is not None
    trial = calibration.trial
    return {
        "fitted": calibration.fitted,
        "fitting_rows": calibration.fitting_rows,
        "certifying_rows": calibration.certifying_rows,
        "trial": {**trial._asdict(), "passed": certified},
        "automated": trial.accepted / calibration.certifying_rows if certified else 0.0,
        "rows_needed": calibration.rows_needed,
        "without_profile": figures(calibration.before),
        "out_of_fold": figures(calibration.after),
    }


def figures(predictions: Sequence[metrics.Prediction]) -> dict[str, float]:
    return {
        "accuracy": metrics.accuracy(predictions),
        "log_loss": metrics.log_loss(predictions),
        "calibration_error": metrics.calibration_error(predictions),
    }
