"""A System One server over HTTP."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import httpx
import orjson
from httpx_aiohttp import AiohttpTransport

from gateway.client.server import AccessDeniedError, Response
from gateway.system_one import retry_after

# A command's rows are not the traffic that a server's records and audits are to sample.
_JSON = {"Content-Type": "application/json", "X-Record": "off"}


class HttpServer:
    def __init__(self, http: httpx.AsyncClient) -> None:
        self.address = str(http.base_url.copy_with(userinfo=b"")).rstrip("/")
        self._http = http
        # Joining a path to the base for each request took a sixth of a batch's CPU.
        self._decide_url = http.build_request("POST", "/v1/systemone").url

    async def decide(self, body: bytes, low_priority: bool) -> Response:
        headers = _JSON | {"X-Priority": "low"} if low_priority else _JSON
        return await self._send("POST", self._decide_url, content=body, headers=headers)

    async def list_models(self) -> Response:
        return await self._send("GET", "/v1/models")

    async def _send(self, method: str, url: httpx.URL | str, **parts: Any) -> Response:
        try:
            response = await self._http.request(method, url, **parts)
        except (httpx.UnsupportedProtocol, httpx.InvalidURL, httpx.LocalProtocolError):
            raise AccessDeniedError(f"can't send to {self.address}: check the URL and the key.") from None
        # The aiohttp transport lets some of its own errors through.
        except (httpx.RequestError, aiohttp.ClientError, OSError) as error:
            raise ConnectionError(_cause(error)) from None
        # A response and its stream refer to each other, which would hold the request until the next collection.
        response.stream = httpx.ByteStream(b"")
        return Response(
            response.status_code, _json(response), retry_after(response.headers), response.reason_phrase
        )


@asynccontextmanager
async def http_server(url: str, key: str | None) -> AsyncIterator[HttpServer]:
    async with httpx.AsyncClient(
        base_url=url,
        headers={"authorization": f"Bearer {key}"} if key else None,
        # Idle connections are dropped before the five seconds after which many servers close them.
        transport=AiohttpTransport(limits=httpx.Limits(max_connections=1024, keepalive_expiry=4)),
        timeout=httpx.Timeout(600, connect=10),
    ) as http:
        yield HttpServer(http)


def _cause(error: Exception) -> str:
    # aiohttp's own text for a refused connection is mostly the address of an SSL context.
    cause = getattr(error.__cause__, "os_error", error)
    if isinstance(cause, ConnectionError) and cause.errno:
        return os.strerror(cause.errno)
    return str(cause) or type(cause).__name__


def _json(response: httpx.Response) -> Any:
    try:
        return orjson.loads(response.content)
    except ValueError:
        return None
