"""What the records' routes say about themselves in the OpenAPI document."""

from gateway.dialects.shared.requests import Json
from gateway.http.openapi.operations import Body, gets, posts

SESSION = "ses_5f0c2a9e41b7d3861c0e7a42"
RECORD_ID: Json = {
    "name": "decision_id",
    "in": "path",
    "required": True,
    "description": "A reply's `x_decision_id`.",
    "schema": {"type": "string"},
    "example": "dec_019b565c8a3b7e1f04c29d6b5a8c3e70",
}
HOURS: Json = {
    "name": "hours",
    "in": "query",
    "description": "The period that the counts cover.",
    "schema": {"type": "integer", "minimum": 1, "maximum": 8760, "default": 168},
}


def operation(
    response: Body,
    request: Body = None,
    example: Json | None = None,
    *,
    parameter: Json | None = None,
    conflict: str | None = None,
    missing: str = "This key has no such record, or the gateway keeps none (`records_off`).",
) -> Json:
    """Arguments for a route's decorator."""
    route = posts(request, response, example or {}) if request else gets(response, 401, 403, 429, 503)
    # No model is asked.
    responses = {status: one for status, one in route["responses"].items() if status not in (400, 502)}
    responses[503] = responses[503] | {
        "description": "The records' database is down. Wait for `Retry-After`."
    }
    failures = {404: missing}
    if conflict:
        failures[409] = conflict
    if parameter is HOURS:
        failures[400] = "`hours` is out of range."
    responses |= {status: responses[401] | {"description": text} for status, text in failures.items()}
    extra = route["openapi_extra"] | ({"parameters": [parameter]} if parameter else {})
    return route | {"tags": ["records"], "responses": dict(sorted(responses.items())), "openapi_extra": extra}
