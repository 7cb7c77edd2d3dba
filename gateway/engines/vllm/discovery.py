"""What a server says about itself. Any route but /v1/models may be missing."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gateway.core.errors import BackendUnavailableError, ConfigurationError
from gateway.engines.detection import cards_in, served_card
from gateway.engines.http.client import Reply
from gateway.engines.http.probes import require_key_accepted, require_up

_BLOCK_SIZE = re.compile(rb'^vllm:cache_config_info\{(?:.*,)?block_size="(\d{1,9})"', re.MULTILINE)
_MAMBA = re.compile(rb'^vllm:cache_config_info\{(?:.*,)?mamba_block_size="\d', re.MULTILINE)
_STARTED = re.compile(rb"^process_start_time_seconds (\S+)", re.MULTILINE)
# Attention-only models have blocks of 16 to 128 tokens. Hybrid ones have several hundred.
_LARGEST_ATTENTION_BLOCK = 128


class Card(NamedTuple):
    name: str
    # The checkpoint: a Hugging Face name, or a path on the server's machine.
    root: str
    context: int | None
    # Where a LoRA adapter's weights come from. `root` is then its parent's.
    adapter: str | None = None


class Metrics(NamedTuple):
    block_size: int | None = None
    hybrid: bool = False
    speculative: bool = False
    started: bytes | None = None


def read_card(reply: Reply, wanted: str | None) -> Card:
    require_key_accepted(reply)
    require_up(reply)
    listed = reply.json().get("data")
    if reply.status != 200 or not isinstance(listed, list):
        raise ConfigurationError(
            f"--upstream does not lead to vLLM: /v1/models answered {reply.status} with no list of models."
        )
    return card_in(reply.json(), wanted)


def card_in(listing: Mapping[str, Any], wanted: str | None) -> Card:
    cards = {card["id"]: card for card in cards_in(listing) if isinstance(card.get("id"), str)}
    if not cards:
        raise BackendUnavailableError("The backend lists no model yet.")
    name = wanted or served_card(listing, None).get("id") or next(iter(cards))
    if name not in cards:
        raise ConfigurationError(
            f"The backend serves {', '.join(cards)}, and not {name}. Correct --model or drop it."
        )
    # A LoRA adapter has its parent's tokenizer and context.
    card = cards.get(str(cards[name].get("parent")), cards[name])
    context = card.get("max_model_len")
    adapter = str(cards[name].get("root") or name) if cards[name].get("parent") else None
    return Card(name, str(card.get("root") or name), context if isinstance(context, int) else None, adapter)


def read_metrics(reply: Reply) -> Metrics:
    if reply.status != 200:
        return Metrics()
    block, started = _BLOCK_SIZE.search(reply.content), _STARTED.search(reply.content)
    size = int(block[1]) if block else None
    return Metrics(
        block_size=size,
        hybrid=(size or 0) > _LARGEST_ATTENTION_BLOCK or bool(_MAMBA.search(reply.content)),
        speculative=b"vllm:spec_decode_" in reply.content,
        started=started[1] if started else None,
    )


def read_version(reply: Reply) -> str | None:
    version = reply.json().get("version")
    return version if reply.status == 200 and isinstance(version, str) else None


def speculation_keeps_ids(version: str | None) -> bool:
    """No probe can tell: before 0.34.0 the ids are lost only while other requests are being drafted."""
    found = re.match(r"(\d+)\.(\d+)\.(\d+)(rc|\.?dev)?", version or "")
    if found is None:
        return False
    release = (int(found[1]), int(found[2]), int(found[3]))
    return release > (0, 34, 0) or (release == (0, 34, 0) and not found[4])
