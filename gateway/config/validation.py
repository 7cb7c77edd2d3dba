"""Settings from values of several origins, with errors that say where the wrong one came from."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError, shorten

_RULES = {
    "int": "must be a whole number",
    "float": "must be a number",
    "finite": "must be a number",
    "bool": "must be true or false",
    "string": "must be text",
    "tuple": "must be a value or a list of values",
    "greater": "must be at least {ge}",
    "less": "must be at most {le}",
    "literal": "must be one of: {expected}",
    "value": "{error}",
}


class Given(NamedTuple):
    value: Any
    # A flag, a variable, or a file's line and key.
    origin: str


def settings_from(given: Mapping[str, Given]) -> Settings:
    for name, (_, origin) in given.items():
        if name not in Settings.model_fields:
            raise ConfigurationError(f"{origin} is no setting.{suggestion(name, Settings.model_fields)}")
    try:
        return Settings.model_validate({name: one.value for name, one in given.items()})
    except ValidationError as error:
        first = error.errors()[0]
        rule = _RULES.get(first["type"].partition("_")[0], "is not valid").format(**first.get("ctx", {}))
        if first["type"] == "literal_error":
            rule = rule.replace("'", "").replace(" or ", ", ")
        raise ConfigurationError(f"{given[str(first['loc'][0])].origin} {rule}.") from None


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(shorten(name), list(known), 1)
    return f" Did you mean {close[0]}?" if close else ""
