"""What a server refuses to reload, beyond what any gateway does."""

from pathlib import Path

from gateway.config.settings import BackendSettings, CascadeSettings
from gateway.config.sources import Config
from gateway.core.errors import ConfigurationError
from gateway.core.prompts import PROMPT_TEMPLATES
from gateway.models.registry import ModelRegistry
from gateway.policy.profile_file import read_profile
from gateway.policy.store import ProfileStore

NO_HEADS = "--backend none answers only from heads. Add a --profile that `fit` gave one."


def require_heads(config: Config) -> None:
    """With neither a head nor a backend, a model would be ready and refuse every question."""
    for settings in config.models.values():
        entries = (entry for path in settings.profile for entry in read_profile(Path(path)).questions)
        if settings.backend == "none" and not any(entry.head for entry in entries):
            raise ConfigurationError(NO_HEADS)


def require_last_models(config: Config, registry: ModelRegistry) -> None:
    """A backend that is down will most likely come back as it was, and then refuse another model's profile."""
    backend = (BackendSettings, CascadeSettings)
    for name, new in config.models.items():
        old = registry.models.get(name)
        if not (old and old.wrapped.problem and old.settings.part(*backend) == new.part(*backend)):
            continue
        profiles = ProfileStore(new.profile)
        profiles.check_stages(new.cascade)
        if old.stages:
            old.check_profiles(profiles)
        elif identity := old.last_identity:
            profiles.check(identity, PROMPT_TEMPLATES)
