"""The FastAPI app."""

from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException as RoutingError
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from gateway import __version__
from gateway.api.blocking import Gateway, async_side
from gateway.api.gateway import AsyncGateway
from gateway.core.errors import HttpError
from gateway.http.middleware.paths import PathMiddleware
from gateway.http.middleware.requests import RequestMiddleware
from gateway.http.openapi.document import openapi_document
from gateway.http.routes.table import ROUTES, is_ours, methods_of
from gateway.http.service import Service

_DESCRIPTION = (
    "Typed questions about a state, answered with probabilities. Bodies may be compressed with gzip or zstd. "
    "Every reply has `x-request-id` and `x-typesafe-request-id`."
)
_EXPOSED_HEADERS = ["x-request-id", "x-typesafe-request-id", "retry-after", "server-timing"]


def create_app(gateway: Gateway | AsyncGateway) -> FastAPI:
    """The server that `serve` runs. Add routes and middleware to it, or mount it in another app."""
    service = Service(async_side(gateway))
    settings = service.gateway.settings
    app = bare_app(lifespan=service.lifespan)
    app.state.systemone = service
    # A Gateway's thread ends with its last reference.
    app.state.gateway = gateway
    app.add_middleware(RequestMiddleware, service=service)
    app.add_middleware(PathMiddleware, root_path=settings.root_path)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "HEAD", "POST", "DELETE"],
            allow_headers=["*"],
            expose_headers=_EXPOSED_HEADERS,
        )
    if settings.forwarded_allow_ips:
        app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=list(settings.forwarded_allow_ips))
    return app


def bare_app(**options: Any) -> FastAPI:
    """The routes alone, which is all that the OpenAPI document needs."""
    app = FastAPI(
        title="systemone-gateway",
        version=__version__,
        description=_DESCRIPTION,
        # FastAPI's own documentation pages load scripts from outside.
        openapi_url=None,
        # The gateway has its own spans, metrics and logs, which never quote a caller.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        **options,
    )
    # An included router would match each request twice.
    app.router.routes.extend(ROUTES)
    app.add_exception_handler(RoutingError, _routing_error)
    app.openapi = partial(openapi_document, app)  # type: ignore[method-assign]
    return app


async def _routing_error(request: Request, error: Exception) -> Response:
    """Gives the router's own refusals the body that our clients read."""
    assert isinstance(error, RoutingError)
    route = request.scope.get("route")
    if error.status_code == 405 and is_ours(route):
        path = request.scope["route"].path
        methods = " or ".join(method for method in methods_of(path) if method != "HEAD")
        raise HttpError(405, "method_not_allowed", f"{path} takes {methods}.")
    if error.status_code == 404 and not hasattr(route, "endpoint"):
        raise HttpError(
            404,
            "not_found_error",
            "There is no such route. Decisions go to POST /v1/systemone; /docs lists all.",
        )
    return await http_exception_handler(request, error)
