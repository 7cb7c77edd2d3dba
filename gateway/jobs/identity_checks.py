"""Stops a run whose rows would be answered by more than one model, prompt or profile."""

import time
from typing import Any

from gateway.jobs.retrying import AccessDeniedError, RetryingClient, RunStoppedError

Identity = dict[str, Any]

_SECONDS_BETWEEN_CHECKS = 1.0


class IdentityChecks:
    """A server that is changed and then put back looks the same at a run's end, so checks follow the replies.

    A restart shows as a failed call. A reload shows as nothing, which is why time counts too.
    """

    def __init__(self, client: RetryingClient) -> None:
        self._client = client
        self._failed_calls = client.failed_calls
        self._checked = time.monotonic()
        # These two are by the name that is asked for, which may be an alias. None where the server gives none.
        self.identities: dict[str, Identity | None] = {}
        self.models: dict[str, str] = {}
        self._change: str | None = None

    async def identify(self, asked: str) -> Identity | None:
        try:
            self.identities[asked] = await self._client.identity(asked)
        except AccessDeniedError:
            # Some servers keep their listing for other keys. A wrong key fails on the first row.
            self.identities[asked] = None
        return self.identities[asked]

    def answered(self, asked: str, model: str) -> None:
        first = self.models.setdefault(asked, model)
        self._stop_if(f"the model has changed from {first!r} to {model!r}" if first != model else None)

    def due(self) -> bool:
        """Ask after each reply. It is true for one asker, who must then `confirm`."""
        now, failed_calls = time.monotonic(), self._client.failed_calls
        if failed_calls == self._failed_calls and now < self._checked + _SECONDS_BETWEEN_CHECKS:
            return False
        self._failed_calls, self._checked = failed_calls, now
        return True

    async def confirm(self) -> None:
        for asked, identity in self.identities.items():
            self._stop_if(
                None if identity is None else change_of(identity, await self._client.identity(asked))
            )

    def _stop_if(self, change: str | None) -> None:
        # It stands even if the server is put back, since rows that wait to be written may be the other's.
        self._change = self._change or change
        if self._change:
            raise RunStoppedError(
                f"{self._change} during the run. Restore it, and run the same command again."
            )


def change_of(before: Identity | None, now: Identity | None) -> str | None:
    sentence = "the server's set-up has changed"
    if before is None or now is None:
        return None if before == now else sentence
    # A later server may say more about itself, which must not strand a run.
    if not (changed := [key for key in before if before[key] != now.get(key)]):
        return None
    if "prompt_version" in changed:
        sentence += f", and this run needs it started with --prompt-version {before['prompt_version']}"
    return f"{sentence} ({', '.join(changed)})"
