"""The routes that describe the service."""

from typing import Any, Literal

from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import Field

from gateway.core.errors import HttpError
from gateway.dialects.shared.wire import Wire
from gateway.runtime.identity import identity_of
from gateway.server.context import RequestContext
from gateway.server.service import Service

ALIAS = "jev-latest"
# Clients require a date, and a backend reports none.
_NO_DATE = "1970-01-01"


class Health(Wire):
    status: Literal["ok"]


class Readiness(Wire):
    status: Literal["ready"]
    model: str
    backend: str


class ModelCard(Wire):
    name: str
    description: str
    release_date: str = Field(description="Unknown, and so always 1970-01-01.")


class OpenAIModel(Wire):
    id: str
    object: Literal["model"]
    created: int
    owned_by: str


class ModelList(Wire):
    models: list[ModelCard]
    object: Literal["list"]
    data: list[OpenAIModel]
    x_identity: dict[str, Any] = Field(
        description="Changes whenever the same request could get other answers."
    )


async def health(service: Service, context: RequestContext) -> None:
    await context.reply_json({"status": "ok"})


async def ready(service: Service, context: RequestContext) -> None:
    model = service.runtime.supervisor.session().model
    await context.reply_json({"status": "ready", "model": model.name, "backend": model.backend})


async def metrics(service: Service, context: RequestContext) -> None:
    await context.reply(service.metrics.render(), CONTENT_TYPE_LATEST.encode())


async def models(service: Service, context: RequestContext) -> None:
    session, settings = service.runtime.supervisor.session(), service.settings
    model = session.model
    names = {model.name: f"Read through the {model.backend} backend.", ALIAS: f"An alias of {model.name}."}
    await context.reply_json(
        {
            "models": [
                {"name": name, "description": text, "release_date": _NO_DATE} for name, text in names.items()
            ],
            "object": "list",
            "data": [
                {"id": name, "object": "model", "created": 0, "owned_by": "systemone-gateway"}
                for name in names
            ],
            "x_identity": identity_of(session, settings),
        }
    )


async def not_found(service: Service, context: RequestContext) -> None:
    raise HttpError(
        404,
        "not_found_error",
        "There is no such route. Decisions go to POST /v1/systemone; /openapi.json lists all.",
    )
