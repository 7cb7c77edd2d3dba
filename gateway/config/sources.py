"""Puts the settings together. Flags or arguments win, then the environment, then the file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gateway.config.cascades import check_cascades
from gateway.config.file import ONE_MODELS, ConfigFile, Section, read_config_file
from gateway.config.settings import KeySettings, RecordSettings, ServerSettings, Settings, flag_of, names_in
from gateway.config.validation import Given, settings_from
from gateway.core.errors import ConfigurationError, shorten

ENVIRONMENT_PREFIX = "SYSTEMONE_"
# The one model that flags describe goes by the name that its backend gives it.
UNNAMED = ""

# The name that users of vLLM's example gateway already set.
_OTHER_VARIABLES = {"api_key": "API_KEY"}
_SERVERS = names_in(ServerSettings, KeySettings, RecordSettings)


@dataclass(frozen=True)
class Config:
    server: Settings
    # Each is whole: the server's settings, with the model's own on top.
    models: dict[str, Settings]
    default_model: str


@dataclass(frozen=True)
class ConfigSource:
    """Where the settings come from. It is plain JSON, so that a worker process can load it too."""

    given: Mapping[str, Any] = field(default_factory=dict)
    file: str | None = None
    # Errors name flags, and not Python's arguments.
    from_flags: bool = False
    # False for a command that opens no port, and so has no use for a server's keys or dialect.
    serving: bool = True
    # A command's own defaults, and what it insists on.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    forced: Mapping[str, Any] = field(default_factory=dict)
    # A model whose own profiles stand in spite of that, such as a teacher.
    keeps_profiles: str | None = None

    def load(self) -> Config:
        path = self.file or os.environ.get(f"{ENVIRONMENT_PREFIX}CONFIG", "").strip()
        file = read_config_file(path) if path else ConfigFile({}, {})
        # An empty flag takes back a variable.
        outside = {name: given for name, given in _environment().items() if self.given.get(name) is None}
        outside |= self._section(self.given)
        default = file.default_model
        if file.models:
            default = outside.pop("model", default)
            # Only the file says which backend gets which key, with ${NAME}.
            if "upstream_api_key" not in self.given:
                outside.pop("upstream_api_key", None)
            for name in outside.keys() & ONE_MODELS:
                raise ConfigurationError(
                    f"{outside[name].origin} describes one model. Put it under one in {path}."
                )
        top = self._section(self.defaults) | file.top | outside
        if not self.serving:
            top = {name: given for name, given in top.items() if name not in _SERVERS}
        forced = self._section(self.forced)
        server = settings_from(top | forced)
        models = {
            name: settings_from(top | own | forced | self._own_profiles(name, own))
            for name, own in file.models.items()
        }
        check_cascades(file.models or {UNNAMED: top}, models or {UNNAMED: server})
        return Config(server, models or {UNNAMED: server}, _default_model(default, list(models)))

    def _own_profiles(self, name: str, own: Section) -> Section:
        return {"profile": own["profile"]} if name == self.keeps_profiles and "profile" in own else {}

    def _section(self, values: Mapping[str, Any]) -> Section:
        return {
            name: Given(value, flag_of(name) if self.from_flags else name)
            for name, value in values.items()
            if value is not None and value != ""
        }


@dataclass(frozen=True, kw_only=True)
class LoadedSource(ConfigSource):
    """Settings that were put together on another machine. This one's files and environment add nothing."""

    config: Config

    def load(self) -> Config:
        return self.config


def _environment() -> Section:
    found: Section = {}
    for name, setting in Settings.model_fields.items():
        for variable in (_OTHER_VARIABLES.get(name, ""), ENVIRONMENT_PREFIX + name.upper()):
            # Compose passes an unset variable as an empty one.
            if text := os.environ.get(variable, "").strip():
                listed = [part.strip() for part in text.split(",") if part.strip()]
                found[name] = Given(listed if setting.default == () else text, variable)
    return found


def _default_model(wanted: Given | None, names: list[str]) -> str:
    if wanted is None:
        return names[0] if names else UNNAMED
    if wanted.value not in names:
        listed = shorten(", ".join(names), 400) or "none"
        raise ConfigurationError(f"{wanted.origin} must name one of the file's models: {listed}.")
    return str(wanted.value)
