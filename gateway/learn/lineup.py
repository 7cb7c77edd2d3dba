"""Which models take part in a fit, and the check that its options go with them. It costs no read."""

from dataclasses import replace
from typing import NamedTuple

from gateway.core.errors import ConfigurationError
from gateway.learn.options import METHODS, FitOptions
from gateway.models.served import ServedModel


class Lineup(NamedTuple):
    # The one that the profile is for.
    served: ServedModel
    # The language models that may answer under it, in order.
    members: list[ServedModel]
    teacher: ServedModel | None
    # With the methods spelled out.
    options: FitOptions
    # Whether each member is to be a stage, with no method to choose.
    is_cascade: bool


def lineup_for(
    served: ServedModel, teacher: ServedModel | None, options: FitOptions, in_windows: bool
) -> Lineup:
    # The head that is fitted takes the place of a stage that has only heads.
    members, is_cascade = served.language_models, bool(served.stages) or teacher is served
    if teacher and teacher.language_models != [teacher]:
        raise ConfigurationError("--teacher must name one language model, and not a cascade or a head.")
    if in_windows and (
        teacher or members != [served] or set(options.methods) - {"model"} or options.keep_text
    ):
        # A row's label doesn't say which of its windows earned it, so no head can learn from them.
        raise ConfigurationError(
            "--window-tokens fits one language model's answers to your labels: no head, cascade or teacher."
        )
    if is_cascade:
        _check_cascade(served, members, teacher, options)
        methods = list(options.methods or ["head-first"])
    else:
        methods = ["model"] if in_windows else _methods_for(served, options)
    return Lineup(
        served,
        [] if set(methods) == {"head"} else members,
        teacher,
        replace(options, methods=methods),
        is_cascade,
    )


def _methods_for(served: ServedModel, options: FitOptions) -> list[str]:
    if not served.language_models:
        if set(options.methods) - {"head"}:
            raise ConfigurationError("With --backend none, the only method is head. Drop one of the two.")
        return ["head"]
    if not served.supervisor and "examples" in options.methods:
        raise ConfigurationError("The method examples needs a model whose prompts the gateway writes.")
    # That one puts the rows' text in the profile and in prompts, so it must be asked for.
    return list(options.methods) or [name for name in METHODS if name != "examples"]


def _check_cascade(
    served: ServedModel, members: list[ServedModel], teacher: ServedModel | None, options: FitOptions
) -> None:
    if not members:
        raise ConfigurationError(f"{served.name} has no language model among its stages. Add one.")
    if teacher and teacher is not members[-1]:
        raise ConfigurationError(f"--teacher must be the last stage of {served.name}: {members[-1].name}.")
    if options.budget is None:
        raise ConfigurationError(
            "Thresholds between stages are chosen for an error budget. Pass --max-error."
        )
    if set(options.methods) - {"head-first", "model"}:
        raise ConfigurationError("With several stages, --method is head-first, or model for no head.")
    if len({member.settings.cost is None for member in members}) > 1:
        raise ConfigurationError(f"Give each model of {served.name} a `cost`, or none, to have them timed.")
