"""HTTP to a backend. It knows connections and headers, and nothing of what the bodies mean."""

import functools
import os
import re
import ssl
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, cast

import aiohttp
import httpx
import orjson
from httpx_aiohttp import AiohttpTransport

from gateway.config.settings import MEBIBYTE, Settings
from gateway.core.errors import BackendError, BackendUnavailableError, ConfigurationError, GatewayError
from gateway.engines.base import Call
from gateway.engines.errors import CallFailedError
from gateway.open_files import OutOfFilesError, is_out_of_files

# vLLM closes a connection that has been idle for 5 s, and a call sent just then would be lost.
_IDLE_SECONDS = 3.0
_TIMEOUTS = {"timeout": {"connect": 5.0}}
# The transport lets some of aiohttp's errors through as they are.
_NETWORK_ERRORS = (httpx.TransportError, aiohttp.ClientError, OSError)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class Reply(NamedTuple):
    status: int
    content: bytes
    headers: Mapping[str, str] = MappingProxyType({})

    def json(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object."""
        try:
            body = orjson.loads(self.content)
        except orjson.JSONDecodeError:
            return {}
        return body if isinstance(body, dict) else {}

    def error(self) -> str:
        """It may quote the request: match it, and show it only if the request held nothing of a caller's."""
        body = self.json()
        error = body.get("error", body)
        return str(error.get("message") or "") if isinstance(error, dict) else ""


class Client:
    def __init__(
        self,
        settings: Settings,
        transport: httpx.AsyncBaseTransport | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._base = settings.upstream or ""
        self._url = functools.cache(lambda path: httpx.URL(self._base + path))
        self._headers = [(b"Host", httpx.URL(self._base).netloc), (b"Content-Type", b"application/json")]
        self._headers += [(name.encode(), value.encode()) for name, value in (headers or {}).items()]
        if key := settings.upstream_api_key:
            if not _fits_header(key):
                raise ConfigurationError("The backend's key must be printable ASCII.")
            self._headers.append((b"Authorization", f"Bearer {key}".encode()))
        if settings.session_header and not _HEADER_NAME.fullmatch(settings.session_header):
            raise ConfigurationError("--session-header must be a header's name, such as X-Session-ID.")
        self._session_header = settings.session_header.encode()
        self._injected = transport
        self._transport = transport

    async def get(self, path: str, call: Call, limit: int = 16 * MEBIBYTE) -> Reply:
        return await self._exchange(self._request("GET", path, b"", call), limit)

    async def post(self, path: str, body: dict[str, Any] | bytes, call: Call, limit: int = MEBIBYTE) -> Reply:
        content = body if isinstance(body, bytes) else orjson.dumps(body)
        return await self._exchange(self._request("POST", path, content, call), limit)

    async def stream(self, path: str, body: bytes, call: Call) -> httpx.Response:
        request = self._request("POST", path, body, call)
        try:
            try:
                return await self._send(request)
            except _NETWORK_ERRORS as error:
                _raise_unless_dropped(error)
                return await self._send(request)
        except _NETWORK_ERRORS as error:
            raise _unavailable(error) from None

    async def close(self) -> None:
        transport, self._transport = self._transport, self._injected
        if transport is not None:
            await transport.aclose()

    def _request(self, method: str, path: str, content: bytes, call: Call) -> httpx.Request:
        headers = self._headers.copy()
        for name, value in (
            (self._session_header, call.session),
            (b"X-Request-Id", call.request_id),
            (b"traceparent", call.traceparent),
        ):
            if name and value and _fits_header(value):
                headers.append((name, value.encode()))
        if call.low_priority:
            headers.append((b"X-Priority", b"low"))
        if content:
            headers.append((b"Content-Length", b"%d" % len(content)))
        # Given a stream, httpx doesn't work out headers again, which is most of what a request costs it.
        request = httpx.Request(
            method, self._url(path), headers=headers, stream=httpx.ByteStream(content), extensions=_TIMEOUTS
        )
        request.read()
        return request

    async def _exchange(self, request: httpx.Request, limit: int) -> Reply:
        try:
            try:
                return await read_reply(await self._send(request), limit)
            except _NETWORK_ERRORS as error:
                _raise_unless_dropped(error)
                return await read_reply(await self._send(request), limit)
        except _NETWORK_ERRORS as error:
            raise _unavailable(error) from None

    async def _send(self, request: httpx.Request) -> httpx.Response:
        if self._transport is None:
            # The session does the verifying. This context goes unused, and spares loading certificates twice.
            unused = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            self._transport = AiohttpTransport(verify=unused, client=self._session)
        # AsyncClient's cookies, redirects and proxies cost time, and none of them is wanted.
        return await self._transport.handle_async_request(request)

    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            # Admission bounds the calls in flight, so the pool needn't.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            trace_configs=self._traces(),
        )

    def _traces(self) -> list[aiohttp.TraceConfig]:
        return []


class CountingClient(Client):
    """Counts the connections it opens. No server restarts without closing them all."""

    connections = 0

    def _traces(self) -> list[aiohttp.TraceConfig]:
        async def count(*_: object) -> None:
            self.connections += 1

        trace = aiohttp.TraceConfig()
        trace.on_connection_create_end.append(count)
        return [trace]


async def read_reply(response: httpx.Response, limit: int) -> Reply:
    stream = cast(httpx.AsyncByteStream, response.stream)
    chunks = []
    try:
        async for chunk in stream:
            limit -= len(chunk)
            if limit < 0:
                raise BackendError("The backend's reply is far larger than what was asked for.")
            chunks.append(chunk)
    finally:
        await stream.aclose()
    return Reply(response.status_code, b"".join(chunks), response.headers)


def _raise_unless_dropped(error: Exception) -> None:
    if isinstance(error, aiohttp.ClientResponseError):
        raise BackendError("The backend's reply is not HTTP.") from None
    if _never_connected(error):
        raise error


def _never_connected(error: Exception) -> bool:
    return isinstance(error, httpx.TimeoutException) or isinstance(
        error.__cause__, aiohttp.ClientConnectorError
    )


def _unavailable(error: Exception) -> GatewayError:
    if is_out_of_files(error):
        return OutOfFilesError()
    # Callers see these, so they leave the address out.
    fault: BackendUnavailableError
    if isinstance(error.__cause__, aiohttp.ClientSSLError):
        fault = BackendUnavailableError(
            "TLS with the backend failed. Check its certificate, and http:// or https://."
        )
    elif _never_connected(error):
        fault = BackendUnavailableError("The backend can't be reached. It may be down, or still loading.")
    else:
        fault = CallFailedError("The backend dropped the connection twice.")
    fault.is_silent, fault.detail = True, f"no reply ({_cause(error)})"
    return fault


def _cause(error: Exception) -> str:
    # aiohttp's own text for a refused connection is mostly the address of an SSL context.
    cause = getattr(error.__cause__, "os_error", error)
    if isinstance(cause, ConnectionError) and cause.errno:
        return os.strerror(cause.errno)
    return str(cause) or type(cause).__name__


def _fits_header(value: str) -> bool:
    return value.isascii() and value.isprintable()
