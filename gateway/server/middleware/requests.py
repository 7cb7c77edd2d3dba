"""What every route does around its own work: the key, errors, metrics and the log line.

An endpoint is a plain ASGI app, so a request pays for no middleware or dependency objects.
"""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass
from time import perf_counter

from starlette.types import Receive, Scope, Send

from gateway.core.errors import GatewayError, HttpError
from gateway.server.context import DisconnectedError, RequestContext
from gateway.server.middleware.logs import describe, log, log_request
from gateway.server.service import Service

Handler = Callable[[Service, RequestContext], Awaitable[None]]

_CALLER_LEFT = 499


@dataclass(frozen=True)
class Route:
    # None takes every method.
    method: str | None
    path: str
    handler: Handler
    # Open routes need no key, and are polled too often to be logged.
    open: bool = False
    openai: bool = False

    @property
    def methods(self) -> tuple[str, ...]:
        return ("GET", "HEAD") if self.method == "GET" else (self.method,) if self.method else ()


class Endpoint:
    def __init__(self, service: Service, route: Route) -> None:
        self._service = service
        self._route = route
        self._methods = route.methods
        self._label = route.path if route.method else "unknown"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service, route = self._service, self._route
        context = RequestContext(scope, receive, send)
        try:
            with (
                service.tracing.span(self._label, context)
                if service.tracing and not route.open
                else nullcontext()
            ):
                await self._serve(context)
        finally:
            service.bodies.release(context)
            seconds = perf_counter() - context.started
            service.metrics.record(self._label, context, seconds)
            log_request(self._label, context, seconds, quiet=route.open and route.method is not None)
            # A traceback holds frames, and they hold the body until the next collection.
            context.error = None

    async def _serve(self, context: RequestContext) -> None:
        route = self._route
        try:
            if self._methods and context.scope["method"] not in self._methods:
                raise HttpError(405, "method_not_allowed", f"{route.path} takes {route.method}.")
            if not route.open:
                context.api_key = self._service.keys.identify(context.headers.get(b"authorization"))
            await route.handler(self._service, context)
        except DisconnectedError:
            context.status = _CALLER_LEFT
        except GatewayError as error:
            await self._fail(context, error)
        except Exception as error:
            log.error(
                "fault", extra={"fields": {"request_id": context.request_id, "exception": describe(error)}}
            )
            await self._fail(context, GatewayError("The gateway failed. Its log has this request's id."))

    async def _fail(self, context: RequestContext, error: GatewayError) -> None:
        context.error = error
        error.__traceback__ = error.__context__ = None
        if context.status:
            # The reply has begun. Leaving it unfinished breaks the connection, so it can't pass for whole.
            context.status = error.status
            return
        allow = [(b"allow", ", ".join(self._methods).encode())] if error.status == 405 else []
        compat = self._service.settings.compat is not None
        await context.reply_error(error, openai=self._route.openai, compat=compat, headers=allow)
