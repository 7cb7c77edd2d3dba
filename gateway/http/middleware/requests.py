"""What is done around every request: its id and headers, errors, metrics, the span and the log line."""

from contextlib import nullcontext
from time import perf_counter
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.core.errors import GatewayError
from gateway.http.context import SCOPE_KEY, RequestContext
from gateway.http.disconnect import DisconnectedError
from gateway.http.middleware.logs import describe, log, log_request
from gateway.http.middleware.paths import route_path
from gateway.http.openapi.operations import OPENAI_TAG, RERANK_TAG
from gateway.http.responses import error_response
from gateway.http.routes.table import KEYED_PATHS, is_ours, methods_of
from gateway.http.service import Service

_CALLER_LEFT = 499


class RequestMiddleware:
    """Plain ASGI, because Starlette's base class takes a task and a queue for each request."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        service = self._service
        # A mounted app is sent no lifespan events.
        if not service.started:
            await service.start()
        path = route_path(scope)
        is_api = path in KEYED_PATHS
        context = scope[SCOPE_KEY] = RequestContext(scope)
        try:
            with service.tracing.span(path, context) if service.tracing and is_api else nullcontext():
                await self._serve(context, scope, receive, send)
        finally:
            service.bodies.release(context)
            service.replies.release(context)
            seconds = perf_counter() - context.started
            service.metrics.record(context, seconds)
            # The pages and the status routes are polled too often to be logged.
            log_request(context, seconds, quiet=is_ours(route := scope.get("route")) and not _is_keyed(route))
            # A traceback holds frames, and they hold the body until the next collection.
            context.error = context.submission = None

    async def _serve(self, context: RequestContext, scope: Scope, receive: Receive, send: Send) -> None:
        replies = self._service.replies

        async def send_with_headers(message: Message) -> None:
            # The routes that a user has added are not ours to limit.
            limited = is_ours(scope.get("route"))
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *context.reply_headers()]
                # The other routes need no key, and must not use up the room.
                if limited and _is_keyed(scope["route"]):
                    replies.admit(context, message)
                context.status = message["status"]
            await (replies.write(message, send) if limited else send(message))

        # An app that this one is mounted in has left its own route there.
        outer_route = scope.get("route")
        try:
            await self._app(scope, receive, send_with_headers)
        except DisconnectedError:
            context.status = _CALLER_LEFT
        except GatewayError as error:
            await self._fail(context, error, scope, receive, send_with_headers)
        except Exception as error:
            if not is_ours(scope.get("route")):
                context.status = 500
                raise
            log.error(
                "fault", extra={"fields": {"request_id": context.request_id, "exception": describe(error)}}
            )
            failure = GatewayError("The gateway failed. Its log has this request's id.")
            await self._fail(context, failure, scope, receive, send_with_headers)
        finally:
            route: Any = scope.get("route")
            if route is not outer_route:
                context.route = getattr(route, "path", context.route)

    async def _fail(
        self, context: RequestContext, error: GatewayError, scope: Scope, receive: Receive, send: Send
    ) -> None:
        context.error = error
        error.__traceback__ = error.__context__ = None
        if context.status:
            # The reply has begun. Leaving it unfinished breaks the connection, so it can't pass for whole.
            context.status = error.status
            return
        tags = getattr(scope.get("route"), "tags", ())
        compat = self._service.gateway.settings.compat is not None
        response = error_response(error, openai=OPENAI_TAG in tags, compat=compat, rerank=RERANK_TAG in tags)
        if error.status == 405:
            response.headers["allow"] = ", ".join(methods_of(scope["route"].path))
        await response(scope, receive, send)


def _is_keyed(route: Any) -> bool:
    return route.path in KEYED_PATHS
