"""A self-hosted decision server, and its Python API. The names in `__all__` are public, and no others."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from gateway.api.blocking import Gateway
    from gateway.api.gateway import AsyncGateway
    from gateway.api.labeller import Labeller
    from gateway.api.types import Choice, Noul, Reply, Score, Tags
    from gateway.core.errors import (
        BackendError,
        BackendUnavailableError,
        ConfigurationError,
        DeadlineExceededError,
        GatewayError,
        InvalidRequestError,
        OverloadedError,
        PromptTooLongError,
        UnknownModelError,
    )
    from gateway.dialects.rerank.models import RerankResponse, RerankResult
    from gateway.dialects.systemone.models import ChoiceAnswer, NoulAnswer, ScoreAnswer, TagsAnswer
    from gateway.http.app import create_app
    from gateway.jobs.evaluation.result import Evaluation
    from gateway.policy.report import FitReport

__all__ = [
    "AsyncGateway", "BackendError", "BackendUnavailableError", "Choice", "ChoiceAnswer", "ConfigurationError",
    "DeadlineExceededError", "Evaluation", "FitReport", "Gateway", "GatewayError", "InvalidRequestError",
    "Labeller", "Noul", "NoulAnswer", "OverloadedError", "PromptTooLongError", "Reply", "RerankResponse",
    "RerankResult", "Score", "ScoreAnswer", "Tags", "TagsAnswer", "UnknownModelError", "create_app",
]  # fmt: skip

# The lightest first. Each is imported on first use, so that importing this package does nothing.
_HOMES = (
    "core.errors",
    "dialects.systemone.models",
    "dialects.rerank.models",
    "api.types",
    "jobs.evaluation.result",
    "api.gateway",
    "api.blocking",
    "api.labeller",
    "http.app",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home in _HOMES if name in __all__ else ():
            if found := getattr(importlib.import_module(f"gateway.{home}"), name, None):
                return found
        raise AttributeError(f"module 'gateway' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
