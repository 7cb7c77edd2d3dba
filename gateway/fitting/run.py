"""Reads a question's rows, and writes down what was fitted to them."""

from collections.abc import Callable, Sequence
from typing import Any

from gateway.core.decision import Style
from gateway.core.errors import GatewayError, InvalidRequest, PromptTooLong
from gateway.evaluation import metrics
from gateway.evaluation.lanes import in_lanes
from gateway.fitting.dataset import Case, Subject
from gateway.fitting.procedure import Calibration
from gateway.fitting.reading import read_styles
from gateway.fitting.search import default_style
from gateway.fitting.selection import Sample
from gateway.profiles.format import ProfileOption, ProfileQuestion, ProfileStyle
from gateway.runtime.model import Decider


class UnreadableRow(GatewayError):
    pass


async def read_samples(
    decider: Decider, subject: Subject, styles: Sequence[Style], concurrency: int, advance: Callable[[], None]
) -> list[Sample]:
    default = default_style(subject.question, decider.supervisor.session().model)
    wanted = list(dict.fromkeys([default, *styles]))

    async def read(case: Case) -> Sample:
        try:
            distributions = await read_styles(decider, case.state, subject.question, wanted)
        except (InvalidRequest, PromptTooLong) as error:
            raise UnreadableRow(f"the row on line {case.line} can't be read: {error.message}") from None
        advance()
        return Sample(dict(zip(wanted, distributions, strict=True)), case.label)

    return await in_lanes(read, subject.cases, concurrency)


def profile_question(subject: Subject, calibration: Calibration) -> ProfileQuestion:
    question, fit = subject.question, calibration.fit
    return ProfileQuestion(
        id=subject.id,
        type=question.kind,
        instructions=question.instructions,
        options=[
            ProfileOption(**option._asdict(), bias=bias)
            for option, bias in zip(question.options, fit.bias, strict=True)
        ],
        style=ProfileStyle.model_validate(fit.style, from_attributes=True),
        smoothing=fit.smoothing,
        temperature=fit.temperature,
        threshold=fit.threshold,
        evidence=evidence(subject, calibration),
    )


def evidence(subject: Subject, calibration: Calibration) -> dict[str, Any]:
    certified = calibration.fit.threshold is not None
    trial = calibration.trial
    return {
        "rows": len(subject.cases),
        "repeats_left_out": subject.repeats,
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
