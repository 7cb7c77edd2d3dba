"""The route for plain chat, which streams the backend's reply as it comes."""

import asyncio

from fastapi import APIRouter, Request, Response
from starlette.types import Message, Receive, Scope, Send

from gateway.api.gateway import AsyncGateway
from gateway.api.requests import Submission
from gateway.concurrency import run_on
from gateway.core.errors import InvalidRequestError
from gateway.http.disconnect import WhileConnected
from gateway.http.openapi import examples
from gateway.http.openapi.operations import OPENAI_TAG, posts
from gateway.http.routes.access import receive, service_of

router = APIRouter()

_EVENTS = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
_JSON = [(b"content-type", b"application/json")]


@router.post("/v1/raw/chat/completions", **posts(None, None, examples.RAW_CHAT, tag=OPENAI_TAG, streams=True))
async def relay_chat_completion(request: Request) -> Response:
    """Pass plain chat to the backend"""
    submission = await receive(request)
    if submission.attachments:
        raise InvalidRequestError((), "this route takes no files. Put them inline, as content parts.")
    return _RelayedResponse(service_of(request).gateway, submission)


class _RelayedResponse(Response):
    """Its status is the backend's, and so is known only once it is being sent."""

    def __init__(self, gateway: AsyncGateway, submission: Submission) -> None:
        super().__init__()
        self._gateway = gateway
        self._submission = submission

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sink = _Sink(send)
        with WhileConnected(receive):
            await self._gateway.relay(self._submission, sink)
        await send({"type": "http.response.body", "body": b""})


class _Sink:
    def __init__(self, send: Send) -> None:
        self._send = send
        # The gateway may call from a loop of its own.
        self._loop = asyncio.get_running_loop()

    async def begin(self, status: int, streamed: bool) -> None:
        start = {"type": "http.response.start", "status": status, "headers": _EVENTS if streamed else _JSON}
        await run_on(self._loop, self._emit(start))

    async def write(self, chunk: bytes) -> None:
        await run_on(self._loop, self._emit({"type": "http.response.body", "body": chunk, "more_body": True}))

    async def _emit(self, message: Message) -> None:
        await self._send(message)
