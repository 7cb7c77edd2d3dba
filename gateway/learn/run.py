"""Reads a question's rows, and writes down what was fitted to them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from gateway.concurrency import bounded_gather
from gateway.core.decision import ScoringConfig
from gateway.core.errors import shorten
from gateway.core.layers.calibration import Fit, question_key
from gateway.data.output import keep_a_copy, write_output
from gateway.jobs.evaluation import metrics
from gateway.learn.dataset import Case, Dataset, HeldOut
from gateway.learn.procedure import Calibration
from gateway.learn.reading import read_case
from gateway.learn.search import default_scoring
from gateway.learn.selection import Sample
from gateway.models.base import Runtime
from gateway.policy.format import Profile, ProfileOption, ProfileQuestion, ProfileScoring, ProfileWindows
from gateway.strict_json import encode


class Fitted(NamedTuple):
    profile: Profile
    # For each dataset.
    held_out: list[list[HeldOut]]


async def read_samples(
    runtime: Runtime,
    dataset: Dataset,
    scorings: Sequence[ScoringConfig],
    concurrency: int,
    advance: Callable[[], None],
) -> list[Sample]:
    wanted = list(dict.fromkeys([default_scoring(dataset.question, runtime), *scorings]))

    async def read(case: Case) -> Sample:
        readings = await read_case(runtime, case, dataset.question, wanted)
        advance()
        return Sample(readings, case.label, case.random)

    return await bounded_gather(read, dataset.cases, concurrency)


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
        if fit.method in ("head", "cascade")
        else ProfileScoring.model_validate(fit.scoring, from_attributes=True),
        smoothing=fit.smoothing,
        temperature=fit.temperature,
        threshold=fit.threshold,
        windows=ProfileWindows(**dataset.windowing._asdict()) if dataset.windowing else None,
        evidence={
            "rows": len(dataset.cases),
            "repeats_left_out": dataset.repeats,
            "options_without_rows": dataset.options_without_rows,
            **({"random_rows": dataset.random_rows} if dataset.random_rows < len(dataset.cases) else {}),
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


def write_profile(path: Path, profile: Profile, model: str = "") -> list[str]:
    """`model` is its model's name in the config file. Returns what to tell the user."""
    copy = keep_a_copy(path)
    write_output(path, profile.model_dump_json(indent=2) + "\n")
    serve = f"systemone-gateway serve{'' if profile.identity else ' --backend none'} --profile {path}"
    if profile.identity:
        serve += " (and the --upstream or --model that it was fitted with)"
    use = f"Use it with: {serve}"
    if model:
        use = f"To use it, add `profile: {path.absolute()}` under {shorten(model)} in the config file."
    return [*([f"The profile that was there is now {copy}."] if copy else []), f"Wrote {path}. {use}"]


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
        "mix": mix_of([one.probabilities for one in calibration.after]),
    }


def mix_of(answers: Sequence[Sequence[float]]) -> list[float]:
    """How often each option is the answer."""
    picked = Counter(answer.index(max(answer)) for answer in answers)
    return [round(picked[option] / len(answers), 6) for option in range(len(answers[0]))]


def figures(predictions: Sequence[metrics.Prediction]) -> dict[str, float]:
    return {
        "accuracy": metrics.accuracy(predictions),
        "log_loss": metrics.log_loss(predictions),
        "calibration_error": metrics.calibration_error(predictions),
    }
