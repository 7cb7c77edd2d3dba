"""A gateway in this process, as the commands' client sees any server."""

from typing import Protocol

from gateway.api.listing import model_list
from gateway.client.server import Response
from gateway.core.errors import GatewayError
from gateway.dialects.shared.errors import render_error
from gateway.dialects.shared.requests import Json
from gateway.models.registry import ModelRegistry


class _Gateway(Protocol):
    registry: ModelRegistry

    async def decide_json(self, body: bytes, low_priority: bool = False) -> Json: ...


class LocalServer:
    address = "the gateway"

    def __init__(self, gateway: _Gateway) -> None:
        self._gateway = gateway

    async def decide(self, body: bytes, low_priority: bool) -> Response:
        try:
            return Response(200, await self._gateway.decide_json(body, low_priority))
        except GatewayError as error:
            return _failure(error)

    async def list_models(self) -> Response:
        try:
            return Response(200, model_list(self._gateway.registry))
        except GatewayError as error:
            return _failure(error)


def _failure(error: GatewayError) -> Response:
    return Response(*render_error(error), error.retry_after or 0.0)
