"""Every way a decision can fail. Dialects and the server turn these into statuses and bodies.

GatewayError
    InvalidRequestError      the caller can fix it: says which field, and how
        UnsupportedError     this backend lacks the feature
    PromptTooLongError
        RefusedAsTooLongError    by a System One server, which gives no counts
        WindowTooLongError       even in windows
    UnknownModelError
    HttpError                the HTTP layer's own refusals: keys, sizes, encodings
    OverloadedError
    DeadlineExceededError
    BackendUnavailableError  down or loading; worth a retry
    BackendError             it answered, but not with what was asked
    ConfigurationError       the operator can fix it; stops a start-up
"""

Location = tuple[str | int, ...]

_ASK_FOR_WINDOWS = 'send "overflow": "windows" to have the state read in parts'


class GatewayError(Exception):
    status = 500
    kind = "server_error"
    retry_after: float | None = None
    # What another server said or did, for whoever runs a command. It may quote a request, so no caller sees it.
    detail: str | None = None
    # The seconds for which another server asked to be left alone.
    asked_wait = 0.0

    @property
    def message(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[object, ...]:
        """Ray and Spark pickle a worker's error. Python's own way would call the constructor with the message."""
        return _blank, (type(self), self.args), self.__dict__


def _blank(kind: type[GatewayError], args: tuple[object, ...]) -> GatewayError:
    return kind.__new__(kind, *args)


class InvalidRequestError(GatewayError):
    status = 422
    kind = "validation_error"

    def __init__(self, location: Location, reason: str, code: str = "value_error") -> None:
        self.location = tuple(shorten(part) if isinstance(part, str) else part for part in location)
        self.reason = reason
        self.code = code
        super().__init__(f"{'.'.join(map(str, self.location)) or 'body'}: {reason}")


class UnsupportedError(InvalidRequestError):
    def __init__(self, location: Location, feature: str, backend: str, fix: str = "Leave it out.") -> None:
        super().__init__(location, f"the {backend} backend does not support {feature}. {fix}", "unsupported")


class PromptTooLongError(GatewayError):
    status = 400
    kind = "max_tokens_exceeded"
    # The tokens that the model takes, where that is known.
    limit: int | None = None

    def __init__(self, count: int | None, limit: int, *, at_least: bool = False) -> None:
        self.limit = limit
        needed = "more" if count is None else f"{'at least ' if at_least else ''}{count}"
        # Clients search the message for the error's name and then shrink the state.
        super().__init__(
            f"max_tokens_exceeded: the model takes {limit} tokens, and the state with one question needs "
            f"{needed}. Shorten the state or the question, or {_ASK_FOR_WINDOWS}."
        )


class TooManyCharactersError(PromptTooLongError):
    def __init__(self, count: int, limit: int) -> None:
        GatewayError.__init__(
            self,
            f"max_tokens_exceeded: a head takes {limit} characters, and the state has {count}. Shorten it.",
        )


class RefusedAsTooLongError(PromptTooLongError):
    def __init__(self, reason: str) -> None:
        reason = reason.removeprefix("max_tokens_exceeded: ")
        fix = "" if _ASK_FOR_WINDOWS in reason else f" Shorten it, or {_ASK_FOR_WINDOWS}."
        GatewayError.__init__(
            self, f"max_tokens_exceeded: the backend refused the request as too long: {reason}{fix}"
        )


class WindowTooLongError(PromptTooLongError):
    def __init__(self, window_tokens: int | None) -> None:
        reason = (
            f"a window of {window_tokens} tokens with one question is too long for the model. Lower window_tokens"
            if window_tokens
            else "the model has no room for a window beside the question. Shorten it or the instructions"
        )
        GatewayError.__init__(self, f"max_tokens_exceeded: {reason}.")


class UnknownModelError(GatewayError):
    status = 400
    kind = "api_usage_error"


class HttpError(GatewayError):
    def __init__(self, status: int, kind: str, message: str) -> None:
        self.status = status
        self.kind = kind
        super().__init__(message)


class OverloadedError(GatewayError):
    status = 429
    kind = "rate_limit_error"

    def __init__(self, message: str, retry_after: float = 1.0) -> None:
        self.retry_after = retry_after
        super().__init__(message)


class DeadlineExceededError(GatewayError):
    status = 504
    kind = "timeout_error"


class BackendUnavailableError(GatewayError):
    status = 503
    kind = "backend_unavailable"
    retry_after = 2.0
    # Nothing answered at all, which can also mean a wrong address.
    is_silent = False


class BackendError(GatewayError):
    status = 502
    kind = "backend_error"


class ConfigurationError(GatewayError):
    status = 503
    kind = "backend_misconfigured"
    retry_after = 5.0


def shorten(name: str, limit: int = 120) -> str:
    """Keeps a caller's id or key from making an error as large as the request."""
    return name if len(name) <= limit else name[:limit] + "…"


def cause_of(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {shorten(first_line, 300)}"
