"""The OpenAPI document, built from the wire models."""

from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from gateway import __version__
from gateway.dialects.openai.decisions import DecisionsRequest, DecisionsResponse
from gateway.dialects.shared.chat import ChatRequest, ChatResponse
from gateway.dialects.shared.errors import ErrorResponse, ValidationErrorResponse
from gateway.dialects.shared.requests import Json
from gateway.dialects.systemone import models as systemone
from gateway.server.openapi import examples
from gateway.server.openapi.names import reference_to, with_names
from gateway.server.routes.status import Health, ModelList, Readiness


class Operation(NamedTuple):
    path: str
    name: str
    summary: str
    request: type[BaseModel] | None
    response: type[BaseModel] | None
    example: Json | None = None
    tag: str = "decide"


OPERATIONS = [
    Operation("/v1/systemone", "decide", "Answer questions about a state",
              systemone.SystemOneRequest, systemone.SystemOneResponse, examples.SYSTEM_ONE),
    Operation("/v1/systemone/choice", "decide_choice", "Answer one Choice",
              systemone.ChoiceRequest, systemone.ChoiceResponse, examples.alone("team")),
    Operation("/v1/systemone/noul", "decide_noul", "Answer one yes-or-no question",
              systemone.NoulRequest, systemone.NoulResponse, examples.alone("refund")),
    Operation("/v1/systemone/score", "decide_score", "Answer one Score",
              systemone.ScoreRequest, systemone.ScoreResponse, examples.alone("mood")),
    Operation("/v1/decisions", "create_decision", "Answer questions in OpenAI's Decisions format",
              DecisionsRequest, DecisionsResponse, examples.DECISIONS, "openai"),
    Operation("/v1/chat/completions", "create_chat_completion",
              "Fill a closed JSON schema, or answer the chat form of vLLM's example gateway",
              ChatRequest, ChatResponse, examples.STRUCTURED, "openai"),
    Operation("/v1/raw/chat/completions", "relay_chat_completion", "Pass plain chat to the backend",
              None, None, examples.RAW_CHAT, "openai"),
    Operation("/v1/models", "list_models", "Name the model that answers", None, ModelList, tag="service"),
    Operation("/health", "health", "Say that the process lives", None, Health, tag="service"),
    Operation("/ready", "ready", "Say that the backend is probed and answers", None, Readiness, tag="service"),
    Operation("/metrics", "metrics", "Give Prometheus metrics", None, None, tag="service"),
]  # fmt: skip

BODIES: list[type[BaseModel]] = [
    *dict.fromkeys(model for one in OPERATIONS for model in (one.request, one.response) if model),
    ErrorResponse,
    ValidationErrorResponse,
]

_ERRORS = {
    400: "The prompt is longer than the model's context (`max_tokens_exceeded`), or the model is not served.",
    401: "The API key is missing or wrong.",
    408: "The body did not arrive in time.",
    413: "The body, or a file in it, is too large.",
    415: "The content encoding is not gzip or zstd.",
    429: "The gateway is full, or the key is over its rate. Wait for `Retry-After`.",
    502: "The backend's reply was not valid.",
    503: "The backend is down or loading. Wait for `Retry-After`.",
    504: "The deadline passed.",
}


class PlainSchema(GenerateJsonSchema):
    """Field titles and null defaults make generated clients clumsy, and say nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().default_schema(schema)
        return {key: value for key, value in result.items() if (key, value) != ("default", None)}


@cache
def openapi_document() -> Json:
    _, schemas = models_json_schema(
        [(model, "validation") for model in BODIES],
        ref_template="#/components/schemas/{model}",
        schema_generator=PlainSchema,
    )
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "systemone-gateway",
            "version": __version__,
            "description": "Typed questions about a state, answered with probabilities. Bodies may be "
            "compressed with gzip or zstd. Every reply has `x-request-id` and `x-typesafe-request-id`.",
        },
        "servers": [{"url": "http://127.0.0.1:8011"}],
        "paths": {one.path: {"post" if one.example else "get": _describe(one)} for one in OPERATIONS},
        "components": {
            "schemas": with_names(schemas["$defs"]),
            "securitySchemes": {
                "bearer": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "Needed once the server has a key.",
                }
            },
        },
    }


def _describe(operation: Operation) -> Json:
    described: Json = {"operationId": operation.name, "summary": operation.summary, "tags": [operation.tag]}
    if operation.path.startswith("/v1/"):
        described["security"] = [{"bearer": []}, {}]
    if operation.example:
        body = {"schema": _reference(operation.request), "example": operation.example}
        described["requestBody"] = {"required": True, "content": {"application/json": body}}
    content: Json = {"application/json": {"schema": _reference(operation.response)}}
    if operation.path.endswith("/chat/completions"):
        # No schema: tools disagree on whether it would describe the stream or each event.
        content["text/event-stream"] = {}
    elif operation.path == "/metrics":
        content = {"text/plain": {"schema": {"type": "string"}}}
    described["responses"] = {"200": {"description": "Done.", "content": content}, **_failures(operation)}
    return described


def _failures(operation: Operation) -> Json:
    statuses = (
        _ERRORS if operation.example else {"/v1/models": [401, 503], "/ready": [503]}.get(operation.path, [])
    )
    failures = {str(status): _failure(_ERRORS[status], _reference(ErrorResponse)) for status in statuses}
    invalid = _reference(ValidationErrorResponse)
    if operation.tag == "decide":
        failures["422"] = _failure("A field is wrong. The message names it, and the fix.", invalid)
    elif operation.tag == "openai":
        either = {"anyOf": [_reference(ErrorResponse), invalid]} if operation.request else _reference(None)
        failures["400"] = _failure("A field is wrong, or the prompt is too long.", either)
    for status in failures.keys() & {"429", "503"}:
        failures[status]["headers"] = {
            "Retry-After": {"description": "Seconds.", "schema": {"type": "integer"}}
        }
    return dict(sorted(failures.items()))


def _failure(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _reference(model: type[BaseModel] | None) -> Json:
    return reference_to(model.__name__ if model else "JsonObject")
