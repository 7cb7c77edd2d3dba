"""JSON with nothing left to guess: no duplicate key, no NaN, and bounded size and depth."""

import codecs
import re
import sys
from typing import Any

import jiter

from gateway.config.settings import Settings
from gateway.core.errors import HttpError, InvalidRequestError, Location, shorten

# The closing quote is optional, so that an unclosed string can't make the scan quadratic.
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_DUPLICATE = re.compile(r"Detected duplicate key (.*) at (line \d+ column \d+)", re.DOTALL)
# For integers too: writing one out takes time by the square of its digits.
_LARGEST = sys.float_info.max
_CAUSES = {
    "hex escape": "a \\u escape is broken or a lone surrogate. Send whole characters",
    "surrogate": "a \\u escape is a lone surrogate. Send whole characters",
    "unicode code point": "it is not valid UTF-8. Encode it as UTF-8",
    "number out of range": "a number is too large. Send it as a string",
}


def parse_json(data: bytes, settings: Settings, at: Location = ()) -> Any:
    data = data.removeprefix(codecs.BOM_UTF8)
    if len(data) > settings.max_json_values:
        _check_value_count(data, settings.max_json_values)
    try:
        document = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True, cache_mode="none")
    except ValueError as error:
        raise _explain(str(error), data, settings, at) from None
    if isinstance(document, dict | list):
        _check_tree(document, at, 1, settings.max_depth)
    return document


def _check_value_count(data: bytes, most: int) -> None:
    """Parsed, a tiny value takes twenty times its text, so they are counted first."""

    def separators(text: bytes) -> int:
        return text.count(b",") + text.count(b"[") + text.count(b"{")

    if separators(data) <= most:
        return
    bare, strings = _STRING.subn(b"", data, count=2 * most)
    if strings >= 2 * most or separators(bare) > most:
        raise HttpError(
            413, "request_too_large", f"The body holds more than {most} JSON values or levels. Send less."
        )


def _check_tree(node: dict[str, Any] | list[Any], at: Location, depth: int, most: int) -> None:
    if depth > most:
        raise _too_deep(at[:4], most)
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        kind = type(child)
        if kind is dict or kind is list:
            _check_tree(child, (*at, key), depth + 1, most)
        elif (kind is float or kind is int) and not -_LARGEST <= child <= _LARGEST:
            raise InvalidRequestError(
                (*at, key), "this number is too large. Send it as a string.", "json_invalid"
            )


def _too_deep(at: Location, most: int) -> InvalidRequestError:
    return InvalidRequestError(
        at, f"the JSON nesting is deeper than {most} levels. Flatten it.", "json_invalid"
    )


def _explain(problem: str, data: bytes, settings: Settings, at: Location) -> InvalidRequestError:
    if duplicate := _DUPLICATE.match(problem):
        reason = f"the key {shorten(duplicate[1])} is a duplicate, at {duplicate[2]}. Rename or remove one."
        return InvalidRequestError(at, reason, "duplicate_key")
    if "recursion limit" in problem:
        return _too_deep(at, settings.max_depth)
    cause = next((cause for mark, cause in _CAUSES.items() if mark in problem), None)
    if not data.strip():
        cause = "it is empty. Send a JSON object"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:2]:
        cause = "it looks like UTF-16. Encode it as UTF-8"
    elif data.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd")):
        cause = "it looks compressed. Say so in Content-Encoding"
    elif cause is None and _fails_only_on_nan(data):
        cause = "NaN and Infinity are not JSON. Send finite numbers"
    return InvalidRequestError(
        at, f"invalid JSON ({problem}){f': {cause}' if cause else ''}.", "json_invalid"
    )


def _fails_only_on_nan(data: bytes) -> bool:
    if b"NaN" not in data and b"Infinity" not in data:
        return False
    try:
        jiter.from_json(data, allow_inf_nan=True, cache_mode="none")
    except ValueError:
        return False
    return True
