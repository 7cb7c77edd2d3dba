"""llama-server's errors as ours. Its messages can quote a prompt, so they are matched and never repeated."""

from gateway.core.errors import BackendError, BackendUnavailableError, OverloadedError
from gateway.engines.http.client import Reply
from gateway.engines.http.errors import call_failure

CHANGED = "The backend has changed, and will be probed again."


def raise_for_status(reply: Reply) -> None:
    status, message = reply.status, reply.error()
    if status == 200:
        return
    # Slots can share one context, which the server's other clients may have filled.
    if status == 429 or message.startswith("Context size has been exceeded"):
        raise OverloadedError("The backend is full. Try again shortly.")
    if failure := call_failure(status):
        raise failure
    # The gateway sends only what fits the server that it probed.
    if status == 400 and ("context size" in message or "invalid tokens" in message):
        raise BackendUnavailableError(CHANGED)
    raise BackendError(f"The backend answered {status}. Its own log says why.")
