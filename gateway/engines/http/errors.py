"""The statuses that mean the same from any backend, or from a proxy before it."""

from gateway.engines.errors import CallFailedError


def call_failure(status: int) -> CallFailedError | None:
    if status in (502, 503, 504):
        return CallFailedError(f"The backend answered {status}.")
    if status in (401, 403):
        return CallFailedError(f"The backend answered {status}, as it does to a wrong key.")
    if status == 404:
        return CallFailedError("The backend answered 404, as it does for a model that it does not serve.")
    return None
