"""The handler of the raw chat route, which streams the backend's reply as it comes."""

import asyncio

import httpx

from gateway.core.errors import (
    BackendFault,
    BackendUnavailable,
    DeadlineExceeded,
    InvalidRequest,
    Unsupported,
)
from gateway.dialects.openai import raw_chat
from gateway.dialects.shared.requests import Received
from gateway.engines.base import Call, Relay
from gateway.server.context import Visit, WhileConnected, encode_json
from gateway.server.service import Service

# The backend's verdicts on the caller's own body. Any other failure is the backend's.
_PASSED_ON = (200, 400, 413, 422)


async def relay(service: Service, visit: Visit) -> None:
    decider = service.decider
    model, engine = decider.supervisor.session().model, decider.supervisor.engine
    if not isinstance(engine, Relay):
        raise Unsupported((), "raw chat", model.engine, "Start the gateway with --upstream.")

    def prepare(received: Received) -> tuple[bytes, Call]:
        if received.attachments:
            raise InvalidRequest((), "this route takes no files. Put them inline, as content parts.")
        salt = received.document.get("cache_salt")
        call = service.call_for(visit, visit.request_id, None if salt is None else str(salt))
        return encode_json(raw_chat.prepare(received, model, call.salt)), call

    body, call = await service.receive(visit, prepare)
    decider.requests.take(1)
    try:
        with WhileConnected(visit):
            await _stream(visit, engine, body, call, service.settings.timeout)
        await visit.write(b"")
    except TimeoutError:
        raise DeadlineExceeded(f"The backend sent nothing for {service.settings.timeout:g} s.") from None
    except httpx.HTTPError:
        raise BackendFault("The backend's reply broke off.") from None
    finally:
        decider.requests.give_back(1)


async def _stream(visit: Visit, engine: Relay, body: bytes, call: Call, patience: float) -> None:
    async with asyncio.timeout(patience) as deadline:
        response = await engine.relay(body, call)
        try:
            if response.status_code in (429, 503):
                raise BackendUnavailable("The backend is busy or still loading. Try again shortly.")
            if response.status_code not in _PASSED_ON:
                raise BackendFault(f"The backend answered with status {response.status_code}.")
            streamed = response.headers.get("content-type", "").startswith("text/event-stream")
            if not streamed:
                whole = await response.aread()
                await visit.begin(response.status_code, b"application/json")
                await visit.write(whole, more=True)
                return
            await visit.begin(response.status_code, b"text/event-stream", [(b"cache-control", b"no-cache")])
            async for chunk in response.aiter_bytes():
                await visit.write(chunk, more=True)
                deadline.reschedule(asyncio.get_running_loop().time() + patience)
        finally:
            await response.aclose()
