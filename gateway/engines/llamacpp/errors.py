"""llama-server's errors as ours. Its messages can quote a prompt, so they are matched and never repeated."""

from gateway.core.errors import BackendError, BackendUnavailableError, OverloadedError
from gateway.engines.http.client import Reply
from gateway.engines.http.errors import call_failure

CHANGED = "The backend has changed, and will be probed again."
_FULL = "The backend is full. Try again shortly."


class SharedContextFullError(OverloadedError):
    """The server's other clients may have filled it."""


def raise_for_status(reply: Reply) -> None:
    status, message = reply.status, reply.error()
    if status == 200:
        return
    if message.startswith("Context size has been exceeded"):
        raise SharedContextFullError(_FULL)
    if status == 429:
        raise OverloadedError(_FULL)
    if failure := call_failure(status):
        raise failure
    # The gateway sends only what fits the server that it probed.
    if status == 400 and ("context size" in message or "invalid tokens" in message):
        raise BackendUnavailableError(CHANGED)
    raise BackendError(f"The backend answered {status}. Its own log says why.")
