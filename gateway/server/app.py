"""The FastAPI app, and its table of routes."""

import asyncio
from functools import partial

from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from gateway.dialects.openai import decisions
from gateway.dialects.systemone import dialect as systemone
from gateway.runtime.model import ModelRuntime
from gateway.server.context import RequestContext
from gateway.server.middleware.requests import Endpoint, Route
from gateway.server.openapi.document import openapi_document
from gateway.server.routes import status
from gateway.server.routes.decisions import deciding, parse_chat
from gateway.server.routes.pages import playground_routes
from gateway.server.routes.proxy import relay
from gateway.server.service import Service


async def _openapi(service: Service, context: RequestContext) -> None:
    await context.reply_json(await asyncio.to_thread(openapi_document))


ROUTES = [
    Route("POST", "/v1/systemone", deciding(systemone.parse)),
    Route("POST", "/v1/systemone/choice", deciding(partial(systemone.parse_one, "choice"))),
    Route("POST", "/v1/systemone/noul", deciding(partial(systemone.parse_one, "noul"))),
    Route("POST", "/v1/systemone/score", deciding(partial(systemone.parse_one, "score"))),
    Route("POST", "/v1/decisions", deciding(decisions.parse), openai=True),
    Route("POST", "/v1/chat/completions", deciding(parse_chat), openai=True),
    Route("POST", "/v1/raw/chat/completions", relay, openai=True),
    Route("GET", "/v1/models", status.models),
    Route("GET", "/health", status.health, open=True),
    Route("GET", "/ready", status.ready, open=True),
    Route("GET", "/metrics", status.metrics, open=True),
    Route("GET", "/openapi.json", _openapi, open=True),
]


class App(FastAPI):
    def __init__(self, service: Service, routes: list[Route]) -> None:
        # FastAPI's own documentation pages load scripts from outside, and it can't describe plain ASGI routes.
        super().__init__(openapi_url=None, lifespan=lambda _: service.running())
        self._endpoints = {route.path: Endpoint(service, route) for route in routes}
        self._unknown = Endpoint(service, Route(None, "", status.not_found, open=True))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Every path is fixed, and an endpoint handles its own errors, so no request needs the middleware.
        if scope["type"] == "http":
            await self._endpoints.get(scope["path"].rstrip("/") or "/", self._unknown)(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


def create_app(runtime: ModelRuntime) -> FastAPI:
    return App(Service(runtime), [*ROUTES, *playground_routes()])
