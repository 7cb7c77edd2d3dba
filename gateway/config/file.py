"""The config file: the server's settings at the top, and each model's under `models`."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from gateway.config.aliases import is_alias
from gateway.config.settings import (
    AnswerSettings,
    BackendSettings,
    CascadeSettings,
    ModelLimits,
    Settings,
    names_in,
)
from gateway.config.text_files import read_settings_file
from gateway.config.validation import Given, suggestion
from gateway.core.errors import ConfigurationError, shorten
from gateway.data import FileError, plain_yaml

ONE_MODELS = names_in(BackendSettings, AnswerSettings, CascadeSettings)

_FILES = ("profile", "api_keys_file", "tls_cert", "tls_key")
# These may be a Hugging Face name too.
_FOLDERS = ("model", "tokenizer", "encoder")
_VARIABLE = re.compile(r"\$\{(\w+)\}")

Section = dict[str, Given]


class ConfigFile(NamedTuple):
    top: Section
    models: dict[str, Section]
    default_model: Given | None = None


def read_config_file(path: str) -> ConfigFile:
    try:
        return _Reader(path, read_settings_file(Path(path))).read()
    except FileError as error:
        raise ConfigurationError(error.message) from None


class _Reader:
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._document = plain_yaml.parse(path, text)
        self._lines = plain_yaml.lines_of_keys(text)

    def read(self) -> ConfigFile:
        if not self._document or not isinstance(self._document, dict):
            raise FileError(self._path, "it holds no settings. Start with `models:`.")
        top = self._section(self._document, ())
        default_model, listed = top.pop("default_model", None), top.pop("models", None)
        for name in top.keys() - Settings.model_fields.keys():
            known = [*Settings.model_fields, "models", "default_model"]
            raise ConfigurationError(f"{top[name].origin} is no setting.{suggestion(name, known)}")
        if "models" not in self._document:
            return ConfigFile(top, {}, default_model)
        if not listed or not listed.value or not isinstance(listed.value, dict):
            raise ConfigurationError(f"{self._origin('models')} must map each model's name to its settings.")
        for name in top.keys() & ONE_MODELS:
            raise ConfigurationError(f"{top[name].origin} describes one model. Move it under that model.")
        return ConfigFile(
            top, {name: self._model(name, own) for name, own in listed.value.items()}, default_model
        )

    def _model(self, name: str, own: Any) -> Section:
        origin = self._origin("models", name)
        if not name.strip() or not name.isprintable() or is_alias(name):
            raise ConfigurationError(
                f"{origin} needs another name: printable, and no alias such as jev-latest."
            )
        if not isinstance(own, dict):
            raise ConfigurationError(
                f"{origin} must be a map of settings. For the embedded default, write {{}}."
            )
        section = self._section(own, ("models", name))
        for key in section.keys() & Settings.model_fields.keys() - {*ONE_MODELS, *names_in(ModelLimits)}:
            raise ConfigurationError(f"{section[key].origin} is the whole server's. Move it to the top.")
        return section

    def _section(self, mapping: dict[str, Any], at: tuple[str, ...]) -> Section:
        section: Section = {}
        for key, value in mapping.items():
            name, origin = key.lstrip("-").replace("-", "_"), self._origin(*at, key)
            if name in section:
                raise ConfigurationError(f"{origin} is given twice.")
            # An empty upstream must not start the embedded engine, nor an empty key open the server.
            if value is None or (value == "" and name != "root_path"):
                raise ConfigurationError(f"{origin} has no value. Give one, or delete the line.")
            section[name] = Given(self._resolve(name, value, origin), origin)
        return section

    def _resolve(self, name: str, value: Any, origin: str) -> Any:
        if isinstance(value, list):
            return [self._resolve(name, one, origin) for one in value]
        if not isinstance(value, str):
            return value

        def variable(found: re.Match[str]) -> str:
            if not (text := os.environ.get(found[1], "").strip()):
                raise ConfigurationError(f"{origin} names the variable {found[1]}, which is not set.")
            return text

        text = _VARIABLE.sub(variable, value)
        is_file = name in _FILES or (name == "records" and "://" not in text)
        if is_file or (name in _FOLDERS and text.startswith(".")):
            # From the file's folder, so that it means the same wherever a command is run.
            return os.path.normpath(Path(self._path).expanduser().absolute().parent / Path(text).expanduser())
        return str(text)

    def _origin(self, *keys: str) -> str:
        # A key that was merged in has no line here, and takes its parent's.
        line = next(self._lines[keys[:end]] for end in range(len(keys), -1, -1) if keys[:end] in self._lines)
        return f"{self._path}, line {line}: {shorten('.'.join(keys))}"
