"""A questions file: a request's `questions` map, as JSON or YAML. The server judges what is in them."""

import json
import re
from pathlib import Path
from typing import Any

from gateway.core.errors import shorten
from gateway.data import plain_yaml
from gateway.data.documents import parse_document, read_named
from gateway.data.errors import FileError

_TEXT_FIELDS = ("type", "instructions", "criteria", "depends_on")
_FLAG_OR_NUMBER = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_SHAPE = 'It should map ids to questions, like {"urgent": {"type": "noul", "instructions": "Is it urgent?"}}.'


def read_questions(path: str | Path) -> dict[str, dict[str, Any]]:
    name, text = read_named(path)
    suffix = Path(path).suffix.lower()
    is_json = suffix == ".json" or (suffix not in (".yaml", ".yml") and text.lstrip().startswith(("{", "[")))
    document = parse_document(name, text) if is_json else plain_yaml.parse(name, text)
    if not document or not isinstance(document, dict):
        raise FileError(name, f"it holds no map of questions. {_SHAPE}")

    inner = document.get("questions")
    if isinstance(inner, dict) and inner and all(isinstance(value, dict) for value in inner.values()):
        if len(document) > 1:
            raise FileError(name, "this is a whole request. Keep only what is under `questions`.")
        document = inner
    for key, question in document.items():
        if not isinstance(question, dict):
            raise FileError(name, f"{shorten(key)!r} is not a question. {_SHAPE}")
    questions = {
        key: {field: _setting(field, value) for field, value in question.items()}
        for key, question in document.items()
    }
    # The round trip leaves plain strings only.
    return dict(json.loads(json.dumps(questions)))


def _setting(field: str, value: Any) -> Any:
    """What a model reads stays text, but a setting such as `orders: 2` is a number."""
    if (
        isinstance(value, plain_yaml.Unquoted)
        and field not in _TEXT_FIELDS
        and _FLAG_OR_NUMBER.fullmatch(value)
    ):
        return json.loads(value)
    return value
