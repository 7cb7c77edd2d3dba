"""The alternatives of a union that holds objects or arrays."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any, NamedTuple

from gateway.core import prompts
from gateway.core.decision import MAX_OPTIONS, Option
from gateway.dialects.openai.structured.values import (
    UnreadableSchemaError,
    allow_only,
    closed_values,
    container_kind,
    spelled,
    types_of,
    union_keyword,
)
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import optional_text, text_of

Resolver = Callable[[Any], Json]

_MOST_NESTED = 16


class Alternative(NamedTuple):
    schema: Json
    # The last step of the reference that led to it. Some clients strip the titles, and this is then its only name.
    reference: str | None


def alternatives_of(schema: Json, resolve: Resolver, depth: int = 0) -> list[Alternative]:
    """With unions inside it spread out. Empty if it is no union, or only one of plain values."""
    keyword = union_keyword(schema)
    if keyword is None or not isinstance(schema[keyword], list) or all(map(_is_plain, schema[keyword])):
        return []
    if depth > _MOST_NESTED or len(schema[keyword]) > MAX_OPTIONS:
        raise UnreadableSchemaError("its alternatives are not a short, finite list")
    found: list[Alternative] = []
    for branch in schema[keyword]:
        resolved, reference = resolve(branch), branch.get("$ref")
        own = Alternative(resolved, reference and reference.rpartition("/")[2])
        found += alternatives_of(resolved, resolve, depth + 1) or [own]
    kinds = {container_kind(one.schema) for one in found}
    if kinds <= {None}:
        return []
    allow_only(schema, {keyword, "type"})
    if len(found) > MAX_OPTIONS:
        raise UnreadableSchemaError(f"it has more than {MAX_OPTIONS} alternatives")
    if "type" in schema and not kinds <= types_of(schema):
        raise UnreadableSchemaError("its `type` is not that of all its alternatives")
    if keyword == "oneOf":
        _check_exclusive([one.schema for one in found], resolve)
    return found


def _is_plain(branch: Any) -> bool:
    """Seen without resolving it, which spares the usual union a second reading."""
    return isinstance(branch, dict) and (
        "const" in branch or "enum" in branch or branch.get("type") in ("null", "boolean", "integer")
    )


def options_for(containers: Sequence[Alternative], resolve: Resolver) -> list[Option]:
    """Each is named by its tag, as in a discriminated union, or else by its title."""
    tags = _tags([one.schema for one in containers], resolve)
    options = []
    for one, tag in zip(containers, tags, strict=True):
        name = (
            tag or optional_text(one.schema.get("title")) or one.reference or str(container_kind(one.schema))
        )
        fields = ", ".join(_properties(one.schema))
        listing = prompts.HAS_FIELDS.format(fields) if fields and not tag else None
        options.append(Option(name, optional_text(one.schema.get("description")) or listing))
    return options


def numbered_apart(options: Sequence[Option]) -> tuple[Option, ...]:
    """If any two have one name, all get their number."""
    if len({option.name for option in options}) == len(options):
        return tuple(options)
    return tuple(one._replace(name=f"{one.name} ({number})") for number, one in enumerate(options, 1))


def _tags(schemas: Sequence[Json], resolve: Resolver) -> Sequence[str | None]:
    """The values of a key that has another constant in each of them."""
    fixed = [_plain_fields(schema, resolve) for schema in schemas]
    counts = Counter(name for fields in fixed for name, values in fields.items() if len(values) == 1)
    for name in (name for name, count in counts.items() if count == len(schemas)):
        tags = [text_of(*fields[name].values()) for fields in fixed]
        if len(set(tags)) == len(tags):
            return tags
    return [None] * len(schemas)


def _check_exclusive(schemas: Sequence[Json], resolve: Resolver) -> None:
    """`oneOf` forbids a value that fits two alternatives."""
    kinds = Counter(map(container_kind, schemas))
    plain = [one for one in schemas if container_kind(one) is None]
    if plain:
        closed_values({"oneOf": plain}, resolve)
    objects = [_Keys.of(one, resolve) for one in schemas if container_kind(one) == "object"]
    if kinds["array"] > 1 or any(one.could_fit(other) for one, other in permutations(objects, 2)):
        raise UnreadableSchemaError("its `oneOf` alternatives overlap. Give each a constant of its own")


class _Keys(NamedTuple):
    """What tells one object from another."""

    names: frozenset[str]
    required: frozenset[str]
    takes_others: bool
    values: dict[str, Json]

    @classmethod
    def of(cls, schema: Json, resolve: Resolver) -> "_Keys":
        if "propertyNames" in schema:
            raise UnreadableSchemaError("a mapping can be an alternative in `anyOf`, but not in `oneOf`")
        required = schema.get("required")
        return cls(
            frozenset(_properties(schema)),
            frozenset(map(text_of, required if isinstance(required, list) else ())),
            schema.get("additionalProperties") is not False,
            _plain_fields(schema, resolve),
        )

    def could_fit(self, other: "_Keys") -> bool:
        """Whether a reply for this one, which has all of its keys, could also be valid for the other."""
        return (
            other.required <= self.names
            and (other.takes_others or self.names <= other.names)
            and not any(
                values.keys().isdisjoint(other.values[name])
                for name, values in self.values.items()
                if name in other.values
            )
        )


def _properties(schema: Json) -> Json:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def _plain_fields(schema: Json, resolve: Resolver) -> dict[str, Json]:
    """For each field that lists its values: those, by their spelling."""
    fields = {name: resolve(child) for name, child in _properties(schema).items()}
    return {
        name: {spelled(one.value): one.value for one in closed_values(child, resolve)}
        for name, child in fields.items()
        if child.keys() & {"const", "enum"}
    }
