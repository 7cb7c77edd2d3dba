"""Serves the playground's files from the package."""

from functools import cache
from importlib.resources import files
from pathlib import PurePath

from gateway.server.context import RequestContext
from gateway.server.middleware.requests import Route
from gateway.server.service import Service

_TYPES = {
    ".html": b"text/html; charset=utf-8",
    ".css": b"text/css; charset=utf-8",
    ".js": b"text/javascript; charset=utf-8",
    ".svg": b"image/svg+xml",
}
# The page can load nothing from outside, and run no inline script.
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cache-control", b"no-cache"),
]
_FOLDER = files("gateway.server") / "static"


def playground_routes() -> list[Route]:
    return [_route(entry.name) for entry in _FOLDER.iterdir() if PurePath(entry.name).suffix in _TYPES]


def _route(name: str) -> Route:
    async def send_file(service: Service, context: RequestContext) -> None:
        await context.reply(_content(name), _TYPES[PurePath(name).suffix], headers=_HEADERS)

    return Route("GET", "/" if name == "index.html" else f"/static/{name}", send_file, open=True)


@cache
def _content(name: str) -> bytes:
    return (_FOLDER / name).read_bytes()
