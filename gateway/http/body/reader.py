"""Receives a request's body within the limits, and decodes it."""

import asyncio
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TypeVar

from starlette.types import Receive

from gateway.api.requests import LIGHT_BYTES, Submission, is_heavy
from gateway.concurrency import SMALL_SIZE
from gateway.config.settings import Settings
from gateway.core.errors import HttpError, InvalidRequestError
from gateway.dialects.shared.body_json import parse_json
from gateway.dialects.shared.media import Attachment
from gateway.dialects.shared.requests import Json
from gateway.http.body.inflate import encoding_of, inflate
from gateway.http.body.multipart import split_multipart
from gateway.http.context import RequestContext
from gateway.http.disconnect import DisconnectedError, WhileConnected
from gateway.models.admission import Quota, share_for
from gateway.models.deadline import parse_within

T = TypeVar("T")

_LARGE_BODY_SHARE = 0.75


class BodyReader:
    def __init__(self, settings: Settings, timeout: Callable[[], float] | None = None) -> None:
        """`timeout` gives the seconds for decoding a body, which a reload can change."""
        self._settings = settings
        self._timeout = timeout or (lambda: settings.timeout)
        self._held = Quota(settings.max_pending_bytes, "bytes of request bodies")

    async def submission(self, context: RequestContext, receive: Receive) -> Submission:
        """It counts against the gateway's memory until `release`."""
        encoding = encoding_of(context.headers.get(b"content-encoding"))
        body = await self._receive(context, receive)
        received = monotonic()
        if encoding is not None:
            body = await self._inflate(context, receive, received, body, encoding)
        heavy, content_type = is_heavy(body), context.headers.get(b"content-type", b"")
        decode = partial(_decode, body, content_type, self._settings)
        document, attachments = (
            await self._in_thread(receive, received, decode, len(body)) if heavy else decode()
        )
        context.submission = Submission(
            document,
            len(body),
            heavy,
            attachments,
            context.api_key.salt,
            context.request_id,
            context.traceparent,
            _is_low_priority(context),
            received,
        )
        return context.submission

    async def _in_thread(self, receive: Receive, received: float, work: Callable[[], T], size: int) -> T:
        with WhileConnected(receive):
            return await parse_within(self._timeout(), received, work, heavy=True, size=size)

    async def _inflate(
        self, context: RequestContext, receive: Receive, received: float, body: bytes, encoding: str
    ) -> bytes:
        limit = self._settings.max_body_bytes
        # What proves small is done on the spot, and so never waits behind large bodies.
        inflated = inflate(body, encoding, min(limit, SMALL_SIZE)) if len(body) <= LIGHT_BYTES else None
        if inflated is None:
            inflated = await self._in_thread(
                receive, received, partial(inflate, body, encoding, limit), limit
            )
        if inflated is None:
            raise self._too_large(" once decompressed")
        self._hold(context, len(inflated))
        return inflated

    def release(self, context: RequestContext) -> None:
        self._held.give_back(context.held_bytes)

    async def _receive(self, context: RequestContext, receive: Receive) -> bytes:
        declared = context.headers.get(b"content-length", b"")
        if declared.isdigit() and (len(declared) > 18 or int(declared) > self._settings.max_body_bytes):
            raise self._too_large("")
        body = bytearray()
        try:
            async with asyncio.timeout(self._settings.upload_timeout):
                while True:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise DisconnectedError
                    chunk = message.get("body", b"")
                    if len(body) + len(chunk) > self._settings.max_body_bytes:
                        raise self._too_large("")
                    self._hold(context, len(chunk))
                    body += chunk
                    if not message.get("more_body"):
                        return bytes(body)
        except TimeoutError:
            seconds = self._settings.upload_timeout
            raise HttpError(408, "timeout_error", f"The body did not arrive within {seconds:g} s.") from None

    def _hold(self, context: RequestContext, size: int) -> None:
        share = _LARGE_BODY_SHARE if context.held_bytes + size > LIGHT_BYTES else 1.0
        share = min(share, share_for(0, _is_low_priority(context)))
        self._held.take(size, share, held=context.held_bytes)
        context.held_bytes += size

    def _too_large(self, when: str) -> HttpError:
        limit = self._settings.max_body_bytes
        return HttpError(
            413, "request_too_large", f"The body is over the limit of {limit} bytes{when}. Send less."
        )


def _is_low_priority(context: RequestContext) -> bool:
    return context.headers.get(b"x-priority", b"").lower() == b"low"


def _decode(body: bytes, content_type: bytes, settings: Settings) -> tuple[Json, tuple[Attachment, ...]]:
    """Anything but multipart is read as JSON, because `curl -d` calls it a form."""
    attachments: tuple[Attachment, ...] = ()
    if content_type[:10].lower() == b"multipart/":
        body, attachments = split_multipart(body, content_type, settings)
    document = parse_json(body, settings)
    if not isinstance(document, dict):
        raise InvalidRequestError((), "send a JSON object.", "dict_type")
    return document, attachments
