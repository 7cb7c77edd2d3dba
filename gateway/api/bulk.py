"""Answers many rows of `batch` or `label` at once, as far as heads can. Each gets the reply that it would alone."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from gateway.api.answering import call_for, check_request, routed
from gateway.api.requests import Submission
from gateway.concurrency import compute
from gateway.config.settings import Settings
from gateway.core.errors import GatewayError
from gateway.core.state.places import text_of
from gateway.dialects.shared.assets import refuse_missing_assets
from gateway.dialects.shared.batches import LEAST_STATE
from gateway.dialects.shared.body_json import parse_json
from gateway.dialects.shared.requests import Json
from gateway.dialects.systemone import dialect
from gateway.models.registry import ModelRegistry
from gateway.strict_json import encode

# A longer state may be past a limit, and gains nothing from company.
_LONGEST_STATE = 32_768


async def answer_in_bulk(
    registry: ModelRegistry, request: bytes, states: Sequence[Any]
) -> list[Json | None] | None:
    """None for a state that must be sent alone, as one that is at fault must be. With no list, they all must."""
    try:
        document = parse_json(request, registry.config.server) | {"state": LEAST_STATE}
        submission = Submission(document, len(request), heavy=False, low_priority=True)
        with routed(registry, submission) as (served, raw):
            parsed = dialect.parse(raw)
            check_request(registry, served, raw, parsed)
            if raw.compat or document.get("assets") or document.get("diagnostics"):
                return None
            sound = await compute(partial(_sound_states, states, served.settings), heavy=True)
            outcomes = await served.answer_in_bulk(
                parsed.decision, list(sound.values()), call_for(submission, parsed, "")
            )
    except GatewayError:
        # Sent alone, a row that is at fault gets its own error, and an outage is waited for.
        return [None] * len(states)
    if outcomes is None:
        return None
    by_position = dict(zip(sound, outcomes, strict=True))
    return await compute(
        lambda: [parsed.render(one) if one else None for one in map(by_position.get, range(len(states)))],
        heavy=True,
    )


def _sound_states(states: Sequence[Any], settings: Settings) -> dict[int, Any]:
    """By position, as a request's body would give them."""
    sound = {}
    for position, state in enumerate(states):
        try:
            if not (isinstance(state, str) and state.isascii()):
                state = parse_json(encode({"state": state}), settings)["state"]
            refuse_missing_assets(text := text_of(state))
        except (GatewayError, ValueError):
            continue
        if state is not None and len(text) <= _LONGEST_STATE:
            sound[position] = state
    return sound
