"""Structured outputs and tool calls: a chat completion whose JSON is read field by field, and so is always valid."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gateway.core.decision import Estimate, Outcome
from gateway.core.errors import InvalidRequestError, Location
from gateway.dialects.openai.structured.schema import Build, SchemaReader
from gateway.dialects.openai.structured.tools import callable_tools, offers_tools
from gateway.dialects.openai.structured.values import spelled
from gateway.dialects.shared.body_json import parse_json
from gateway.dialects.shared.chat import GUIDED_FIELDS, ChatRequest, completion, parsed_chat, read_chat
from gateway.dialects.shared.conversation import Conversation, state_of
from gateway.dialects.shared.diagnostics import diagnostics_of, flags_of
from gateway.dialects.shared.extensions import build_decision
from gateway.dialects.shared.requests import Json, ParsedRequest, RawRequest
from gateway.dialects.shared.unknown_fields import IgnoredFields
from gateway.dialects.shared.wire import optional_text, text_of

_VLLM_CONSTRAINTS = ("json", "choice", "regex", "grammar", "structural_tag", "json_object")


class _Wanted(NamedTuple):
    build: Build
    # Makes a completion of the value that was built.
    complete: Callable[[Outcome, Any], Json]
    description: str | None = None


def is_constrained(document: Json) -> bool:
    return bool(_constraints(document))


def parse(raw: RawRequest) -> ParsedRequest:
    request, ignored = read_chat(raw.document)
    reader = SchemaReader(raw.settings.max_questions)
    wanted = _read_constraint(request, raw, reader, ignored)

    conversation = Conversation(raw.settings, ignored)
    turns = [
        conversation.turn(message, ("messages", index)) for index, message in enumerate(request.messages)
    ]
    opening = 0
    while opening < len(turns) - 1 and turns[opening].get("role") in ("system", "developer"):
        opening += 1
    notes = [*(turn.get("content") for turn in turns[:opening]), wanted.description]
    context = optional_text("\n\n".join(note for note in notes if note))
    fields = reader.fields
    media = [*request.media(raw.document, raw.settings, ignored), *conversation.media]
    items = tuple(field.item for field in fields)
    decision = build_decision(request, raw, state_of(turns[opening:]), items, context, media)

    def render(outcome: Outcome) -> Json:
        answers = {index: one for index, one in enumerate(outcome.answers) if isinstance(one, Estimate)}
        reply = wanted.complete(outcome, wanted.build(answers))
        pairs = [(fields[index], answer) for index, answer in answers.items()]
        reply["x_probabilities"] = {
            field.path: dict(zip(field.keys, answer.probabilities, strict=True)) for field, answer in pairs
        }
        for field, answer in pairs:
            for name, value in flags_of(answer).items():
                reply.setdefault(name, {})[field.path] = value
        if request.diagnostics:
            reply["x_diagnostics"] = diagnostics_of(outcome, [field.path for field in fields])
        return ignored.named_in(reply)

    return parsed_chat(request, decision, render)


def _read_constraint(
    request: ChatRequest, raw: RawRequest, reader: SchemaReader, ignored: IgnoredFields
) -> _Wanted:
    (at, constraint), *others = _constraints(raw.document)
    if others:
        raise InvalidRequestError(others[0][0], "a request takes one constraint. Remove the others.")
    if at == ("tools",):
        return _Wanted(reader.read_tools(callable_tools(request, ignored)), _with_call)
    if request.structured_outputs:
        ignored.check(request.structured_outputs, set(_VLLM_CONSTRAINTS), ("structured_outputs",))
    if str(at[-1]).endswith("choice"):
        return _Wanted(reader.read({"enum": constraint}, at), _with_text)
    build = reader.read(_schema(constraint, at, raw), at)
    if at[0] != "response_format":
        return _Wanted(build, _with_json)
    wrapper = raw.document["response_format"]["json_schema"]
    ignored.check(raw.document["response_format"], {"type", "json_schema"}, at[:1])
    ignored.check(wrapper, {"name", "description", "schema", "strict"}, at[:2])
    return _Wanted(build, _with_json, optional_text(wrapper.get("description")))


def _with_text(outcome: Outcome, value: Any) -> Json:
    return completion(outcome, text_of(value))


def _with_json(outcome: Outcome, value: Any) -> Json:
    return completion(outcome, _json_text(value))


def _with_call(outcome: Outcome, call: tuple[str, Any] | None) -> Json:
    if call is None:
        return completion(outcome, "")
    name, arguments = call
    return completion(outcome, _json_text(arguments), name)


def _json_text(value: Any) -> str:
    return text_of(value) if isinstance(value, dict) else spelled(value)


def _constraints(document: Json) -> list[tuple[Location, Any]]:
    found: list[tuple[Location, Any]] = []
    wanted = document.get("response_format")
    if isinstance(wanted, dict) and wanted.get("type") == "json_schema":
        wrapper = wanted.get("json_schema")
        schema = wrapper.get("schema") if isinstance(wrapper, dict) else None
        found.append((("response_format", "json_schema", "schema"), schema))
    if isinstance(vllm := document.get("structured_outputs"), dict):
        found += [(("structured_outputs", key), vllm[key]) for key in _VLLM_CONSTRAINTS if vllm.get(key)]
    if offers_tools(document):
        found.append((("tools",), document["tools"]))
    return found + [((key,), document[key]) for key in GUIDED_FIELDS if document.get(key)]


def _schema(constraint: Any, at: Location, raw: RawRequest) -> Json:
    if at[-1] not in ("schema", "json", "guided_json"):
        raise InvalidRequestError(
            at, "only a closed JSON schema or a list of choices can be read.", "unsupported"
        )
    schema = parse_json(constraint.encode(), raw.settings, at) if isinstance(constraint, str) else constraint
    if not isinstance(schema, dict):
        raise InvalidRequestError(at, "send a JSON schema, as an object.")
    return schema
