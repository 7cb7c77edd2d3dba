"""What a server refuses to serve, beyond what any gateway does."""

from collections.abc import Iterable

from gateway.core.errors import ConfigurationError
from gateway.core.prompts import PROMPT_TEMPLATES
from gateway.models.served import ServedModel


def require_heads(models: Iterable[ServedModel]) -> None:
    """With neither a head nor a backend, a model would be ready and refuse every question."""
    if not all(model.watchers or model.profiles.has_heads for model in models):
        raise ConfigurationError(
            "--backend none answers only from heads. Add a --profile that `fit` gave one."
        )


def require_last_models(models: Iterable[ServedModel]) -> None:
    """A backend that is down will most likely come back as it was, and then refuse another model's profile."""
    for model in models:
        if model.stages:
            model.check_profiles(model.profiles)
        elif model.wrapped.problem and (identity := model.last_identity):
            model.profiles.check(identity, PROMPT_TEMPLATES)
