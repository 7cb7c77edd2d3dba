"""Puts the probes together: from a llama-server to a ModelInfo, and the way to read it."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from gateway.config.settings import Settings, flag_of
from gateway.core.errors import BackendError, ConfigurationError
from gateway.core.model_info import ModelInfo
from gateway.core.reads import Tokens
from gateway.engines.base import Call
from gateway.engines.families import family_of
from gateway.engines.http.client import Client
from gateway.engines.http.probes import Probes
from gateway.engines.llamacpp import vocabulary
from gateway.engines.llamacpp.discovery import Card, read_adapters
from gateway.engines.llamacpp.reader import TOP, LlamaReader
from gateway.engines.llamacpp.salts import Salts
from gateway.engines.llamacpp.tokenize_calls import TokenizeCalls
from gateway.engines.llamacpp.tokenizer import ServerTokenizer
from gateway.engines.templates.learn import learn_chat_templates
from gateway.engines.templates.probes import PLAIN

_PROBE_SECONDS = 90.0
# In logprob. No model is this sure that a reply starts with "^".
_CERTAIN = -0.01
_UNUSED_SETTINGS = ("tokenizer", "scores", "warm_prefix", "canvas", "narrow_canvas", "constrained", "dtype")


class Capabilities(NamedTuple):
    model: ModelInfo
    card: Card
    reader: LlamaReader


async def probe_capabilities(
    client: Client, settings: Settings, card: Card, tokenize: TokenizeCalls, salts: Salts
) -> Capabilities:
    if settings.model and settings.model not in card.names:
        raise ConfigurationError(
            f"The backend serves {card.names[0]}, and not {settings.model}. Correct --model or drop it."
        )
    if settings.media:
        raise ConfigurationError("The llamacpp backend does not support images or audio. Drop --media.")
    probes = Probes(client)
    adapters = await read_adapters(probes)
    pieces = await vocabulary.read_pieces(probes, card.vocabulary)
    rendered = await vocabulary.render_probes(probes, card.vocabulary)
    control = await vocabulary.control_tokens(probes, rendered, pieces)

    on_thread = partial(asyncio.get_running_loop().run_in_executor, tokenize.threads)
    tokenizer = await on_thread(ServerTokenizer, pieces, control, tokenize.ask)
    chat_templates = await on_thread(learn_chat_templates, rendered, tokenizer, settings.prompt_version)
    reader = LlamaReader(client, card, adapters, tokenizer, salts)
    await _require_exact_scores(
        reader, rendered[PLAIN[0]][: card.context - 1], await on_thread(tokenizer.encode, "^")
    )

    model = ModelInfo(
        name=settings.model or card.names[0],
        source=card.source,
        backend="llamacpp",
        family=family_of("llamacpp", f"{card.source} {card.names[0]}", settings.family),
        tokenizer=tokenizer,
        chat_templates=chat_templates,
        prompt_version=settings.prompt_version,
        context_limit=card.context,
        engine="llamacpp",
        dtype=card.precision,
        thinks=True,
        adapter=", ".join(f"{one.file} at {one.scale:g}" for one in adapters if one.scale) or None,
        planning_threads=tokenize.threads,
        findings=tuple(_findings(card, settings)),
    )
    return Capabilities(model, card, reader)


async def _require_exact_scores(reader: LlamaReader, prompt: Tokens, unlikely: Tokens) -> None:
    try:
        async with asyncio.timeout(_PROBE_SECONDS):
            scores = await reader.scores(list(prompt), unlikely[-1], TOP, Call())
    except BackendError as fault:
        raise ConfigurationError(
            f"llama-server can't give exact scores. {fault} Start it with a chat model, and with no grammar."
        ) from None
    if scores.by_token[unlikely[-1]] > _CERTAIN:
        raise ConfigurationError(
            "llama-server can't give exact scores: a bias changes those that it reports. Use another build."
        )


def _findings(card: Card, settings: Settings) -> Iterator[tuple[str, str]]:
    yield "llama.cpp", card.build
    yield "weights", f"{card.source}, {card.precision}"
    yield "slots", str(card.slots)
    yield "scores", f"from the top {TOP}, and further calls for candidates below them"
    for name in _UNUSED_SETTINGS:
        if getattr(settings, name) != Settings.model_fields[name].default:
            yield flag_of(name), "has no effect on this server"
