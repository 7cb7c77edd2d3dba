"""Passes plain chat to a backend, and its reply back as it comes."""

import asyncio
from time import monotonic
from typing import Protocol

import httpx

from gateway.api.requests import Submission
from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    DeadlineExceededError,
    UnsupportedError,
)
from gateway.dialects.openai import raw_chat
from gateway.dialects.shared.requests import RawRequest
from gateway.engines.base import Call, Relay
from gateway.engines.errors import CallFailedError
from gateway.models.deadline import Deadline
from gateway.models.served import ServedModel
from gateway.strict_json import encode

# The backend's verdicts on the caller's own body. Any other failure is the backend's.
_PASSED_ON = (200, 400, 413, 422)


class Sink(Protocol):
    async def begin(self, status: int, streamed: bool) -> None: ...

    async def write(self, chunk: bytes) -> None: ...


async def relay(served: ServedModel, raw: RawRequest, submission: Submission, sink: Sink) -> None:
    if (supervisor := served.supervisor) is None:
        raise UnsupportedError((), "raw chat", served.backend, "Send it to a model on vLLM or llama.cpp.")
    served.require_ready()
    engine, session, timeout = supervisor.engine, supervisor.session, served.settings.timeout
    assert session is not None
    model = session.model
    if not isinstance(engine, Relay):
        raise UnsupportedError((), "raw chat", model.engine, "Start the gateway with --upstream.")
    salt = raw.document.get("cache_salt")
    call = submission.call(submission.request_id, None if salt is None else str(salt))
    priority = {"priority": 1} if call.low_priority else {}
    with served.admission.request(call.low_priority):
        body = await submission.parse(
            lambda: encode(raw_chat.prepare(raw, model, call.salt) | priority), timeout
        )
        try:
            await _stream(engine, body, call, sink, timeout, submission.received)
        except CallFailedError as error:
            async with Deadline(timeout, submission.received):
                raise await supervisor.diagnose(session, error) from None


async def _stream(
    engine: Relay, body: bytes, call: Call, sink: Sink, idle_seconds: float, received: float
) -> None:
    """The first piece is due by the request's deadline. The sink bounds its own waits."""
    now = asyncio.get_running_loop().time
    try:
        async with asyncio.timeout(received + idle_seconds - monotonic()) as deadline:
            response = await engine.relay(body, call)
            try:
                if response.status_code in (429, 503):
                    raise BackendUnavailableError("The backend is busy or still loading. Try again shortly.")
                if response.status_code not in _PASSED_ON:
                    raise BackendError(f"The backend answered with status {response.status_code}.")
                streamed = response.headers.get("content-type", "").startswith("text/event-stream")
                if not streamed:
                    await response.aread()
                deadline.reschedule(None)
                await sink.begin(response.status_code, streamed)
                deadline.reschedule(now() + idle_seconds)
                async for chunk in response.aiter_bytes():
                    deadline.reschedule(None)
                    await sink.write(chunk)
                    deadline.reschedule(now() + idle_seconds)
            finally:
                await response.aclose()
    except TimeoutError:
        raise DeadlineExceededError(f"The backend sent nothing for {idle_seconds:g} s.") from None
    except httpx.HTTPError:
        raise BackendError("The backend's reply broke off.") from None
