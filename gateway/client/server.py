"""What a client talks to: a System One server over HTTP, or a gateway in this process."""

from typing import Any, NamedTuple, Protocol

from gateway.core.errors import GatewayError


class ClientError(GatewayError):
    pass


class AccessDeniedError(ClientError):
    """No request will work: a wrong key or address."""


class RunStoppedError(ClientError):
    """Going on would give no answers, or answers from more than one model."""


class Response(NamedTuple):
    status: int
    # None unless the body is JSON.
    document: Any
    retry_after: float = 0.0
    reason: str = ""


class Server(Protocol):
    """Both calls raise ConnectionError when there is no reply."""

    address: str

    async def decide(self, body: bytes, low_priority: bool) -> Response: ...

    async def list_models(self) -> Response: ...
