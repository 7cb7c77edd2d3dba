"""Reads a closed JSON Schema as questions, with a way to build the value from their answers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gateway.core import prompts
from gateway.core.decision import MAX_LEVELS, MAX_OPTIONS, YES, Estimate, Option, Question
from gateway.core.errors import InvalidRequestError, Location, shorten
from gateway.dialects.openai.structured.values import (
    NOTES,
    UnreadableSchemaError,
    Value,
    allow_only,
    closed_values,
    resolve,
    spelled,
    types_of,
)
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import optional_text, text_of

Build = Callable[[Sequence[Estimate]], Any]

_YES_NO = (Option("yes"), Option("no"))
_OBJECT_KEYWORDS = {"type", "properties", "required", "additionalProperties"}
_ARRAY_KEYWORDS = {"type", "items", "uniqueItems", "minItems", "maxItems"}
# References, and notes that every field repeats, can multiply a small schema without end.
_MOST_CHARACTERS = 16_000_000
_STEP_CHARACTERS = 2000
_MOST_DEPTH = 32


class Field(NamedTuple):
    path: str
    question: Question
    # How each option is named among the probabilities.
    keys: tuple[str, ...]


class SchemaReader:
    def __init__(self, root: Any, at: Location, most_questions: int) -> None:
        self.fields: list[Field] = []
        self._root = root
        self._at = at
        self._most_questions = most_questions
        self._spent = 0

    def read(self, schema: Any, path: tuple[str, ...] = (), above: tuple[str, ...] = ()) -> Build:
        """`above` holds the descriptions of the objects that this one lies in."""
        try:
            if len(path) > _MOST_DEPTH:
                raise UnreadableSchemaError("it is recursive, or nested too deep")
            return self._read(self._resolve(schema), path, above)
        except UnreadableSchemaError as problem:
            raise InvalidRequestError(
                (*self._at, *path[:8]),
                f"the field `{shorten(_dotted(path))}` can't be read: {problem}. A schema may hold objects, "
                f"enums, booleans, constants, integers of up to {MAX_LEVELS} values, nullable ones, and arrays "
                "of distinct enum values.",
                "unsupported_schema",
            ) from None

    def _resolve(self, schema: Any) -> Json:
        self._spend(_STEP_CHARACTERS)
        return resolve(schema, self._root, self._spend)

    def _spend(self, characters: int) -> None:
        self._spent += characters
        if self._spent > _MOST_CHARACTERS:
            raise UnreadableSchemaError("the schema expands to too many parts, or too much text")

    def _read(self, schema: Json, path: tuple[str, ...], above: tuple[str, ...]) -> Build:
        schema, nullable = self._without_null(schema)
        kinds = types_of(schema)
        is_object = kinds == {"object"} or (not kinds and "properties" in schema)
        notes = (*above, *_notes(schema, "title", "description"))
        if "enum" in schema or "const" in schema or not (is_object or kinds == {"array"}):
            values = closed_values(schema, self._resolve)
            return self._one_of([*values, *([Value(None)] if nullable else [])], path, notes)
        present = self._yes_no(path, notes, prompts.FIELD_PRESENT, "?") if nullable else None
        if is_object:
            build = self._object(schema, path, (*above, *_notes(schema, "description")))
        else:
            build = self._array(schema, path, notes)
        if present is None:
            return build
        return lambda answers: build(answers) if answers[present].best == YES else None

    def _without_null(self, schema: Json) -> tuple[Json, bool]:
        """Parts "this or null" where this is an object or an array. Scalars take null as one more value."""
        kinds = types_of(schema)
        if kinds in ({"object", "null"}, {"array", "null"}) and not schema.keys() & {"enum", "const"}:
            return schema | {"type": (kinds - {"null"}).pop()}, True
        for keyword in ("anyOf", "oneOf"):
            branches = schema.get(keyword)
            if isinstance(branches, list) and len(branches) == 2 and schema.keys() <= {keyword, *NOTES}:
                others = [
                    one
                    for one in map(self._resolve, branches)
                    if one.keys() - NOTES != {"type"} or one["type"] != "null"
                ]
                if len(others) == 1 and types_of(others[0]) in ({"object"}, {"array"}):
                    return others[0] | {note: schema[note] for note in NOTES & schema.keys()}, True
        return schema, False

    def _object(self, schema: Json, path: tuple[str, ...], above: tuple[str, ...]) -> Build:
        allow_only(schema, _OBJECT_KEYWORDS)
        properties, required = schema.get("properties", {}), schema.get("required", [])
        if not isinstance(properties, dict) or not isinstance(required, list):
            raise UnreadableSchemaError("`properties` must be an object and `required` an array")
        extra = schema.get("additionalProperties")
        if (isinstance(extra, dict) and extra) or (not properties and extra is not False):
            raise UnreadableSchemaError("its keys are open")
        if not all(isinstance(name, str) and name in properties for name in required):
            raise UnreadableSchemaError("it requires a key that is not in `properties`")
        builds = {name: self.read(child, (*path, name), above) for name, child in properties.items()}
        return lambda answers: {name: build(answers) for name, build in builds.items()}

    def _array(self, schema: Json, path: tuple[str, ...], notes: tuple[str, ...]) -> Build:
        allow_only(schema, _ARRAY_KEYWORDS)
        values = closed_values(self._resolve(schema.get("items", {})), self._resolve)
        least, most = schema.get("minItems", 0), schema.get("maxItems", math.inf)
        if type(least) is not int or (type(most) is not int and most != math.inf):
            raise UnreadableSchemaError("`minItems` and `maxItems` must be whole numbers")
        if not 0 <= least <= min(most, len(values)):
            raise UnreadableSchemaError("distinct values can't meet its `minItems`")
        asked = [
            self._yes_no(
                path,
                (*notes, *([f"{name}: {value.description}"] if value.description else [])),
                prompts.FIELD_INCLUDES.format(spelled(value.value)),
                f"[{name}]",
            )
            for value, name in zip(values, _names(values), strict=True)
        ]

        def build(answers: Sequence[Estimate]) -> list[Any]:
            odds = [answers[index].probabilities[YES] for index in asked]
            count = int(min(max(sum(p > 0.5 for p in odds), least), most))
            likeliest = sorted(range(len(values)), key=lambda index: -odds[index])[:count]
            return [values[index].value for index in sorted(likeliest)]

        return build

    def _one_of(self, values: Sequence[Value], path: tuple[str, ...], notes: tuple[str, ...]) -> Build:
        if len(values) == 1:
            return lambda _: values[0].value
        if len(values) > MAX_OPTIONS:
            raise UnreadableSchemaError(f"it has more than {MAX_OPTIONS} values")
        if len(values) == 2 and all(type(one.value) is bool and not one.description for one in values):
            asked = self._yes_no(path, notes, prompts.FIELD_TRUE, "")
            return lambda answers: answers[asked].best == YES
        scale = len(values) <= MAX_LEVELS and all(type(one.value) is int for one in values)
        ordered = sorted(values, key=lambda one: one.value) if scale else values
        names = _names(ordered)
        options = tuple(
            Option(name, one.description, isinstance(one.value, dict | list))
            for name, one in zip(names, ordered, strict=True)
        )
        instructions = prompts.about_field(_dotted(path), notes, prompts.FIELD_VALUE)
        asked = self._add(
            Field(_dotted(path), Question("score" if scale else "choice", instructions, options), names)
        )
        return lambda answers: ordered[answers[asked].best].value

    def _yes_no(self, path: tuple[str, ...], notes: tuple[str, ...], question: str, suffix: str) -> int:
        instructions = prompts.about_field(_dotted(path), notes, question)
        return self._add(
            Field(_dotted(path) + suffix, Question("noul", instructions, _YES_NO), ("true", "false"))
        )

    def _add(self, field: Field) -> int:
        if len(self.fields) == self._most_questions:
            raise UnreadableSchemaError(
                f"the schema takes more than the limit of {self._most_questions} questions"
            )
        self._spend(len(field.question.instructions or ""))
        self.fields.append(field)
        return len(self.fields) - 1


def _names(values: Sequence[Value]) -> tuple[str, ...]:
    """Strings go bare, unless one would then look like another value, as "1" does beside 1."""
    names = tuple(text_of(one.value) for one in values)
    return names if len(set(names)) == len(names) else tuple(spelled(one.value) for one in values)


def _dotted(path: Sequence[str]) -> str:
    return ".".join(spelled(name) if not name or set(name) & set('.[?"$') else name for name in path) or "$"


def _notes(schema: Json, *keywords: str) -> list[str]:
    return [text.strip() for keyword in keywords if (text := optional_text(schema.get(keyword)))]
