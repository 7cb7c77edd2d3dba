"""Sends a reply within the limits, so that callers who don't read can't hold memory for long."""

import asyncio

from starlette.types import Message, Send

from gateway.config.settings import MEBIBYTE, Settings
from gateway.http.context import RequestContext
from gateway.http.disconnect import DisconnectedError
from gateway.models.admission import Quota

# The server buffers whatever it is given, and makes a sender wait only once it holds this much.
_PIECE_BYTES = 64 * 1024
_LARGE_REPLY_SHARE = 0.75


class ReplyWriter:
    def __init__(self, settings: Settings) -> None:
        self._seconds = settings.upload_timeout
        self._held = Quota(settings.max_pending_bytes, "bytes of unread replies")

    def admit(self, context: RequestContext, start: Message) -> None:
        """Before the status is sent, while a refusal can still take its place. It counts until `release`."""
        size = next((int(value) for name, value in start["headers"] if name == b"content-length"), 0)
        if size > _PIECE_BYTES:
            self._held.take(size, _LARGE_REPLY_SHARE if size > MEBIBYTE else 1.0)
            context.reply_bytes = size

    def release(self, context: RequestContext) -> None:
        self._held.give_back(context.reply_bytes)

    async def write(self, message: Message, send: Send) -> None:
        """Raises DisconnectedError if the caller is too slow. A stream has the time anew for each part."""
        body, more = message.get("body", b""), message.get("more_body", False)
        if len(body) <= _PIECE_BYTES and not more:
            await send(message)
            return
        try:
            async with asyncio.timeout(self._seconds):
                for start in range(0, len(body), _PIECE_BYTES):
                    end = start + _PIECE_BYTES
                    await send({**message, "body": body[start:end], "more_body": more or end < len(body)})
        except TimeoutError:
            raise DisconnectedError from None
