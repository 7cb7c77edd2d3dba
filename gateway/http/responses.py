"""Replies in JSON, errors among them."""

import math
from typing import Any

from starlette.responses import Response

from gateway.core.errors import GatewayError
from gateway.dialects.shared.errors import render_error
from gateway.open_files import OutOfFilesError
from gateway.strict_json import encode

_STATUS_HEADERS = {401: {"www-authenticate": "Bearer"}, 408: {"connection": "close"}}


def json_response(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(encode(document), status, headers, "application/json")


def error_response(error: GatewayError, *, openai: bool, compat: bool, rerank: bool) -> Response:
    # vLLM's rerank errors are OpenAI's. Cohere's have a `message`.
    status, body = render_error(error, openai=openai or rerank, compat=compat)
    if rerank:
        body["message"] = error.message
    headers = {} if error.retry_after is None else {"retry-after": str(math.ceil(error.retry_after))}
    if isinstance(error, OutOfFilesError):
        # Callers who wait to try again would otherwise keep every file.
        headers["connection"] = "close"
    return json_response(body, status, headers | _STATUS_HEADERS.get(status, {}))
