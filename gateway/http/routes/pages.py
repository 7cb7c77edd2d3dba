"""The pages, and the OpenAPI document. Every link in them is relative."""

import asyncio
from functools import cache, partial
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Request, Response

from gateway.core.errors import HttpError
from gateway.dialects.shared.requests import Json
from gateway.http.openapi.document import with_examples
from gateway.http.openapi.examples import for_profiles
from gateway.http.responses import json_response
from gateway.http.routes.access import authenticate, service_of

router = APIRouter(include_in_schema=False)
_page = partial(router.api_route, methods=["GET", "HEAD"])

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# A page can load nothing from outside, and run no inline script.
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
# Swagger UI draws its icons from data URLs.
_DOCS_POLICY = f"{_POLICY}; img-src 'self' data:"
_SWAGGER_UI = ("swagger-ui-bundle.js", "swagger-ui.css")
_STATIC = files("gateway.http") / "static"


@_page("/")
async def playground() -> Response:
    return _file("index.html")


@_page("/review")
async def review() -> Response:
    return _file("review.html")


@_page("/docs")
async def docs() -> Response:
    return _file("docs.html", _DOCS_POLICY)


@_page("/static/{name}")
async def static(name: str) -> Response:
    if name not in _asset_names():
        raise HttpError(404, "not_found_error", "There is no such file.")
    return _file(name)


@_page("/openapi.json")
async def openapi(request: Request) -> Response:
    document = with_examples(await asyncio.to_thread(request.app.openapi), _own_examples(request))
    # Relative, so that it is right behind any proxy.
    return json_response(document | {"servers": [{"url": request.scope.get("root_path") or "/"}]})


def _own_examples(request: Request) -> dict[str, Json]:
    """The document needs no key, but a profile's questions are told only to those who may list the models."""
    try:
        authenticate(request)
    except HttpError:
        return {}
    served = service_of(request).gateway.registry.default
    return {} if served.language_models else for_profiles(served.profiles.questions, served.profiles.state)


def _file(name: str, policy: str = _POLICY) -> Response:
    headers = {"content-security-policy": policy, "cache-control": "no-cache"}
    return Response(_content(name), headers=headers, media_type=_TYPES[PurePath(name).suffix])


@cache
def _asset_names() -> frozenset[str]:
    own = (entry.name for entry in _STATIC.iterdir() if entry.name.endswith((".css", ".js", ".svg")))
    return frozenset((*own, *_SWAGGER_UI))


@cache
def _content(name: str) -> bytes:
    folder = files("fastapi_swagger") / "resources" if name in _SWAGGER_UI else _STATIC
    return (folder / name).read_bytes()
