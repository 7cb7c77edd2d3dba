"""The routes that describe the service."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import Field

from gateway.api.listing import ModelList, Readiness, model_list, readiness
from gateway.dialects.shared.wire import Wire
from gateway.http.openapi.operations import gets
from gateway.http.responses import json_response
from gateway.http.routes.access import authenticate, service_of

router = APIRouter()


class Health(Wire):
    status: Literal["ok"]
    records: Literal["ok", "failing", "suspended"] | None = Field(
        None,
        description="With `--records`. `suspended` means that it has failed so long that nothing is automated.",
    )


@router.head("/v1/models", include_in_schema=False)
@router.get("/v1/models", **gets(ModelList, 401, 403, 503))
async def list_models(request: Request) -> Response:
    """List the models"""
    authenticate(request)
    return json_response(model_list(service_of(request).gateway.registry))


@router.head("/health", include_in_schema=False)
@router.get("/health", **gets(Health))
async def health(request: Request) -> Response:
    """Say that the process lives"""
    records = service_of(request).records
    return json_response({"status": "ok"} | ({"records": records.health} if records else {}))


@router.head("/ready", include_in_schema=False)
@router.get("/ready", **gets(Readiness, 503))
async def ready(request: Request) -> Response:
    """Say that a model is probed and answers"""
    return json_response(readiness(service_of(request).gateway.registry))


@router.head("/metrics", include_in_schema=False)
@router.get("/metrics", **gets(None))
async def metrics(request: Request) -> Response:
    """Give Prometheus metrics"""
    return Response(service_of(request).metrics.render(), media_type=CONTENT_TYPE_LATEST)
