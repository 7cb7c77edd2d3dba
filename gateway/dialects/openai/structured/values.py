"""The values that a closed schema allows."""

import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import unquote

from gateway.core.decision import MAX_LEVELS, MAX_OPTIONS
from gateway.core.errors import shorten
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import optional_text, text_of

NOTES = {"title", "description"}
# These never make a value invalid. Any other keyword is either honoured or refused.
_ANNOTATIONS = {
    "$schema", "$id", "$defs", "definitions", "$comment", "default", "examples", "deprecated",
    "readOnly", "writeOnly", "propertyOrdering", "discriminator",
}  # fmt: skip
_BOUNDS: dict[str, Callable[[float, float], bool]] = {
    "minimum": lambda value, bound: value >= bound,
    "maximum": lambda value, bound: value <= bound,
    "exclusiveMinimum": lambda value, bound: value > bound,
    "exclusiveMaximum": lambda value, bound: value < bound,
    "multipleOf": lambda value, bound: bound > 0 and value % bound == 0,
}
_TYPES = {
    str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null",
    dict: "object", list: "array",
}  # fmt: skip
# Their schemas are paid for when they are read.
_NESTING = {"properties", "items", "anyOf", "oneOf", "allOf"}
# In characters, which take about this much less time than a keyword or a value does.
_PART_COST = 100
_MOST_HOPS = 16
_MOST_SCANNED = 1000
_INDICES = {str(index): index for index in range(MAX_OPTIONS)}


class UnreadableSchemaError(Exception):
    pass


class Value(NamedTuple):
    value: Any
    description: str | None = None


spelled = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode


def allow_only(schema: Json, keywords: set[str]) -> None:
    if unknown := sorted(schema.keys() - keywords - NOTES):
        raise UnreadableSchemaError(f"`{shorten(unknown[0])}` is not supported there")


def resolve(schema: Any, root: Any, spend: Callable[[int], None]) -> Json:
    """Follows `$ref` and a lone `allOf`, and drops annotations. `spend` is told the size of all it meets."""
    merged: Json = {}
    for _ in range(_MOST_HOPS):
        if not isinstance(schema, dict):
            raise UnreadableSchemaError("its schema is not an object")
        own = {
            key: value
            for key, value in schema.items()
            if key not in _ANNOTATIONS and not key.startswith("x-")
        }
        spend(_size(list(schema)) + sum(_cost(key, value, merged) for key, value in own.items()))
        if "$ref" in own:
            schema = _follow(own.pop("$ref"), root)
        elif isinstance(own.get("allOf"), list) and len(own["allOf"]) == 1:
            schema = own.pop("allOf")[0]
        else:
            schema = None
        if any(spelled(own[key]) != spelled(merged[key]) for key in (own.keys() & merged.keys()) - NOTES):
            raise UnreadableSchemaError("it constrains what it refers to a second time")
        if "properties" in own and merged.get("additionalProperties") is False and "properties" not in merged:
            raise UnreadableSchemaError("it forbids the keys of what it refers to")
        merged = own | merged
        if schema is None:
            return merged
    raise UnreadableSchemaError("its references form a loop")


def _cost(keyword: str, value: Any, merged: Json) -> int:
    if keyword not in _NESTING or keyword in merged:
        return _size(value)
    return _size(list(value)) if isinstance(value, dict) else 0


def _size(value: Any) -> int:
    text = text_of(value)
    return len(text) + (0 if isinstance(value, str) else _PART_COST * (1 + text.count(",")))


def types_of(schema: Json) -> set[str]:
    declared = schema.get("type", [])
    names = declared if isinstance(declared, list) else [declared]
    if not all(name in _TYPES.values() for name in names):
        raise UnreadableSchemaError("its `type` is not one of JSON Schema's")
    return set(names)


def container_kind(schema: Json) -> str | None:
    """`object` or `array`, for a value that is read part by part."""
    kinds = types_of(schema)
    if "enum" in schema or "const" in schema or union_keyword(schema):
        return None
    if kinds == {"object"} or (not kinds and "properties" in schema):
        return "object"
    return "array" if kinds == {"array"} else None


def union_keyword(schema: Json) -> str | None:
    return "anyOf" if "anyOf" in schema else "oneOf" if "oneOf" in schema else None


def closed_values(schema: Json, resolver: Callable[[Any], Json], depth: int = 0) -> list[Value]:
    union = union_keyword(schema)
    kinds = types_of(schema)
    if union:
        allow_only(schema, {union, "type"})
        values = _union(schema[union], union == "oneOf", resolver, depth)
    else:
        values = [Value(value) for value in _listed(schema, kinds)]
        allow_only(schema, {"type", "enum", "const", *_BOUNDS})
    distinct = {spelled(one.value): one for one in values if _allowed(one.value, schema, kinds)}
    if not distinct:
        raise UnreadableSchemaError("no value meets it")
    if len(distinct) > MAX_OPTIONS:
        raise UnreadableSchemaError(f"it has more than {MAX_OPTIONS} values")
    return list(distinct.values())


def _union(branches: Any, exclusive: bool, resolver: Callable[[Any], Json], depth: int) -> list[Value]:
    if not isinstance(branches, list) or len(branches) > MAX_OPTIONS or depth > _MOST_HOPS:
        raise UnreadableSchemaError("its alternatives are not a short, finite list")
    values: list[Value] = []
    for branch in map(resolver, branches):
        own = closed_values(branch, resolver, depth + 1)
        meaning = optional_text(branch.get("description") or branch.get("title"))
        values += [Value(own[0].value, meaning)] if len(own) == 1 and meaning else own
    if exclusive and len({spelled(_plain(one.value)) for one in values}) < len(values):
        raise UnreadableSchemaError("its `oneOf` alternatives overlap")
    return values


def _listed(schema: Json, kinds: set[str]) -> list[Any]:
    if "enum" in schema:
        if not isinstance(schema["enum"], list) or len(schema["enum"]) > MAX_OPTIONS:
            raise UnreadableSchemaError(f"its `enum` must be an array of at most {MAX_OPTIONS} values")
        return [_plain(value) for value in schema["enum"]]
    if "const" in schema:
        return [_plain(schema["const"])]
    if not kinds or not kinds <= {"boolean", "null", "integer"}:
        raise UnreadableSchemaError(f"it is an open {' or '.join(sorted(kinds - {'null'})) or 'value'}")
    return [True, False, *(_integers(schema) if "integer" in kinds else ()), None]


def _integers(schema: Json) -> list[int]:
    low = max(_numbers(schema, "minimum", "exclusiveMinimum"), default=None)
    high = min(_numbers(schema, "maximum", "exclusiveMaximum"), default=None)
    if low is None or high is None:
        raise UnreadableSchemaError("it is an integer without both `minimum` and `maximum`")
    first, last = math.ceil(low), math.floor(high)
    if last - first <= _MOST_SCANNED:
        step = _number(schema.get("multipleOf")) or 1
        multiples = [value for value in range(first, last + 1) if value % step == 0]
        # The bounds can rule out only the first and the last, so this many show whether there are too many.
        values = [value for value in multiples[: MAX_LEVELS + 3] if _allowed(value, schema, set())]
        if len(values) <= MAX_LEVELS:
            return values
    raise UnreadableSchemaError(f"it is an integer with more than {MAX_LEVELS} values")


def _allowed(value: Any, schema: Json, kinds: set[str]) -> bool:
    kind = _TYPES[type(value)]
    if kinds and kind not in kinds and not (kind == "integer" and "number" in kinds):
        return False
    if "const" in schema and spelled(_plain(schema["const"])) != spelled(value):
        return False
    for keyword in _BOUNDS.keys() & schema.keys() if kind in ("integer", "number") else ():
        bound = _number(schema[keyword])
        try:
            if bound is None:
                raise UnreadableSchemaError(f"its `{keyword}` is not a number")
            if not _BOUNDS[keyword](value, bound):
                return False
        except OverflowError:
            raise UnreadableSchemaError("its numbers are too large") from None
    return True


def _numbers(schema: Json, *keywords: str) -> list[float]:
    return [number for keyword in keywords if (number := _number(schema.get(keyword))) is not None]


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) else None


def _plain(value: Any) -> Any:
    """JSON Schema holds 1.0 and 1 to be the same value."""
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value


def _follow(reference: Any, root: Any) -> Any:
    if not isinstance(reference, str) or (reference != "#" and not reference.startswith("#/")):
        raise UnreadableSchemaError("only references within the schema (#/...) are followed")
    target = root
    for step in reference.split("/")[1:]:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            index = _INDICES.get(key, len(target))
            target = {key: target[index]} if index < len(target) else {}
        if not isinstance(target, dict) or key not in target:
            raise UnreadableSchemaError(f"its reference {shorten(reference)} leads nowhere")
        target = target[key]
    return {} if target is None else target
