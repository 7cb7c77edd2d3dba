"""The settings as flags."""

import argparse
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gateway.config import settings
from gateway.config.sources import ENVIRONMENT_PREFIX, ConfigSource

Groups = dict[str, tuple[type[BaseModel], ...]]

IN_PROCESS_GROUPS: Groups = {"backend": (settings.BackendSettings,), "answers": (settings.AnswerSettings,)}
ALL_GROUPS: Groups = IN_PROCESS_GROUPS | {
    "server": (settings.ServerSettings, settings.KeySettings),
    "records": (settings.RecordSettings,),
    "limits": (settings.ModelLimits, settings.BodyLimits),
}


def add_setting_flags(parser: argparse.ArgumentParser, groups: Groups) -> None:
    parser.epilog = (
        f"Each setting is also an environment variable: --upstream is {ENVIRONMENT_PREFIX}UPSTREAM."
    )
    parser.add_argument(
        "--config", metavar="FILE", help="settings and models, in YAML; --model then picks the default"
    )
    for title, classes in groups.items():
        section = parser.add_argument_group(title)
        for name in settings.names_in(*classes):
            field = settings.Settings.model_fields[name]
            # A secret has no repr, and no flag.
            if field.repr:
                section.add_argument(
                    settings.flag_of(name), default=None, help=_help(field), **_action(name, field)
                )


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
