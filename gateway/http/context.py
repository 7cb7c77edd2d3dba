"""One HTTP request while it is being served."""

import os
import re
from collections.abc import Sequence
from time import perf_counter

from starlette.types import Scope

from gateway.api.keys import ANONYMOUS
from gateway.api.requests import Submission
from gateway.core.decision import Outcome
from gateway.core.errors import GatewayError

SCOPE_KEY = "systemone.request"

# What a caller sends goes on into headers and logs only if it is this tame.
_REQUEST_ID = re.compile(rb"[A-Za-z0-9][\w.:-]{0,127}")
_TRACEPARENT = re.compile(rb"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
# Repeating one of these must not hide a layer or a key.
_JOINED = (b"content-encoding", b"authorization")


class RequestContext:
    def __init__(self, scope: Scope) -> None:
        self.started = perf_counter()
        self.method: str = scope["method"]
        self.headers: dict[bytes, bytes] = {}
        for name, value in scope["headers"]:
            repeated = name in _JOINED and name in self.headers
            self.headers[name] = self.headers[name] + b"," + value if repeated else value
        self.request_id = self._header(b"x-request-id", _REQUEST_ID) or f"req_{os.urandom(12).hex()}"
        self.traceparent = self._header(b"traceparent", _TRACEPARENT)
        self.api_key = ANONYMOUS
        # The route's pattern, never the caller's own path.
        self.route = "unknown"
        self.status = 0
        self.held_bytes = 0
        self.reply_bytes = 0
        self.submission: Submission | None = None
        self.error: GatewayError | None = None

    @property
    def outcomes(self) -> Sequence[Outcome]:
        """One for each state that was answered."""
        if (submission := self.submission) is None:
            return ()
        return (submission.outcome,) if submission.outcome else submission.outcomes

    @property
    def states(self) -> int | None:
        """None unless it is a batch."""
        return self.submission.states if self.submission else None

    @property
    def work(self) -> dict[str, int]:
        """What its answers took, for its log line and its span."""
        outcomes = self.outcomes
        work = {} if self.states is None else {"states": self.states}
        if outcomes:
            work["questions"] = len(outcomes[0].answers)
            work["reads"] = sum([one.usage.reads for one in outcomes])
            work["input_tokens"] = sum([one.usage.input_tokens for one in outcomes])
        if self.states and self.status == 200:
            work["refused_states"] = self.states - len(outcomes)
        return work

    @property
    def model(self) -> str | None:
        """Its name in the config file."""
        return self.submission.model if self.submission else None

    def reply_headers(self) -> list[tuple[bytes, bytes]]:
        timing = f"total;dur={(perf_counter() - self.started) * 1000:.1f}"
        # The times of a batch's states overlap, so they have no sum.
        if self.submission and (outcome := self.submission.outcome):
            usage = outcome.usage
            timing += f", queue;dur={usage.queue_seconds * 1000:.1f}, backend;dur={usage.backend_seconds * 1000:.1f}"
        request_id = self.request_id.encode()
        return [
            (b"x-request-id", request_id),
            (b"x-typesafe-request-id", request_id),
            (b"server-timing", timing.encode()),
            (b"x-content-type-options", b"nosniff"),
        ]

    def _header(self, name: bytes, pattern: re.Pattern[bytes]) -> str | None:
        value = self.headers.get(name)
        return value.decode() if value and pattern.fullmatch(value) else None
