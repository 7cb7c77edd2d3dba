"""When to ask a server again who it is."""

import time

from gateway.client.retrying import RetryingClient

_SECONDS_BETWEEN_CHECKS = 1.0


class IdentityChecks:
    """A server that is changed and then put back looks the same at a run's end, so checks follow the replies.

    A restart shows as a failed call. A reload shows as nothing, which is why time counts too.
    """

    def __init__(self, client: RetryingClient) -> None:
        self._client = client
        self._failed_calls = client.failed_calls
        self._checked = time.monotonic()

    def due(self) -> bool:
        """Ask after each reply. It is true for one asker, who must then check."""
        now, failed_calls = time.monotonic(), self._client.failed_calls
        if failed_calls == self._failed_calls and now < self._checked + _SECONDS_BETWEEN_CHECKS:
            return False
        self._failed_calls, self._checked = failed_calls, now
        return True
