"""What the gateway says about its models."""

from typing import Any, Literal

from pydantic import Field

from gateway.config.aliases import DEFAULT_MODEL
from gateway.dialects.shared.bounds import Bound
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import Wire
from gateway.models.registry import ModelRegistry
from gateway.models.served import ServedModel
from gateway.policy.guarantee import Guarantee
from gateway.policy.store import ProfileStore

_IDENTITY = "Changes whenever the same request could get other answers."


class ProfileListing(Wire):
    questions: dict[str, dict[str, Any] | None] = Field(
        description="By id, for `use`. Null for an id that several share."
    )
    state: list[str] = Field(description="The columns that the fitted states were made of, if known.")
    renamed: dict[str, dict[str, str]] = Field(
        {}, description="By id: former names of options, with their names now."
    )


class ModelCard(Wire):
    name: str
    description: str
    release_date: str = Field(description="Unknown, and so always 1970-01-01.")
    x_ready: bool | None = None
    x_identity: dict[str, Any] | None = Field(None, description=f"{_IDENTITY} Null while the model is down.")
    x_profile: ProfileListing | None = None
    x_profile_only: bool | None = Field(
        None, description="It has no language model, and so answers only its profiles' questions."
    )
    x_bounds: list[Bound] | None = Field(None, description="What is certified of its automated answers.")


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
        description=f"The default model's, and empty while it is down. {_IDENTITY}"
    )


class Readiness(Wire):
    status: Literal["ready"]
    model: str = Field(description="The default model or, while that is down, another that is ready.")
    backend: str


def a_ready_model(registry: ModelRegistry) -> ServedModel:
    """With none ready it is the default, which says why when it is used."""
    models = (registry.default, *registry.models.values())
    return next((served for served in models if served.can_serve), registry.default)


def readiness(registry: ModelRegistry) -> Json:
    served = a_ready_model(registry)
    if not served.can_serve:
        served.require_ready()
    return {"status": "ready", "backend": "none" if served.problem else served.backend, "model": served.name}


def model_list(registry: ModelRegistry) -> Json:
    readiness(registry)
    cards = {name: _card(served) for name, served in registry.models.items()}
    default = cards[registry.config.default_model]
    listed = [
        *cards.values(),
        default | {"name": DEFAULT_MODEL, "description": f"An alias of {default['name']}."},
    ]
    return {
        "models": listed,
        "object": "list",
        "data": [
            {"id": card["name"], "object": "model", "created": 0, "owned_by": "systemone-gateway"}
            for card in listed
        ],
        "x_identity": default["x_identity"] or {},
    }


def profile_listing(profiles: ProfileStore) -> Json | None:
    listing = {"questions": profiles.questions, "state": profiles.state, "renamed": profiles.renamed}
    return listing if profiles.profiles else None


def _card(served: ServedModel) -> Json:
    ready = served.problem is None
    return {
        "name": served.name,
        "description": served.description if ready else "Down, or still loading.",
        # Clients require a date, and a backend reports none.
        "release_date": "1970-01-01",
        "x_ready": ready,
        "x_identity": served.identity if ready else None,
        "x_profile": profile_listing(served.profiles),
        "x_profile_only": not served.language_models,
        "x_bounds": [_bound(key, one) for key, one in served.guarantees.items()],
    }


def _bound(key: str, guarantee: Guarantee) -> Json:
    options = [
        {"measure": one.measure, "option": one.name, "least": one.least} for one in guarantee.option_risks
    ]
    return {"id": guarantee.name, "question_key": key, "max_error": guarantee.max_error, "options": options}
