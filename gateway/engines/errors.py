"""What an engine raises when it can't tell an outage from trouble with one prompt."""

from gateway.core.errors import BackendUnavailableError


class CallFailedError(BackendUnavailableError):
    """A call failed as all would in an outage. But a proxy or a firewall can fail a single prompt that way.

    The supervisor finds out which it was. The message says what happened, and draws no conclusion.
    """
