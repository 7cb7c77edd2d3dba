"""What a route says about itself in the OpenAPI document. Handlers read their own bodies, so FastAPI can't tell."""

from typing import Any

from fastapi import Response
from pydantic import BaseModel

from gateway.dialects.shared.errors import ErrorResponse, ValidationErrorResponse
from gateway.dialects.shared.requests import Json
from gateway.http.openapi.names import reference_to

_DECIDE_TAG = "decide"
OPENAI_TAG = "openai"
RERANK_TAG = "rerank"
Body = type[BaseModel] | None

# Every body that a route has named, in that order.
BODIES: dict[type[BaseModel], None] = {}

_ERRORS = {
    400: "The prompt is longer than the model's context (`max_tokens_exceeded`), or the model is not served.",
    401: "The API key is missing or wrong.",
    403: "The gateway has no key and the host or origin is not its own, or this takes a reviewer's key.",
    408: "The body did not arrive in time.",
    413: "The body, or a file in it, is too large.",
    415: "The content encoding is not gzip or zstd.",
    429: "The gateway is full, or the key is over its rate. Wait for `Retry-After`.",
    502: "The backend's reply was not valid.",
    503: "The backend is down or loading. Wait for `Retry-After`.",
    504: "The deadline passed.",
}


_KEYED: Json = {"security": [{"bearer": []}, {}]}


def posts(
    request: Body, response: Body, example: Json, *, tag: str = _DECIDE_TAG, streams: bool = False
) -> Json:
    """Arguments for a route's decorator."""
    body = {
        "required": True,
        "content": {"application/json": {"schema": _reference(request), "example": example}},
    }
    content: Json = {"application/json": {"schema": _reference(response)}}
    if streams:
        # No schema: tools disagree on whether it would describe the stream or each event.
        content["text/event-stream"] = {}
    failures = _failures(*_ERRORS)
    invalid = _reference(ValidationErrorResponse)
    if tag != _DECIDE_TAG:
        either = {"anyOf": [_reference(ErrorResponse), invalid]} if request else _reference(None)
        failures[400] = _failure("A field is wrong, or the prompt is too long.", either)
    else:
        failures[422] = _failure("A field is wrong. The message names it, and the fix.", invalid)
    return _route(tag, content, failures, _KEYED | {"requestBody": body})


def gets(response: Body, *statuses: int) -> Json:
    """Arguments for a route's decorator. With no `response`, it gives plain text."""
    content = (
        {"application/json": {"schema": _reference(response)}}
        if response
        else {"text/plain": {"schema": {"type": "string"}}}
    )
    return _route("service", content, _failures(*statuses), _KEYED if 401 in statuses else {})


def _route(tag: str, content: Json, failures: dict[int, Json], extra: Json) -> dict[str, Any]:
    return {
        "tags": [tag],
        "response_class": Response,
        "responses": {200: {"description": "Done.", "content": content}, **dict(sorted(failures.items()))},
        "openapi_extra": extra,
        # Generated clients name their methods by this.
        "generate_unique_id_function": lambda route: route.name,
    }


def _failures(*statuses: int) -> dict[int, Json]:
    failures = {status: _failure(_ERRORS[status], _reference(ErrorResponse)) for status in statuses}
    for status in failures.keys() & {429, 503}:
        failures[status]["headers"] = {
            "Retry-After": {"description": "Seconds.", "schema": {"type": "integer"}}
        }
    return failures


def _failure(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _reference(model: Body) -> Json:
    if model is None:
        return reference_to("JsonObject")
    BODIES[model] = None
    return reference_to(model.__name__)
