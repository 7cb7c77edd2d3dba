"""/v1/systemone/batch: a System One request with `states` in place of its `state`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field, create_model

from gateway.core.decision import Decision
from gateway.core.errors import GatewayError, InvalidRequestError
from gateway.dialects.shared.assets import mentions, refuse_missing_assets
from gateway.dialects.shared.batches import LEAST_STATE, ParsedBatch, check_state_count, without_frames
from gateway.dialects.shared.errors import ErrorInfo, render_error
from gateway.dialects.shared.requests import Json, RawRequest
from gateway.dialects.shared.wire import Content, OptionalContent, Wire, validate
from gateway.dialects.systemone import dialect
from gateway.dialects.systemone.models import SystemOneRequest, SystemOneResponse


class _States(Wire):
    states: Annotated[list[OptionalContent], Field(fail_fast=True)] = Field(
        description="Each is text or JSON, and is answered as if it were the only one."
    )


class _State(Wire):
    state: Content


_SHARED_FIELDS: dict[str, Any] = {
    name: (field.annotation, field)
    for name, field in SystemOneRequest.model_fields.items()
    if name != "state"
}
BatchRequest = create_model("BatchRequest", __base__=_States, **_SHARED_FIELDS)


class StateFailure(Wire):
    """The error that this state would get alone. Sending it again would not help."""

    error: ErrorInfo


class BatchResponse(Wire):
    results: list[SystemOneResponse | StateFailure] = Field(description="In the order of `states`.")


def parse(raw: RawRequest) -> ParsedBatch:
    document = dict(raw.document)
    if document.get("state") is not None:
        raise InvalidRequestError(("state",), "a batch takes a list, `states`. Move this into it.")
    check_state_count(document.get("states"), "states", raw.settings)
    states = validate(_States, document).states
    del document["states"]
    shared = dialect.parse(replace(raw, document=document | {"state": LEAST_STATE}))
    _refuse_own_images(document.get("assets") or {}, states)
    if shared.decision.show_prompts and len(states) * len(shared.decision.items) > dialect.MOST_SHOWN_PROMPTS:
        raise InvalidRequestError(
            ("show_prompts",),
            f"it takes at most {dialect.MOST_SHOWN_PROMPTS} answers, over all the states. Send fewer.",
        )
    known = {name: document[name] for name in _SHARED_FIELDS if name in document}
    decisions = [_about(state, shared.decision) for state in states]
    return ParsedBatch(
        "states", shared, decisions, _render, alone=lambda index: known | {"state": states[index]}
    )


def _render(_model: str, results: Sequence[Json | GatewayError]) -> Json:
    return {
        "results": [
            {"error": render_error(one)[1]["error"]} if isinstance(one, GatewayError) else one
            for one in results
        ]
    }


def _about(state: Any, shared: Decision) -> Decision | GatewayError:
    try:
        decision = shared.with_state(validate(_State, {"state": state}).state)
        refuse_missing_assets(decision.state)
    except InvalidRequestError as error:
        return without_frames(error)
    return decision


def _refuse_own_images(assets: Json, states: list[Any]) -> None:
    for name in assets:
        if mentions(states, name):
            raise InvalidRequestError(
                ("assets", name),
                "every state sees every image, so an image can't belong to one state. Put it in `instructions`, "
                "or send each state to /v1/systemone.",
                "unsupported",
            )
