"""The engine protocol: an engine runs reads, and knows nothing of questions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from gateway.core.model_info import ModelInfo
from gateway.core.reads import Reading, Step

if TYPE_CHECKING:
    import httpx


@dataclass(frozen=True, slots=True)
class Call:
    """On whose behalf a batch of steps runs."""

    # Callers with different salts share nothing that is cached, here or in the backend.
    salt: str = ""
    # The same for every read of one state, so that a router sends them to one replica.
    session: str = ""
    request_id: str = ""
    traceparent: str | None = None
    low_priority: bool = False
    # The guarantees that audits have found broken: by each one's key, the reason.
    suspended: Mapping[str, str] = field(default_factory=dict, compare=False)
    # When the request's time is up, by time.monotonic.
    deadline: float = math.inf

    def due_by(self, deadline: float) -> "Call":
        # Spelled out, since dataclasses.replace costs several times as much.
        return Call(
            self.salt,
            self.session,
            self.request_id,
            self.traceparent,
            self.low_priority,
            self.suspended,
            deadline,
        )


class Engine(Protocol):
    async def open(self) -> ModelInfo:
        """Probes or loads, and may be called again. Raises BackendUnavailableError or ConfigurationError."""

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        """One reading a step, holding every candidate, or an error. Cancelling it stops the work."""

    async def check(self) -> None:
        """Cheap. Raises BackendUnavailableError unless the backend that `open` found is still there."""

    async def close(self) -> None: ...


@runtime_checkable
class Relay(Protocol):
    """An engine with a chat server behind it."""

    async def relay(self, body: bytes, call: Call) -> "httpx.Response":
        """The reply, still streaming. The caller closes it."""
