"""Reads a closed JSON Schema as questions, with a way to build the value from their answers."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gateway.core import prompts
from gateway.core.decision import MAX_LEVELS, MAX_OPTIONS, YES, Estimate, Item, Option, Question
from gateway.core.errors import InvalidRequestError, Location, shorten
from gateway.dialects.openai.structured.tools import Tool
from gateway.dialects.openai.structured.unions import (
    Alternative,
    alternatives_of,
    numbered_apart,
    options_for,
)
from gateway.dialects.openai.structured.values import (
    NOTES,
    UnreadableSchemaError,
    Value,
    allow_only,
    closed_values,
    container_kind,
    resolve,
    spelled,
    types_of,
    union_keyword,
)
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import optional_text, text_of

# By the position of the field. Those of an alternative that was not picked have none.
Answers = Mapping[int, Estimate]
Build = Callable[[Answers], Any]

_YES_NO = (Option("yes"), Option("no"))
_OBJECT_KEYWORDS = {"type", "properties", "required", "additionalProperties", "propertyNames"}
_ARRAY_KEYWORDS = {"type", "items", "uniqueItems", "minItems", "maxItems"}
# References, and notes that every field repeats, can multiply a small schema without end.
_MOST_CHARACTERS = 16_000_000
_STEP_CHARACTERS = 2000
_MOST_DEPTH = 32


class Field(NamedTuple):
    path: str
    item: Item
    # How each option is named among the probabilities.
    keys: tuple[str, ...]


class SchemaReader:
    def __init__(self, most_questions: int) -> None:
        self.fields: list[Field] = []
        self._most_questions = most_questions
        self._spent = 0
        self._root: Any = None
        self._at: Location = ()
        # The answer under which the fields now being read are asked.
        self._ask_if: tuple[tuple[int, frozenset[int]], ...] = ()

    def read(self, schema: Json, at: Location) -> Build:
        self._root, self._at = schema, at
        return self._read_field(schema, (), ())

    def read_tools(self, tools: Sequence[Tool | None]) -> Build:
        """Builds the called tool's name and arguments, or None."""
        options = [Option(tool.name, tool.description) if tool else prompts.NO_TOOL for tool in tools]
        named = numbered_apart(options)

        def read(index: int) -> Build:
            if (tool := tools[index]) is None:
                return lambda _: None
            self._root, self._at = tool.parameters, tool.at
            path = (tool.name,) if len(tools) > 1 else ()
            above = (tool.description.strip(),) if tool.description else ()
            build = self._read_field(_without_more_keys(tool.parameters), path, above)
            return lambda answers: (tool.name, build(answers))

        return self._branch((), Question("choice", prompts.WHICH_TOOL, named), read)

    def _read_field(self, schema: Any, path: tuple[str, ...], above: tuple[str, ...]) -> Build:
        """`above` holds the descriptions of the objects that this one lies in."""
        try:
            if len(path) > _MOST_DEPTH:
                raise UnreadableSchemaError("it is recursive, or nested too deep")
            return self._read(self._resolve(schema), path, above)
        except UnreadableSchemaError as problem:
            raise InvalidRequestError(
                (*self._at, *path[:8]),
                f"the field `{shorten(_dotted(path))}` can't be read: {problem}. A schema may hold objects, "
                f"enums, booleans, constants, integers of up to {MAX_LEVELS} values, unions of these, and "
                "arrays of distinct enum values.",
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
        kind = container_kind(schema)
        notes = (*above, *_notes(schema, "title", "description"))
        inner = (*above, *_notes(schema, "description"))
        if kind is None:
            if alternatives := alternatives_of(schema, self._resolve):
                return self._union(alternatives, path, notes, inner)
            values = closed_values(schema, self._resolve)
            return self._one_of([*values, *([Value(None)] if nullable else [])], path, notes)
        present = self._yes_no(path, notes, prompts.FIELD_PRESENT, "?") if nullable else None
        build = self._object(schema, path, inner) if kind == "object" else self._array(schema, path, notes)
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
                typed = len(others) == 1 and types_of(others[0]) in ({"object"}, {"array"})
                if typed and not union_keyword(others[0]):
                    return others[0] | {note: schema[note] for note in NOTES & schema.keys()}, True
        return schema, False

    def _object(self, schema: Json, path: tuple[str, ...], above: tuple[str, ...]) -> Build:
        allow_only(schema, _OBJECT_KEYWORDS)
        properties, required = schema.get("properties", {}), schema.get("required", [])
        if not isinstance(properties, dict) or not isinstance(required, list):
            raise UnreadableSchemaError("`properties` must be an object and `required` an array")
        extra = schema.get("additionalProperties")
        if "propertyNames" in schema:
            properties = self._mapping(schema["propertyNames"], properties, extra)
        elif (isinstance(extra, dict) and extra) or (not properties and extra is not False):
            raise UnreadableSchemaError("its keys are open")
        if not all(isinstance(name, str) and name in properties for name in required):
            raise UnreadableSchemaError("it requires a key that is not in `properties`")
        builds = {name: self._read_field(child, (*path, name), above) for name, child in properties.items()}
        return lambda answers: {name: build(answers) for name, build in builds.items()}

    def _mapping(self, names: Any, properties: Json, each: Any) -> Json:
        """The properties of an object that lists its keys apart from the schema of their values."""
        try:
            keys = closed_values(self._resolve(names), self._resolve)
        except UnreadableSchemaError:
            raise UnreadableSchemaError("its keys are open") from None
        listed = {key.value: key.description for key in keys if isinstance(key.value, str)}
        if len(listed) < len(keys) or not properties.keys() <= listed.keys():
            raise UnreadableSchemaError("its `propertyNames` must be strings, and include its `properties`")
        if each is False:
            return properties
        return {
            name: properties.get(name, {"allOf": [each], "description": meaning} if meaning else each)
            for name, meaning in listed.items()
        }

    def _union(
        self,
        alternatives: Sequence[Alternative],
        path: tuple[str, ...],
        notes: tuple[str, ...],
        above: tuple[str, ...],
    ) -> Build:
        containers = [one for one in alternatives if container_kind(one.schema)]
        plain = [one.schema for one in alternatives if not container_kind(one.schema)]
        values = closed_values({"anyOf": plain}, self._resolve) if plain else []
        options = numbered_apart([*options_for(containers, self._resolve), *_options(values)])
        if len(options) > MAX_OPTIONS:
            raise UnreadableSchemaError(f"it has more than {MAX_OPTIONS} alternatives")

        def read(index: int) -> Build:
            if index >= len(containers):
                return lambda _: values[index - len(containers)].value
            schema = _without_more_keys(containers[index].schema)
            return self._read_field(schema, (*path, options[index].name), above)

        instructions = prompts.about_field(_dotted(path), notes, prompts.FIELD_KIND)
        return self._branch(path, Question("choice", instructions, options), read)

    def _branch(self, path: tuple[str, ...], question: Question, read: Callable[[int], Build]) -> Build:
        """A Choice, and then only the fields of the option that it picks."""
        if len(question.options) == 1:
            return read(0)
        outer = self._ask_if
        asked = self._add(_dotted(path), question, tuple(option.name for option in question.options))
        builds = []
        for index in range(len(question.options)):
            self._ask_if = ((asked, frozenset([index])),)
            builds.append(read(index))
        self._ask_if = outer
        return lambda answers: builds[answers[asked].best](answers)

    def _array(self, schema: Json, path: tuple[str, ...], notes: tuple[str, ...]) -> Build:
        allow_only(schema, _ARRAY_KEYWORDS)
        items = self._resolve(schema.get("items", {}))
        if container_kind(items) or alternatives_of(items, self._resolve):
            raise UnreadableSchemaError("it is a list of objects or of lists")
        values = closed_values(items, self._resolve)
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

        def build(answers: Answers) -> list[Any]:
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
        options = _options(ordered)
        instructions = prompts.about_field(_dotted(path), notes, prompts.FIELD_VALUE)
        question = Question("score" if scale else "choice", instructions, options)
        asked = self._add(_dotted(path), question, tuple(option.name for option in options))
        return lambda answers: ordered[answers[asked].best].value

    def _yes_no(self, path: tuple[str, ...], notes: tuple[str, ...], question: str, suffix: str) -> int:
        instructions = prompts.about_field(_dotted(path), notes, question)
        return self._add(_dotted(path) + suffix, Question("noul", instructions, _YES_NO), ("true", "false"))

    def _add(self, path: str, question: Question, keys: tuple[str, ...]) -> int:
        if len(self.fields) == self._most_questions:
            raise UnreadableSchemaError(
                f"the schema takes more than the limit of {self._most_questions} questions"
            )
        self._spend(len(question.instructions or ""))
        item = Item(path, question, tuple(earlier for earlier, _ in self._ask_if), self._ask_if)
        self.fields.append(Field(path, item, keys))
        return len(self.fields) - 1


def _without_more_keys(schema: Json) -> Json:
    """A tool or an alternative that lists no fields means something just by being picked."""
    return {"additionalProperties": False} | schema if schema.get("properties") == {} else schema


def _options(values: Sequence[Value]) -> tuple[Option, ...]:
    return tuple(
        Option(name, one.description, isinstance(one.value, dict | list))
        for name, one in zip(_names(values), values, strict=True)
    )


def _names(values: Sequence[Value]) -> tuple[str, ...]:
    """Strings go bare, unless one would then look like another value, as "1" does beside 1."""
    names = tuple(text_of(one.value) for one in values)
    return names if len(set(names)) == len(names) else tuple(spelled(one.value) for one in values)


def _dotted(path: Sequence[str]) -> str:
    return ".".join(spelled(name) if not name or set(name) & set('.[?"$') else name for name in path) or "$"


def _notes(schema: Json, *keywords: str) -> list[str]:
    return [text.strip() for keyword in keywords if (text := optional_text(schema.get(keyword)))]
