"""`fit`, for Python and the commands alike."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gateway.config.aliases import is_alias
from gateway.core.errors import ConfigurationError, UnknownModelError
from gateway.jobs.evaluation.examples import Labelled
from gateway.learn.dataset import Dataset
from gateway.learn.lineup import lineup_for
from gateway.learn.options import FitOptions
from gateway.learn.procedure import FittedQuestion
from gateway.learn.repeated_tests import digest_of_test, share_for
from gateway.learn.run import fit_profile
from gateway.learn.saving import next_commands, save_profile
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
    # After `label`: those that label the rest of its file, and that serve. They follow the lines.
    commands: list[str]


async def run_fit(registry: ModelRegistry, fit: Fit) -> Finished:
    """Writes the profile."""
    served = await _named(registry, fit.model)
    try:
        teacher = await _named(registry, fit.teacher) if fit.teacher else None
    except UnknownModelError as error:
        raise ConfigurationError(error.message.replace("model:", "--teacher:", 1)) from None
    options, reservation = fit.options, fit.labelled.reservation
    if reservation and options.budget:
        digest = digest_of_test(fit.labelled, options, served.settings.encoder)
        earlier = await asyncio.to_thread(_tests_before, reservation.location, digest, False)
        options = replace(options, share_of_chance=share_for(earlier))
    lineup = lineup_for(served, teacher, options, any(dataset.windowing for dataset in fit.datasets))
    with served.in_use(), (teacher or served).in_use():
        profile, questions, warnings = await fit_profile(fit.datasets, fit.labelled.state, lineup)
    if reservation and any(one.evidence.trial for one in questions):
        # Before anything tells how it went.
        await asyncio.to_thread(_tests_before, reservation.location, digest, True)
        if earlier:
            warnings.append(
                f"This was test {earlier + 1} on the same random rows. Each is stricter than the one before, so that "
                "the confidence holds for all of them together."
            )
    report = FitReport.of(profile).model_copy(update={"notes": [*fit.labelled.notes, *warnings]})
    lines = [line for question in report.questions for line in [*describe_question(question, report), ""]]
    saved = save_profile(fit.out, profile, served.config_name, fit.labelled.private)
    commands = []
    if reservation and not served.config_name:
        settings = served.settings
        named = {"--upstream": settings.upstream, "--model": settings.model}
        flags = [word for flag, value in named.items() if value for word in (flag, value)]
        commands = next_commands(fit.out, profile, reservation.file, flags)
        saved[-1] = f"Wrote {fit.out}. To label the rest of the file, and to serve:"
    return Finished(report, questions, [*lines, *warnings, *saved], commands)


def _tests_before(location: str, digest: str, is_made: bool) -> int:
    """How many others came before this test. One that `is_made` is counted from now on."""
    from gateway.records import labelling
    from gateway.records.database import Database

    with closing(Database(location)) as database, database.writing() as connection:
        tests = list(dict.fromkeys([*labelling.read_column(connection, "tests"), digest]))
        if is_made:
            labelling.write_column(connection, "tests", tests)
    return tests.index(digest)


async def _named(registry: ModelRegistry, name: str | None) -> ServedModel:
    served = registry.select(name)
    if name and name not in registry.models and not is_alias(name):
        # The one model of the flags has the name that its backend gives it.
        if not served.config_name:
            await served.open()
        registry.require(name, served)
    return served
