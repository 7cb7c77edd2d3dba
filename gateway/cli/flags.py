"""The settings as flags."""

import argparse
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from gateway.config import settings
from gateway.config.sources import ENVIRONMENT_PREFIX, ConfigSource

# By title, the settings' names.
Groups = dict[str, list[str]]

_WHICH_MODEL = ["upstream", "backend", "model", "profile", "encoder"]
_OTHERS = [
    name
    for name in settings.names_in(settings.AnswerSettings, settings.BackendSettings)
    if name not in _WHICH_MODEL
]
_MODEL: Groups = {"which model answers": _WHICH_MODEL}
_BACKENDS: Groups = {"backends (few models need these)": _OTHERS}

IN_PROCESS_GROUPS = _MODEL | _BACKENDS
ALL_GROUPS: Groups = {
    **_MODEL,
    "server": settings.names_in(settings.ServerSettings, settings.KeySettings),
    "records": settings.names_in(settings.RecordSettings),
    "limits": settings.names_in(settings.ModelLimits, settings.BodyLimits),
    **_BACKENDS,
}


def add_setting_flags(parser: argparse.ArgumentParser, groups: Groups) -> argparse._ArgumentGroup:
    """Call it last, so that the help shows a command's own flags first. Returns the first group."""
    parser.epilog = (
        f"Each setting is also an environment variable: --upstream is {ENVIRONMENT_PREFIX}UPSTREAM."
    )
    sections = {title: parser.add_argument_group(title) for title in groups}
    for title, names in groups.items():
        for name in names:
            field = settings.Settings.model_fields[name]
            # A secret has no repr, and no flag.
            if field.repr:
                sections[title].add_argument(
                    settings.flag_of(name), default=None, help=_help(field), **_action(name, field)
                )
    first = next(iter(sections.values()))
    first.add_argument(
        "--config", metavar="FILE", help="settings and models, in YAML; --model then picks the default"
    )
    return first


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    flags = {name: getattr(args, name, None) for name in settings.Settings.model_fields}
    return {name: value for name, value in flags.items() if value is not None}


def source_from(args: argparse.Namespace, **options: Any) -> ConfigSource:
    return ConfigSource(given_settings(args), args.config, from_flags=True, **options)


def _help(field: FieldInfo) -> str:
    return f"{field.description} (default: {field.default})" if field.default else f"{field.description}"


def _action(name: str, field: FieldInfo) -> dict[str, Any]:
    if field.annotation is bool:
        return {"action": "store_true" if name.startswith("no_") else argparse.BooleanOptionalAction}
    metavar = "|".join(map(str, _choices(field.annotation))) or name.rpartition("_")[2].upper()
    return {"action": "append" if field.default == () else "store", "metavar": metavar}


def _choices(annotation: Any) -> Iterator[object]:
    for argument in get_args(annotation):
        yield from [argument] if get_origin(annotation) is Literal else _choices(argument)
