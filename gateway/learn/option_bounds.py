"""--min-recall and --min-precision: which options they mean, and whether those have rows enough."""

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from gateway.core.decision import YES, Question, options_in
from gateway.core.errors import ConfigurationError, shorten
from gateway.data import FileError
from gateway.data.row import listed, matching_names
from gateway.jobs.evaluation.labels import option_of, without_id
from gateway.learn.binomial import fewest_rows
from gateway.learn.dataset import Dataset
from gateway.learn.options import Budget, FitOptions
from gateway.learn.split import split_rows
from gateway.policy.risks import OptionMeasure, Risk


def risks_named(
    questions: Mapping[str, Question], options: FitOptions, first_level: int | None
) -> dict[str, list[Risk]]:
    """By the question's id. A name is for every question that has such an option, unless it starts with an id."""
    risks: dict[str, list[Risk]] = {name: [] for name in questions}
    bounds: dict[OptionMeasure, Mapping[str, float]] = {
        "recall": options.min_recall,
        "precision": options.min_precision,
    }
    for measure, name, share in (
        (measure, *one) for measure, least in bounds.items() for one in least.items()
    ):
        found = {own: _option_named(name, own, question, first_level) for own, question in questions.items()}
        if all(option is None for option in found.values()):
            known = (
                f"{shorten(own)!r} has {listed([option.name for option in one.options])}"
                for own, one in questions.items()
            )
            raise ConfigurationError(
                f"--min-{measure} names {shorten(name)!r}, which is no single option. {'; '.join(islice(known, 5))}."
            )
        for own, option in found.items():
            if option is None:
                continue
            risk = Risk(round(1 - share, 12), measure, option, questions[own].options[option].name)
            if any((one.measure, one.option) == (measure, option) for one in risks[own]):
                raise ConfigurationError(f"--min-{measure} bounds the {risk.title} twice. Give it once.")
            risks[own].append(risk)
    # In one order, so that the order of the flags changes no profile.
    return {name: sorted(own, key=lambda one: (one.measure, one.option)) for name, own in risks.items()}


def require_option_rows(dataset: Dataset, budget: Budget | None) -> None:
    """Raises FileError for a bound that could not pass even with no mistake."""
    if not (budget and dataset.option_risks):
        return
    cases, split = (
        dataset.cases,
        split_rows(dataset.cases, dataset.groups, budget, dataset.option_risks, dataset.are_draws_reserved),
    )
    for risk in dataset.option_risks:
        own = {row for row, case in enumerate(cases) if case.random and risk.option in options_in(case.label)}
        fewest = fewest_rows(risk.bound, budget.chance)
        certifying = min(len(own.intersection(sample)) for sample in (split.traffic, split.messages))
        if certifying >= fewest:
            continue
        messages = len({dataset.groups[row] for row in own})
        if dataset.are_draws_reserved:
            raise FileError(
                shorten(dataset.id),
                f"{certifying:,} of the random rows are {shorten(risk.name)!r}, and a {risk.measure} of {risk.least:g} "
                f"takes {fewest:,}, even with no mistake. Label more rows, or lower --min-{risk.measure}.",
            )
        # Half of them certify, give or take.
        needed = max(math.ceil(2 * fewest + 3 * math.sqrt(2 * fewest)), messages + 2 * (fewest - certifying))
        drawn = "" if all(case.random for case in cases) else " that were drawn at random"
        raise FileError(
            shorten(dataset.id),
            f"{shorten(risk.name)!r} has {messages:,} different rows{drawn}, and a {risk.measure} of {risk.least:g} "
            f"takes about {needed:,}, even with no mistake: {fewest:,} must be among those that are set aside to "
            f"certify it. Label more of your traffic, or lower --min-{risk.measure}.",
        )


def _option_named(name: str, question_id: str, question: Question, first_level: int | None) -> int | None:
    if question.kind == "noul" and matching_names(name, [question_id]):
        return YES
    found = (_option_of(one, question, first_level) for one in (name, without_id(name, question_id)))
    return next((option for option in found if option is not None), None)


def _option_of(name: str, question: Question, first_level: int | None) -> int | None:
    names = [option.name for option in question.options]
    # Unlike a label, the name of a level is never taken for a position.
    if names.count(name) == 1:
        return names.index(name)
    with suppress(ValueError):
        return option_of(name, question, first_level)
    return None
