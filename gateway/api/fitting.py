"""`fit`, for Python and the commands alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gateway.config.aliases import is_alias
from gateway.core.errors import ConfigurationError, UnknownModelError
from gateway.jobs.evaluation.examples import Labelled
from gateway.learn.dataset import Dataset
from gateway.learn.lineup import lineup_for
from gateway.learn.options import FitOptions
from gateway.learn.procedure import FittedQuestion
from gateway.learn.run import fit_profile
from gateway.learn.saving import save_profile
from gateway.learn.summary import describe_question
from gateway.models.registry import ModelRegistry
from gateway.models.served import ServedModel
from gateway.policy.report import FitReport


class Fit(NamedTuple):
    labelled: Labelled
    datasets: Sequence[Dataset]
    options: FitOptions
    out: Path
    # Their names.
    model: str | None = None
    teacher: str | None = None


class Finished(NamedTuple):
    report: FitReport
    questions: list[FittedQuestion]
    # What to tell the user.
    lines: list[str]


async def run_fit(registry: ModelRegistry, fit: Fit) -> Finished:
    """Writes the profile."""
    served = await _named(registry, fit.model)
    try:
        teacher = await _named(registry, fit.teacher) if fit.teacher else None
    except UnknownModelError as error:
        raise ConfigurationError(error.message.replace("model:", "--teacher:", 1)) from None
    lineup = lineup_for(served, teacher, fit.options, any(dataset.windowing for dataset in fit.datasets))
    with served.in_use(), (teacher or served).in_use():
        profile, questions, warnings = await fit_profile(fit.datasets, fit.labelled.state, lineup)
    report = FitReport.of(profile).model_copy(update={"notes": [*fit.labelled.notes, *warnings]})
    lines = [line for question in report.questions for line in [*describe_question(question, report), ""]]
    saved = save_profile(fit.out, profile, served.config_name, fit.labelled.private)
    return Finished(report, questions, [*lines, *warnings, *saved])


async def _named(registry: ModelRegistry, name: str | None) -> ServedModel:
    served = registry.select(name)
    if name and name not in registry.models and not is_alias(name):
        # The one model of the flags has the name that its backend gives it.
        if not served.config_name:
            await served.open()
        registry.require(name, served)
    return served
