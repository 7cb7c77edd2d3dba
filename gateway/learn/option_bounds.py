"""--min-recall and --min-precision: which options they mean, and whether those have rows enough."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

from gateway.core.decision import YES, Question, options_in
from gateway.core.errors import ConfigurationError, shorten
from gateway.data import FileError
from gateway.data.row import listed, matching_names
from gateway.jobs.evaluation.labels import option_of, without_id
from gateway.learn.binomial import fewest_rows
from gateway.learn.dataset import Dataset
from gateway.learn.options import Budget
from gateway.learn.split import split_rows
from gateway.policy.risks import OptionMeasure, Risk


def add_option_risks(
    datasets: Sequence[Dataset], measure: OptionMeasure, least: Mapping[str, float], first_level: int | None
) -> None:
    """A name is for every question that has such an option, unless it starts with a question's id."""
    for name, share in least.items():
        found = [(dataset, _option_named(name, dataset, first_level)) for dataset in datasets]
        if all(option is None for _, option in found):
            known = (f"{shorten(one.id)!r} has {listed(one.option_names)}" for one in datasets[:5])
            raise ConfigurationError(
                f"--min-{measure} names {shorten(name)!r}, which is no single option. {'; '.join(known)}."
            )
        for dataset, option in found:
            if option is None:
                continue
            risk = Risk(round(1 - share, 12), measure, option, dataset.option_names[option])
            if any((one.measure, one.option) == (measure, option) for one in dataset.option_risks):
                raise ConfigurationError(f"--min-{measure} bounds the {risk.title} twice. Give it once.")
            # In one order, so that the order of the flags changes no profile.
            dataset.option_risks = sorted(
                [*dataset.option_risks, risk], key=lambda one: (one.measure, one.option)
            )


def require_option_rows(dataset: Dataset, budget: Budget | None) -> None:
    """Raises FileError for a bound that could not pass even with no mistake."""
    if not (budget and dataset.option_risks):
        return
    cases, split = dataset.cases, split_rows(dataset.cases, dataset.groups, budget, dataset.option_risks)
    for risk in dataset.option_risks:
        own = {row for row, case in enumerate(cases) if case.random and risk.option in options_in(case.label)}
        fewest = fewest_rows(risk.bound, budget.chance)
        certifying = min(len(own.intersection(sample)) for sample in (split.traffic, split.messages))
        if certifying >= fewest:
            continue
        messages = len({dataset.groups[row] for row in own})
        # Half of them certify, give or take.
        needed = max(math.ceil(2 * fewest + 3 * math.sqrt(2 * fewest)), messages + 2 * (fewest - certifying))
        drawn = "" if all(case.random for case in cases) else " that were drawn at random"
        raise FileError(
            shorten(dataset.id),
            f"{shorten(risk.name)!r} has {messages:,} different rows{drawn}, and a {risk.measure} of {risk.least:g} "
            f"takes about {needed:,}, even with no mistake: {fewest:,} must be among those that are set aside to "
            f"certify it. Label more of your traffic, or lower --min-{risk.measure}.",
        )


def _option_named(name: str, dataset: Dataset, first_level: int | None) -> int | None:
    if dataset.question.kind == "noul" and matching_names(name, [dataset.id]):
        return YES
    found = (_option_of(one, dataset.question, first_level) for one in (name, without_id(name, dataset.id)))
    return next((option for option in found if option is not None), None)


def _option_of(name: str, question: Question, first_level: int | None) -> int | None:
    names = [option.name for option in question.options]
    # Unlike a label, the name of a level is never taken for a position.
    if names.count(name) == 1:
        return names.index(name)
    with suppress(ValueError):
        return option_of(name, question, first_level)
    return None
