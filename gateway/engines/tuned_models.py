"""Tells a model that was tuned for decisions. It knows only its own prompt, so its server must write that."""

from collections.abc import Mapping
from typing import Any

from gateway.core.errors import BackendUnavailableError, ConfigurationError
from gateway.engines.http.client import Reply
from gateway.engines.http.probes import Probes, is_passing

_QUESTIONS = {"q0": {"type": "noul", "instructions": "Is it a number?"}}


class TunedForDecisionsError(ConfigurationError):
    def __init__(self) -> None:
        super().__init__("The backend's model was tuned for decisions, so ask its own /v1/systemone.")


def is_listed_as_tuned(card: Mapping[str, Any]) -> bool:
    """As llama.cpp says it. A model that writes text too is a chat model like any other."""
    architecture = card.get("architecture")
    return (architecture if isinstance(architecture, dict) else card).get("output_modalities") == [
        "decisions"
    ]


async def has_own_prompt(probes: Probes, model: str) -> bool:
    """vLLM names no architecture, and has /v1/systemone for some chat models too.

    For those it writes one common prompt, which takes `instructions` and shows a JSON state as one line. A tuned
    model's prompt differs in one or the other.
    """

    async def ask(**fields: Any) -> Reply:
        reply = await probes.post("/v1/systemone", {"model": model, "questions": _QUESTIONS, **fields})
        # To go on would send a tuned model our prompt for as long as it stays up.
        if is_passing(reply):
            raise BackendUnavailableError(
                f"The backend's own /v1/systemone answered {reply.status}, so whether its model was tuned for "
                "decisions is unknown. If this lasts, say what it is with --backend."
            )
        return reply

    as_text = await ask(state="[1]")
    if as_text.status != 200 or "answers" not in as_text.json():
        return False
    if (await ask(state="[1]", instructions="Be exact.")).status == 400:
        return True
    as_json = await ask(state=[1])
    return as_json.status == 200 and as_json.json().get("usage") != as_text.json().get("usage")
