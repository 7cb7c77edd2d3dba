"""How a handler gets at the service, and at a body whose sender has shown a key."""

from functools import partial

from fastapi import Request

from gateway.api.requests import Submission
from gateway.http.context import SCOPE_KEY, RequestContext
from gateway.http.service import Service


def service_of(request: Request) -> Service:
    service: Service = request.app.state.systemone
    return service


def authenticate(request: Request) -> RequestContext:
    context: RequestContext = request.scope[SCOPE_KEY]
    service = service_of(request)
    if not service.gateway.keys:
        service.origins.require_own(context.headers, (request.scope.get("server") or [""])[0])
    context.api_key = service.gateway.keys.identify(context.headers.get(b"authorization"))
    return context


async def receive(request: Request) -> Submission:
    """FastAPI's own parsing would read the body before the key is checked, and lets a repeated key pass."""
    context = authenticate(request)
    context.api_key.spend()
    service = service_of(request)
    submission = await service.bodies.submission(context, request.receive)
    submission.charge = partial(context.api_key.spend, paid=1)
    if service.records:
        record = context.headers.get(b"x-record", b"").lower() != b"off"
        service.records.attach(submission, context.api_key, record=record)
    return submission
