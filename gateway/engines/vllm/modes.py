"""Finds out how the server runs its model. Versions don't tell: a source build calls itself 0.1.dev."""

import asyncio
import re
from pathlib import Path

import orjson

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.core.model_info import Backend
from gateway.core.reads import Tokens
from gateway.engines import nemotron
from gateway.engines.http.client import Reply
from gateway.engines.http.probes import accepted, failure
from gateway.engines.tokenizer import PlainTokenizer
from gateway.engines.vllm import replies
from gateway.engines.vllm.discovery import Card
from gateway.engines.vllm.probe_client import ProbeClient

_WIDTH = re.compile(r"must (?:hold|contain) exactly (\d+)")
_LINEAR = re.compile(r"masked_diffusion|linear.spec", re.IGNORECASE)
_TUNED = re.compile(r"Decision|Decide|JointSchema")
_NEMOTRON = re.compile(r"nemotron.*(?:diffusion|deciffusion)", re.IGNORECASE)

_WAYS_OUT = (
    "Install the plug-in beside vLLM (pip install ./vllm-plugin, in this project's repository) and restart it. "
    "If it is installed, look for vllm-seeded-reads in vLLM's log, which says why it is off. "
    """Or restart vLLM with --hf-overrides '{"ar_mode": true}', which needs no plug-in, or """
    "build it from commit b90977397b80 of github.com/pst2154/vllm."
)


async def find_mode(
    probe_client: ProbeClient, settings: Settings, card: Card, tokenizer: PlainTokenizer, prompt: Tokens
) -> tuple[Backend, int]:
    """The backend, and the served canvas's width or 0."""
    plain = {"model": card.name, "prompt": prompt, "max_tokens": 1, "temperature": 1}
    # Only diffusion models refuse a seed for sampling.
    reply = await probe_client.complete({**plain, "seed": 0})
    backend: Backend
    if reply.status == 200:
        replies.choices(reply.json(), 1)
        width = 0
        if settings.backend == "auto":
            backend = await asyncio.to_thread(_by_checkpoint, card)
        else:
            backend = "nemotron-ar" if settings.backend == "nemotron-ar" else "ar"
    elif reply.status == 400:
        width = await _served_width(probe_client, plain)
        backend = "nemotron" if tokenizer.control_id("<turn|>") is None else "gemma"
    else:
        raise failure(reply, "a one-token completion")

    if backend.startswith("nemotron") and settings.mask_token_id >= tokenizer.size:
        raise ConfigurationError(f"--mask-token-id must be below {tokenizer.size}, the vocabulary's size.")
    if backend == "nemotron":
        await _require_seeded(probe_client, card, tokenizer, prompt, width, settings.mask_token_id)
    if settings.backend not in ("auto", backend):
        how = "as a diffusion model" if width else "autoregressively"
        raise ConfigurationError(
            f"--backend is {settings.backend}, but the server runs {card.name} {how}, which is read with "
            f"--backend {backend if width else 'ar or nemotron-ar'}. Drop the flag, or restart vLLM."
        )
    return backend, width


def _by_checkpoint(card: Card) -> Backend:
    """In ar_mode Nemotron behaves like any other model, so only its name or its files can tell."""
    try:
        config = orjson.loads((Path(card.root) / "config.json").read_bytes())
        is_nemotron = config["model_type"] == nemotron.MODEL_TYPE
    except (OSError, ValueError, KeyError, TypeError):
        return "nemotron-ar" if any(map(_NEMOTRON.search, (card.root, card.name))) else "ar"
    if _TUNED.search(str(config.get("architectures"))):
        raise ConfigurationError(
            f"{card.name} was tuned for decisions, but the backend's /v1/systemone doesn't answer. Look for "
            '"Decisions endpoints disabled" in vLLM\'s log, and have any proxy pass that route.'
        )
    return "nemotron-ar" if is_nemotron else "ar"


async def _served_width(probe_client: ProbeClient, plain: dict[str, object]) -> int:
    """The refusal of a canvas that is too short names the right length."""
    body = {**plain, "vllm_xargs": {"diffusion_read_only": True, "diffusion_seed_canvas": [0]}}
    reply = await probe_client.complete(body)
    if found := _WIDTH.search(reply.error()):
        return int(found[1])
    _refuse_linear(reply)
    if reply.status == 200:
        raise ConfigurationError(
            "The backend runs a diffusion model and ignores seeded canvases. They need vLLM 0.31.0 or later."
        )
    raise failure(reply, "a seeded canvas")


async def _require_seeded(
    probe_client: ProbeClient, card: Card, tokenizer: PlainTokenizer, prompt: Tokens, width: int, mask: int
) -> None:
    """Stock vLLM checks a seed and then ignores it. One that honours it echoes even unlikely tokens."""
    unlikely = [token for token in tokenizer.encode("q^Z|x~7`") if token != mask]
    seed = [unlikely[position % len(unlikely)] for position in range(width - 1)] + [mask]
    reply = await probe_client.complete(
        {
            "model": card.name,
            "prompt": prompt,
            "max_tokens": width,
            "temperature": 0,
            "ignore_eos": True,
            "return_token_ids": True,
            "vllm_xargs": {"diffusion_read_only": True, "diffusion_seed_canvas": seed},
        }
    )
    _refuse_linear(reply)
    if "seeded mask position" in reply.error():
        raise ConfigurationError(f"The backend's mask token is not {mask}. Correct --mask-token-id.")
    [choice] = replies.choices(accepted(reply, "a seeded canvas"), 1)
    if list(replies.emitted_tokens(choice, width)[: width - 1]) != seed[:-1]:
        raise ConfigurationError(
            f"The backend runs {card.name} in diffusion mode, but it ignores the seeded canvas, as stock "
            f"vLLM does for Nemotron, so its scores would mean nothing. {_WAYS_OUT}"
        )


def _refuse_linear(reply: Reply) -> None:
    if reply.status == 400 and _LINEAR.search(reply.error()):
        raise ConfigurationError(
            'The backend runs linear speculation ("algorithm": "linear_spec"), which can\'t score a canvas.'
            """ Restart vLLM with masked_diffusion, or with --hf-overrides '{"ar_mode": true}'."""
        )
