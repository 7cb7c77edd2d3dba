"""Settings from flags and the environment. A flag wins."""

import argparse
import dataclasses
import math
import os
from collections.abc import Collection, Mapping
from typing import Any, get_args
from urllib.parse import urlsplit

from gateway.config.settings import ENVIRONMENT_PREFIX, Settings
from gateway.core.errors import ConfigurationError

IN_PROCESS_GROUPS = ("backend", "answers")
ALL_GROUPS = (*IN_PROCESS_GROUPS, "server", "limits")

_SWITCHES = {
    "1": True,
    "true": True,
    "yes": True,
    "on": True,
    "0": False,
    "false": False,
    "no": False,
    "off": False,
}
# The name that users of vLLM's example gateway already set.
_OTHER_VARIABLES = {"api_key": "API_KEY"}

_Field = dataclasses.Field[Any]


def add_setting_flags(parser: argparse.ArgumentParser, groups: Collection[str]) -> None:
    parser.epilog = (
        f"Each setting is also an environment variable: --upstream is {ENVIRONMENT_PREFIX}UPSTREAM."
    )
    for group in groups:
        section = parser.add_argument_group(group)
        for field in dataclasses.fields(Settings):
            if field.metadata["group"] == group and not field.metadata.get("secret"):
                section.add_argument(_flag(field), default=None, help=_help(field), **_action(field))


def settings_from(args: argparse.Namespace, groups: Collection[str], **fixed: Any) -> Settings:
    values = dict(fixed)
    for field in dataclasses.fields(Settings):
        if field.metadata["group"] not in groups:
            continue
        given, source = getattr(args, field.name, None), _flag(field)
        if given is None:
            given, source = _from_environment(field, os.environ)
        if given is not None:
            values[field.name] = _convert(field, given, source)
    if values.get("upstream"):
        values["upstream"] = root_url(values["upstream"], "--upstream")
    return Settings(**values)


def root_url(url: str, flag: str) -> str:
    """People paste a server's URL with its route, or without its scheme."""
    url = url if "://" in url else f"http://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment:
        raise ConfigurationError(f"{flag} must be a URL such as http://127.0.0.1:8000.")
    if parts.username or parts.password:
        raise ConfigurationError(f"{flag} must hold no password. Keys go in the environment.")
    return url.rstrip("/").removesuffix("/systemone").removesuffix("/v1")


def _flag(field: _Field) -> str:
    return "--" + field.name.replace("_", "-")


def _help(field: _Field) -> str:
    shown = field.default not in (None, ()) and field.default is not False
    return f"{field.metadata['help']}{f' (default: {field.default})' if shown else ''}"


def _action(field: _Field) -> dict[str, Any]:
    if field.type is bool:
        return {"action": "store_true" if field.name.startswith("no_") else argparse.BooleanOptionalAction}
    choices = field.metadata.get("choices")
    metavar = "|".join(map(str, choices)) if choices else field.name.rpartition("_")[2].upper()
    return {"action": "append" if field.default == () else "store", "metavar": metavar}


def _from_environment(field: _Field, environment: Mapping[str, str]) -> tuple[Any, str]:
    for name in (ENVIRONMENT_PREFIX + field.name.upper(), _OTHER_VARIABLES.get(field.name, "")):
        # Compose passes an unset variable as an empty one.
        if value := environment.get(name, "").strip():
            return (value.split(",") if field.default == () else value), name
    return None, ""


def _convert(field: _Field, given: Any, source: str) -> Any:
    rules = field.metadata
    value: Any
    if field.type is bool:
        value = given if isinstance(given, bool) else _SWITCHES.get(given.lower())
        if value is None:
            raise ConfigurationError(f"{source} must be true or false.")
        return value
    if field.default == ():
        parts = [part for one in given for part in (one.split(",") if "choices" in rules else [one])]
        return tuple(_check(part.strip(), rules, source) for part in parts if part.strip())
    kind = next(one for one in get_args(field.type) or (field.type,) if one is not type(None))
    try:
        value = kind(given)
        if kind is float and not math.isfinite(value):
            raise ValueError
    except ValueError:
        raise ConfigurationError(f"{source} must be {'a whole' if kind is int else 'a'} number.") from None
    return _check(value, rules, source)


def _check(value: Any, rules: Mapping[str, Any], source: str) -> Any:
    if "choices" in rules and value not in rules["choices"]:
        raise ConfigurationError(f"{source} must be one of: {', '.join(map(str, rules['choices']))}.")
    if "least" in rules and value < rules["least"]:
        raise ConfigurationError(f"{source} must be at least {rules['least']}.")
    if "most" in rules and value > rules["most"]:
        raise ConfigurationError(f"{source} must be at most {rules['most']}.")
    return value
