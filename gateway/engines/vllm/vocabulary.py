"""Finds the backend's tokenizer, proves that it is the same, and has it apply its chat template."""

import asyncio
import hashlib
from collections.abc import Hashable
from pathlib import Path

from gateway.core.errors import BackendError, ConfigurationError
from gateway.core.reads import Tokens
from gateway.engines.http.probes import accepted
from gateway.engines.templates.probes import PLAIN, PROBES, Probe, Rendered
from gateway.engines.tokenizer import PlainTokenizer
from gateway.engines.vllm.discovery import Card
from gateway.engines.vllm.probe_client import ProbeClient

# Rare words and several scripts reach the high ids, where related vocabularies part ways.
_SAMPLE = (
    ' the customer\'s 12345 refunds: {"Yes": no} A) naïve Überweisung платёж 결제 退款 🙂 photosynthesis'
)


class TokenizerCache:
    """Loading one takes up to seconds, and a backend that comes back usually has the same."""

    def __init__(self) -> None:
        self._key: Hashable = None
        self._tokenizer: PlainTokenizer | None = None

    async def load(self, chosen: str | None, card: Card) -> PlainTokenizer:
        return await asyncio.to_thread(self._load, chosen, card)

    def _load(self, chosen: str | None, card: Card) -> PlainTokenizer:
        source = chosen or card.root
        # The root may be a path in another container, and the served name is then often the Hub's.
        if (
            not chosen
            and source.startswith(("/", "."))
            and _stamp(source) is None
            and _is_hub_name(card.name)
        ):
            source = card.name
        key = (source, _stamp(source))
        if self._tokenizer is None or key != self._key:
            self._tokenizer, self._key = PlainTokenizer.load(source), key
        return self._tokenizer


def _stamp(source: str) -> bytes | None:
    """By content and not by date, because `tokenizers` never frees the word cache of one that is replaced."""
    path = Path(source).expanduser()
    try:
        with (path / "tokenizer.json" if path.is_dir() else path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None


def _is_hub_name(name: str) -> bool:
    return name.count("/") == 1 and not name.startswith(("/", "."))


async def templated(probe_client: ProbeClient, card: Card, probe: Probe) -> tuple[Tokens, int | None]:
    """The conversation as a prompt, and the context's length."""
    body = {"model": card.name, **probe.request, "chat_template_kwargs": {"enable_thinking": probe.thinking}}
    answer = accepted(await probe_client.post("/tokenize", body), "a chat message on /tokenize")
    tokens, context = answer.get("tokens"), answer.get("max_model_len")
    if (
        not isinstance(tokens, list)
        or not tokens
        or not all(type(t) is int and 0 <= t < 1 << 31 for t in tokens)
    ):
        raise BackendError("The backend's /tokenize gave no tokens.")
    return tuple(tokens), context if isinstance(context, int) else None


async def require_agreement(probe_client: ProbeClient, card: Card, tokenizer: PlainTokenizer) -> None:
    theirs, _ = await templated(probe_client, card, Probe("Check" + _SAMPLE))
    ours = tokenizer.encode(_SAMPLE)
    if max(theirs) < tokenizer.size:
        if any(theirs[start : start + len(ours)] == ours for start in range(len(theirs))):
            return
        # transformers replaces some tokenizers' rules for splitting. The ids must still mean the same.
        if _SAMPLE in tokenizer.decode(theirs):
            reply = await probe_client.post("/detokenize", {"model": card.name, "tokens": ours})
            if str(reply.json().get("prompt")).strip() == _SAMPLE.strip():
                return
    raise ConfigurationError(
        f"The gateway's tokenizer, {tokenizer.name}, is not the one that the backend uses for {card.name} "
        f"({card.root}). Pass --tokenizer with that model's tokenizer."
    )


async def render_probes(probe_client: ProbeClient, card: Card) -> tuple[Rendered, int]:
    """Also returns the context's length."""
    rendered, context = {}, None
    for probe in PROBES:
        try:
            rendered[probe], context = await templated(probe_client, card, probe)
        except ConfigurationError:
            if probe in PLAIN:
                raise
    context = card.context or context
    if not context:
        raise ConfigurationError("The backend gives max_model_len neither in /v1/models nor in /tokenize.")
    return rendered, context
