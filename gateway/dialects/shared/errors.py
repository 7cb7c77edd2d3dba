"""The one error body that every client reads: `detail` for System One's, `error` for OpenAI's."""

from pydantic import Field

from gateway.core.errors import GatewayError, InvalidRequestError
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import InvalidFieldsError, Wire


class FieldProblem(Wire):
    loc: list[str | int] = Field(description="The path to the field, starting with `body`.")
    msg: str
    type: str


class ErrorDetail(Wire):
    error_type: str
    message: str


class ErrorInfo(Wire):
    message: str
    type: str
    param: str | None = Field(description="The field at fault, as a dotted path.")
    code: str | None


class _Failure(Wire):
    error: ErrorInfo
    message: str | None = Field(None, description="On the rerank routes, for Cohere's clients.")


class ErrorResponse(_Failure):
    detail: ErrorDetail


class ValidationErrorResponse(_Failure):
    detail: list[FieldProblem]


# OpenAI's names for our kinds, where they differ.
_OPENAI_TYPES = {400: "invalid_request_error", 413: "invalid_request_error", 415: "invalid_request_error"}


def render_error(error: GatewayError, *, openai: bool = False, compat: bool = False) -> tuple[int, Json]:
    """OpenAI's routes answer a bad request with 400, System One's with 422."""
    status, kind = error.status, error.kind
    detail: Json | list[Json] = {"error_type": kind, "message": error.message}
    param, code = None, kind
    if isinstance(error, InvalidRequestError):
        problems = error.problems if isinstance(error, InvalidFieldsError) else [error]
        detail = [{"loc": ["body", *one.location], "msg": one.reason, "type": one.code} for one in problems]
        param, code = ".".join(map(str, error.location)) or None, error.code
        if openai or (compat and error.code == "json_invalid"):
            status, kind = 400, "invalid_request_error"
    elif openai:
        kind = _OPENAI_TYPES.get(status, kind)
    if compat and status >= 500:
        kind = "server_error"
    return status, {
        "detail": detail,
        "error": {"message": error.message, "type": kind, "param": param, "code": code},
    }
