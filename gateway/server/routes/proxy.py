"""The handler of the raw chat route, which streams the backend's reply as it comes."""

import asyncio

import httpx

from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    DeadlineExceededError,
    InvalidRequestError,
    UnsupportedError,
)
from gateway.dialects.openai import raw_chat
from gateway.dialects.shared.requests import RawRequest
from gateway.engines.base import Call, Relay
from gateway.server.context import RequestContext, WhileConnected
from gateway.server.service import Service
from gateway.strict_json import encode

# The backend's verdicts on the caller's own body. Any other failure is the backend's.
_PASSED_ON = (200, 400, 413, 422)


async def relay(service: Service, context: RequestContext) -> None:
    runtime = service.runtime
    model, engine = runtime.supervisor.session().model, runtime.supervisor.engine
    if not isinstance(engine, Relay):
        raise UnsupportedError((), "raw chat", model.engine, "Start the gateway with --upstream.")

    def prepare(raw: RawRequest) -> tuple[bytes, Call]:
        if raw.attachments:
            raise InvalidRequestError((), "this route takes no files. Put them inline, as content parts.")
        salt = raw.document.get("cache_salt")
        call = service.call_for(context, context.request_id, None if salt is None else str(salt))
        return encode(raw_chat.prepare(raw, model, call.salt)), call

    body, call = await service.receive(context, prepare)
    runtime.requests.take(1)
    try:
        with WhileConnected(context):
            await _stream(context, engine, body, call, service.settings.timeout)
        await context.write(b"")
    except TimeoutError:
        raise DeadlineExceededError(f"The backend sent nothing for {service.settings.timeout:g} s.") from None
    except httpx.HTTPError:
        raise BackendError("The backend's reply broke off.") from None
    finally:
        runtime.requests.give_back(1)


async def _stream(context: RequestContext, engine: Relay, body: bytes, call: Call, patience: float) -> None:
    async with asyncio.timeout(patience) as deadline:
        response = await engine.relay(body, call)
        try:
            if response.status_code in (429, 503):
                raise BackendUnavailableError("The backend is busy or still loading. Try again shortly.")
            if response.status_code not in _PASSED_ON:
                raise BackendError(f"The backend answered with status {response.status_code}.")
            streamed = response.headers.get("content-type", "").startswith("text/event-stream")
            if not streamed:
                whole = await response.aread()
                await context.begin(response.status_code, b"application/json")
                await context.write(whole, more=True)
                return
            await context.begin(response.status_code, b"text/event-stream", [(b"cache-control", b"no-cache")])
            async for chunk in response.aiter_bytes():
                await context.write(chunk, more=True)
                deadline.reschedule(asyncio.get_running_loop().time() + patience)
        finally:
            await response.aclose()
