"""A request on its way into the gateway, from HTTP, a command or Python."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import TypeVar

from gateway.core.decision import Decision, Outcome
from gateway.dialects.shared.media import Attachment
from gateway.dialects.shared.requests import Json
from gateway.engines.base import Call
from gateway.models.deadline import parse_within
from gateway.models.served import ServedModel

T = TypeVar("T")

# Up to this size, decoding takes less time than handing it to a thread is worth.
LIGHT_BYTES = 64 * 1024


@dataclass(slots=True)
class Submission:
    document: Json
    size: int
    # Parsing it is work for a thread.
    heavy: bool
    attachments: tuple[Attachment, ...] = ()
    # Its API key's, so that two keys share nothing that is cached.
    salt: str = ""
    request_id: str = ""
    traceparent: str | None = None
    low_priority: bool = False
    # When its body had arrived, which is when its deadline began.
    received: float = field(default_factory=monotonic)
    # Set by a server with records: the guarantees that are broken, and what stores the outcome and gives its id.
    suspended: Mapping[str, str] = field(default_factory=dict)
    record: Callable[["Submission", ServedModel, Decision], Awaitable[str | None]] | None = None
    # Counts a batch's states against its key's rate.
    charge: Callable[[int], None] = lambda states: None
    # Set on the way, for metrics and logs: the model's name in the config file, and what it answered.
    model: str | None = None
    outcome: Outcome | None = None
    # Set for a batch: how many states it has, and the outcomes of those that were not at fault.
    states: int | None = None
    outcomes: Sequence[Outcome] = ()

    async def parse(self, work: Callable[[], T], seconds: float) -> T:
        return await parse_within(seconds, self.received, work, heavy=self.heavy, size=self.size)

    def call(self, affinity: str, salt: str | None, low_priority: bool = False) -> Call:
        """`affinity` is the text whose reads should meet one replica's cache."""
        own = hashlib.sha256(f"{self.salt}:{salt}".encode()).hexdigest()[:32] if salt else self.salt
        session = hashlib.sha256(f"{own}:{affinity[:LIGHT_BYTES]}".encode()).hexdigest()[:32]
        return Call(
            own,
            session,
            self.request_id,
            self.traceparent,
            self.low_priority or low_priority,
            suspended=self.suspended,
        )


def is_heavy(body: bytes) -> bool:
    # References let a small schema be much work.
    return len(body) > LIGHT_BYTES or b'"$ref"' in body
