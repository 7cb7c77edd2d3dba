"""JSON with nothing dropped or made up: no repeated keys, no NaN, no half of a surrogate pair."""

import json
import math
import re
from typing import Any

from gateway.core.errors import shorten

FENCE = "this is a Markdown code fence. Delete it, and the one at the end."

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"(\s*:)?|[{}]|[-\w.+]+')
_MAX_DEPTH = 200


class JsonError(ValueError):
    def __init__(self, reason: str, line: int = 1) -> None:
        self.reason = reason
        self.line = line
        super().__init__(reason)


class _Repeated(Exception):
    pass


class _NotFinite(Exception):
    pass


def parse(text: str) -> Any:
    try:
        value = _DECODER.decode(text)
        if text.count("[") + text.count("{") > _MAX_DEPTH and _too_deep(value):
            raise RecursionError
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise JsonError(explain(error), error.lineno) from None
    except _Repeated:
        key, position = _repeated_key(text)
        raise JsonError(f"the key {shorten(key)!r} appears twice.", _line_at(text, position)) from None
    except _NotFinite as error:
        position = next(token.start() for token in _TOKEN.finditer(text) if token[0] == str(error))
        reason = f"{shorten(str(error))} is not a number that JSON can hold. Use null, or put it in quotes."
        raise JsonError(reason, _line_at(text, position)) from None
    except UnicodeEncodeError:
        raise JsonError("a \\u escape holds half of a character, as when an emoji is cut in two.") from None
    except RecursionError:
        raise JsonError(f"the JSON is nested more than {_MAX_DEPTH} levels deep.") from None
    except ValueError:
        raise JsonError("a number has too many digits. Put it in quotes.") from None
    return value


def explain(error: json.JSONDecodeError) -> str:
    """Names the usual causes, which the parser's own messages don't."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith("```"):
        return FENCE
    if rest.startswith(("//", "/*", "#")):
        cause = "comments are not allowed"
    elif (before.endswith(",") and rest.startswith(("]", "}"))) or rest.strip() == ",":
        cause = "there is a comma after the last item"
    elif rest.startswith(("'", "“", "”", "‘", "„")):
        cause = f'strings need straight double quotes ("), not {rest[0]}'
    elif rest.startswith("\xa0"):
        cause = "there is a no-break space where a plain one belongs"
    elif not rest.strip() or error.msg.startswith("Unterminated"):
        cause = "it ends too soon"
    elif error.msg.startswith("Invalid control"):
        cause = "a string holds a raw line break, tab or control character, or lacks its closing quote"
    else:
        cause = f"{error.msg[0].lower()}{error.msg[1:]} at {rest[:20].splitlines()[0]!r}"
    return f"not valid JSON: {cause}."


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise _Repeated
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise _NotFinite(text)
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return bool(level)


def _repeated_key(text: str) -> tuple[str, int]:
    """The parser's hook is told no positions, so the text is walked again."""
    open_objects: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[1]:
            key = json.loads(text[token.start() : token.start(1)])
            if key in open_objects[-1]:
                return key, token.start()
            open_objects[-1].add(key)
    raise AssertionError("the parser saw a repeated key")


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
