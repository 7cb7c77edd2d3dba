"""Structured outputs: a chat completion whose JSON is read field by field, and so is valid by construction."""

from typing import Any

from gateway.core.decision import Estimate, Item, Outcome
from gateway.core.errors import InvalidRequestError, Location
from gateway.dialects.openai.structured.schema import SchemaReader
from gateway.dialects.openai.structured.values import spelled
from gateway.dialects.shared.body_json import parse_json
from gateway.dialects.shared.chat import GUIDED_FIELDS, ChatRequest, as_chunks, completion, refuse_tools
from gateway.dialects.shared.conversation import Conversation, state_of
from gateway.dialects.shared.diagnostics import diagnostics_of, flags_of
from gateway.dialects.shared.extensions import build_decision, refuse_unimplemented
from gateway.dialects.shared.requests import Json, ParsedRequest, RawRequest
from gateway.dialects.shared.wire import optional_text, text_of, validate

_VLLM_CONSTRAINTS = ("json", "choice", "regex", "grammar", "structural_tag", "json_object")


def is_constrained(document: Json) -> bool:
    return bool(_constraints(document))


def parse(raw: RawRequest) -> ParsedRequest:
    refuse_tools(raw.document)
    refuse_unimplemented(raw.document)
    request = validate(ChatRequest, raw.document)
    (at, constraint), *others = _constraints(raw.document)
    if others:
        raise InvalidRequestError(others[0][0], "a request takes one constraint. Remove the others.")
    is_choice = str(at[-1]).endswith("choice")
    schema = {"enum": constraint} if is_choice else _schema(constraint, at, raw)
    reader = SchemaReader(schema, at, raw.settings.max_questions)
    build = reader.read(schema)

    conversation = Conversation(raw.settings)
    turns = [
        conversation.turn(message, ("messages", index)) for index, message in enumerate(request.messages)
    ]
    opening = 0
    while opening < len(turns) - 1 and turns[opening].get("role") in ("system", "developer"):
        opening += 1
    notes = [turn.get("content") for turn in turns[:opening]]
    if at[0] == "response_format":
        notes.append(optional_text(raw.document["response_format"]["json_schema"].get("description")))
    context = optional_text("\n\n".join(note for note in notes if note))
    items = tuple(Item(field.path, field.question) for field in reader.fields)
    decision = build_decision(
        request, raw, state_of(turns[opening:]), items, context, tuple(conversation.media)
    )

    def render(outcome: Outcome) -> Json:
        answers = [answer for answer in outcome.answers if isinstance(answer, Estimate)]
        value = build(answers)
        reply = completion(
            outcome, text_of(value) if is_choice or isinstance(value, dict) else spelled(value)
        )
        pairs = list(zip(reader.fields, answers, strict=True))
        reply["x_probabilities"] = {
            field.path: dict(zip(field.keys, answer.probabilities, strict=True)) for field, answer in pairs
        }
        for field, answer in pairs:
            for name, value in flags_of(answer).items():
                reply.setdefault(name, {})[field.path] = value
        if request.diagnostics:
            reply["x_diagnostics"] = diagnostics_of(outcome, [field.path for field in reader.fields])
        return reply

    return ParsedRequest(decision, render, as_events=as_chunks if request.stream else None)


def _constraints(document: Json) -> list[tuple[Location, Any]]:
    found: list[tuple[Location, Any]] = []
    wanted = document.get("response_format")
    if isinstance(wanted, dict) and wanted.get("type") == "json_schema":
        wrapper = wanted.get("json_schema")
        schema = wrapper.get("schema") if isinstance(wrapper, dict) else None
        found.append((("response_format", "json_schema", "schema"), schema))
    if isinstance(vllm := document.get("structured_outputs"), dict):
        found += [(("structured_outputs", key), vllm[key]) for key in _VLLM_CONSTRAINTS if vllm.get(key)]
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
