"""Checks that each cascade names models that can be its stages."""

from collections.abc import Mapping

from gateway.config.file import ONE_MODELS, Section
from gateway.config.settings import CascadeSettings, Settings
from gateway.config.validation import suggestion
from gateway.core.errors import ConfigurationError, shorten

# All else about a model describes a backend, and a cascade has none.
_A_CASCADES = {*CascadeSettings.model_fields, "profile", "encoder", "device", "joint"} - {"cost"}


def check_cascades(given: Mapping[str, Section], models: Mapping[str, Settings]) -> None:
    for name, own in given.items():
        if "cascade" not in own:
            if "escalate_below" in own:
                raise ConfigurationError(f"{own['escalate_below'].origin} needs `cascade` beside it.")
            continue
        origin, stages = own["cascade"].origin, models[name].cascade
        if not stages or len(set(stages)) < len(stages):
            raise ConfigurationError(f"{origin} must list one or more models, each once.")
        for stage in stages:
            if stage not in models:
                raise ConfigurationError(
                    f"{origin} names {shorten(stage)}, which is not under `models` in a config file."
                    f"{suggestion(stage, models)}"
                )
            if stage == "(head)":
                raise ConfigurationError(
                    f"{origin} names (head), which profiles keep for their own. Rename it."
                )
            if models[stage].cascade:
                raise ConfigurationError(f"{origin} names the cascade {stage}. List its models instead.")
        for key in sorted((own.keys() & ONE_MODELS) - _A_CASCADES):
            raise ConfigurationError(f"{own[key].origin} is not a cascade's setting. Move it to a stage.")


def student_of(teacher: str, models: Mapping[str, Settings], default: str) -> str:
    """The model to fit when only a teacher is named: a cascade that ends in it, or else the teacher itself."""
    ending_in_it = (name for name in (default, *models) if models[name].cascade[-1:] == (teacher,))
    return next(ending_in_it, teacher if teacher in models else default)
