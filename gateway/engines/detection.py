"""Tells what kind of server a URL leads to. It sends GETs alone, and nothing of a caller's."""

from collections.abc import Mapping
from typing import Any, Literal

from gateway.core.errors import ConfigurationError
from gateway.engines.http.client import Reply
from gateway.engines.http.probes import Probes, require_up

Server = Literal["vllm", "llamacpp"]

_TRY_SYSTEM_ONE = "try --backend systemone, which asks its own /v1/systemone"
UNKNOWN_SERVER = (
    f"The server doesn't say that it is vLLM or llama-server. If it is neither, {_TRY_SYSTEM_ONE}."
)
# By the `owned_by` of their models.
_OURS: dict[str, Server] = {"vllm": "vllm", "llamacpp": "llamacpp"}
_OTHERS = {
    "systemone-gateway": "another systemone-gateway",
    "sglang": "SGLang",
    "organization_owner": "LM Studio",
    "library": "Ollama",
}
# They list chat models too, but their own route takes only those that were tuned for decisions.
_ON_LAPTOPS = ("Ollama", "LM Studio")


async def detect(client: Probes, reply: Reply) -> Server | None:
    """Takes its /v1/models. None if it may be either, behind a router or a key. Raises if it is surely neither."""
    require_up(reply)
    if reply.status in (401, 403):
        return None
    owners = [str(card.get("owned_by")) for card in cards_in(reply.json())]
    if ours := next(filter(None, map(_OURS.get, owners)), None):
        return ours
    other = next(filter(None, map(_OTHERS.get, owners)), None)
    if not other and any("release_date" in card for card in cards_in(reply.json(), "models")):
        other = "a System One server"
    if not other and (await client.get("/")).content.startswith(b"Ollama is running"):
        other = "Ollama"
    if other:
        raise ConfigurationError(_advice_for(other))
    if reply.status != 200 or not isinstance(reply.json().get("data"), list):
        is_page = reply.content.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html"))
        raise ConfigurationError(
            f"--upstream leads to {'a web server' if is_page else 'a server'} that is neither vLLM nor "
            f"llama-server: /v1/models answered {reply.status} with no list of models. Check the URL. "
            f"If it is a System One server, {_TRY_SYSTEM_ONE}."
        )
    return None


def cards_in(listing: Mapping[str, Any], key: str = "data") -> list[dict[str, Any]]:
    listed = listing.get(key)
    return [card for card in listed if isinstance(card, dict)] if isinstance(listed, list) else []


def served_card(listing: Mapping[str, Any], wanted: str | None) -> dict[str, Any]:
    """That of the model that is wanted, or of the first that is no adapter. Empty if there is none."""
    cards = [card for card in cards_in(listing) if isinstance(card.get("id"), str)]
    return next((card for card in cards if (card["id"] == wanted if wanted else not card.get("parent"))), {})


def _advice_for(other: str) -> str:
    found = f"--upstream leads to {other}, and not to vLLM or llama-server."
    if other in _ON_LAPTOPS:
        return (
            f"{found} For a model that was tuned for decisions, {_TRY_SYSTEM_ONE}. "
            "For any other, serve its GGUF file with llama-server."
        )
    return f"{found} To use it, {_TRY_SYSTEM_ONE}."
