"""JSON with nothing left to guess: no repeated key, no NaN, no half of a character, and bounded depth."""

import codecs
import json
import re
import sys
from typing import Any

import jiter
import orjson

from gateway.core.errors import Location, shorten

FENCE = "this is a Markdown code fence. Delete it, and the one at the end."
# jiter's own limit is 200.
MAX_DEPTH = 190

# The closing quote is optional, so that an unclosed string can't make a scan quadratic.
STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_STRING_OR_NUMBER = re.compile(STRING.pattern + rb"|-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?", re.DOTALL)
_PROBLEM = re.compile(r"(.*) at line (\d+) column (\d+)", re.DOTALL)
_REPEATED = "Detected duplicate key "
_NOT_FINITE = re.compile(r"-?(?:NaN|Infinity)")
# For integers too: writing one out takes time by the square of its digits.
_LARGEST = sys.float_info.max
_HALF_A_CHARACTER = "a \\u escape is broken, or holds half of a character (a lone surrogate)"
_CAUSES = {
    "hex escape": _HALF_A_CHARACTER,
    "surrogate": _HALF_A_CHARACTER,
    "unicode code point": "it is not UTF-8. Encode it as UTF-8",
    "number out of range": "a number is too large. Put it in quotes",
    "control character": "a string holds a raw line break, tab or control character, or lacks its closing quote",
    "EOF": "it ends too soon",
    "Unterminated": "it ends too soon",
}


class JsonError(ValueError):
    def __init__(self, reason: str, line: int = 1, path: Location = (), code: str = "json_invalid") -> None:
        self.reason = reason
        self.line = line
        self.path = path
        self.code = code
        super().__init__(reason)


def parse(data: bytes | str, max_depth: int = MAX_DEPTH) -> Any:
    data = (
        data.encode(errors="surrogatepass") if isinstance(data, str) else data.removeprefix(codecs.BOM_UTF8)
    )
    try:
        value = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True, cache_mode="none")
    except ValueError as error:
        raise _explain(str(error), data, max_depth) from None
    _check_values([(None, value)], (), max_depth, data)
    return value


def encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:
        # orjson stops at 64-bit integers, and ids can be longer.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else encode(value).decode()


def syntax_cause(problem: str, before: str, rest: str) -> str:
    """Names the usual causes, which parsers' own messages don't. `before` and `rest` meet at the fault."""
    if rest.startswith("```"):
        return FENCE
    if named := next((cause for mark, cause in _CAUSES.items() if mark in problem), None):
        cause = named
    elif rest.startswith(("//", "/*", "#")):
        cause = "comments are not allowed"
    elif (before.rstrip().endswith(",") and rest.startswith(("]", "}"))) or rest.strip() == ",":
        cause = "there is a comma after the last item"
    elif rest.startswith(("'", "“", "”", "‘", "„")):
        cause = f'strings need straight double quotes ("), not {rest[0]}'
    elif rest.startswith("\xa0"):
        cause = "there is a no-break space where a plain one belongs"
    elif number := _NOT_FINITE.match(before[-1:].strip(" \t\r\n:,[") + rest):
        return f"{number[0]} is not a number that JSON can hold. Use null, or put it in quotes."
    elif not rest.strip():
        cause = "it ends too soon"
    else:
        cause = f"{problem[0].lower()}{problem[1:]} at {rest[:20].splitlines()[0]!r}"
    return f"invalid JSON: {cause}."


def _check_values(children: Any, path: Location, max_depth: int, data: bytes) -> None:
    if len(path) > max_depth:
        raise _too_deep(max_depth, path[1:5])
    for key, child in children:
        kind = type(child)
        if kind is dict or kind is list:
            _check_values(child.items() if kind is dict else enumerate(child), (*path, key), max_depth, data)
        elif (kind is float or kind is int) and not -_LARGEST <= child <= _LARGEST:
            found = next(
                one
                for one in _STRING_OR_NUMBER.finditer(data)
                if one[0][:1] != b'"' and abs(float(one[0])) >= _LARGEST
            )
            reason = f"the number {shorten(found[0].decode(), 40)} is too large. Put it in quotes."
            raise JsonError(reason, data.count(b"\n", 0, found.start()) + 1, (*path, key)[1:])


def _too_deep(max_depth: int, path: Location = ()) -> JsonError:
    return JsonError(f"the JSON is nested more than {max_depth} levels deep. Flatten it.", path=path)


def _explain(message: str, data: bytes, max_depth: int) -> JsonError:
    found = _PROBLEM.fullmatch(message)
    problem, line, column = (found[1], int(found[2]), int(found[3])) if found else (message, 1, 1)
    if problem.startswith(_REPEATED):
        key = shorten(problem.removeprefix(_REPEATED)[1:-1])
        return JsonError(f"the key {key!r} appears twice. Rename or remove one.", line, code="duplicate_key")
    if "recursion limit" in problem:
        return _too_deep(max_depth)
    if not data.strip():
        return JsonError("invalid JSON: it is empty.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:2]:
        return JsonError("invalid JSON: it looks like UTF-16. Encode it as UTF-8.")
    # Found without splitting, since a body can be millions of empty lines.
    start = re.match(rb"(?:[^\n]*+\n){%d}+" % (line - 1), data)
    at = (start.end() if start else 0) + max(column - 1, 0)
    before, rest = (
        part.decode(errors="replace") for part in (data[max(at - 200, 0) : at], data[at : at + 200])
    )
    return JsonError(syntax_cause(problem, before, rest), line)
