"""Puts the probes together: from a URL to a ModelInfo, and the way to speak to its server."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.core.model_info import Backend, CanvasRules, ModelInfo
from gateway.core.reads import Canvas, Read
from gateway.engines import nemotron
from gateway.engines.detection import served_card
from gateway.engines.families import family_of
from gateway.engines.templates import thoughts
from gateway.engines.templates.learn import learn_chat_templates, with_empty_thought
from gateway.engines.templates.probes import MESSAGES, PLAIN
from gateway.engines.tuned_models import TunedForDecisionsError, has_own_prompt
from gateway.engines.vllm import discovery, vocabulary
from gateway.engines.vllm.discovery import Card, Metrics
from gateway.engines.vllm.modes import find_mode
from gateway.engines.vllm.probe_client import ProbeClient
from gateway.engines.vllm.scores import ScoreProbe
from gateway.engines.vllm.wire import Served

_MEDIA: dict[Backend, frozenset[str]] = {"ar": frozenset({"image", "audio"}), "gemma": frozenset({"image"})}
# For --warm-prefix on, when the server doesn't say.
_USUAL_BLOCK = 16


class Capabilities(NamedTuple):
    model: ModelInfo
    served: Served
    card: Card
    metrics: Metrics
    # The smallest read that this server takes.
    sample: Read


async def probe_capabilities(
    probe_client: ProbeClient, settings: Settings, tokenizers: vocabulary.TokenizerCache
) -> Capabilities:
    listing = await probe_client.get("/v1/models")
    card = discovery.read_card(listing, settings.model)
    metrics = discovery.read_metrics(await probe_client.get("/metrics"))
    version = discovery.read_version(await probe_client.get("/version"))
    unsafe = metrics.speculative and not discovery.speculation_keeps_ids(version)
    # vLLM's own route scores by logprob_token_ids too, so it is not tried where that could crash a worker.
    if settings.backend == "auto" and not unsafe and settings.scores != "top-k":
        is_vllm = served_card(listing.json(), card.name).get("owned_by") == "vllm"
        if is_vllm and await has_own_prompt(probe_client, card.name):
            raise TunedForDecisionsError
    tokenizer = await tokenizers.load(settings.tokenizer, card)
    await vocabulary.require_agreement(probe_client, card, tokenizer)
    rendered, context = await vocabulary.render_probes(probe_client, card)
    chat_templates = learn_chat_templates(rendered, tokenizer, settings.prompt_version)
    chat_template, prompt = chat_templates[settings.prompt_version], rendered[PLAIN[0]]
    backend, width = await find_mode(probe_client, settings, card, tokenizer, prompt)
    media = _media(settings, backend)

    rules = canvas = None
    mask = settings.mask_token_id
    if backend == "nemotron":
        rules = nemotron.canvas_rules(tokenizer, chat_template.end_of_turn, width, mask, narrow=False)
        canvas = Canvas((mask, chat_template.end_of_turn, *[rules.pad] * width)[:width], (0,))
    elif backend == "gemma":
        chat_template, added = with_empty_thought(chat_template, tokenizer)
        chat_templates = {
            version: with_empty_thought(own, tokenizer)[0] for version, own in chat_templates.items()
        }
        widest = min(width, settings.canvas or width)
        rules = CanvasRules(widest, tokenizer.control_id("<pad>") or 0, None, settings.canvas_step, added)
        canvas = Canvas((rules.pad,), (0,))

    warm = settings.warm_prefix == "on" or (settings.warm_prefix == "auto" and metrics.hybrid)
    served = Served(
        card.name,
        backend,
        context,
        constrained=settings.constrained and backend == "gemma",
        narrow=backend == "gemma",
        mask=rules.mask if rules else None,
        warm_block=(metrics.block_size or _USUAL_BLOCK) if warm else None,
        thought_closer=chat_template.thinking.closing[0] if chat_template.thinking else None,
        thought_opener=tokenizer.encode_template(thoughts.GEMMA.opener + thoughts.GEMMA.after_opener),
    )
    sample = Read((prompt,), tuple(tokenizer.encode(text)[-1] for text in "Qz^"), canvas)
    probe = ScoreProbe(probe_client, served, sample, tokenizer.size)
    if backend == "gemma" and rules and canvas and not await probe.takes(canvas):
        # 0.31.0 takes narrow canvases only with async scheduling.
        rules = replace(rules, width=width, width_step=None)
        sample = sample._replace(canvas=Canvas((rules.pad,) * width, (0,)))
        probe = ScoreProbe(probe_client, served, sample, tokenizer.size)
    if backend == "nemotron" and rules and settings.narrow_canvas:
        narrowing = replace(served, narrow=True)
        if await ScoreProbe(probe_client, narrowing, sample, tokenizer.size).takes(
            Canvas((mask, chat_template.end_of_turn), (0,))
        ):
            rules = replace(rules, width=min(width, settings.canvas or width), width_step=1)
            probe = ScoreProbe(probe_client, narrowing, sample, tokenizer.size)
    served, reason = await _find_scores(probe, settings, diffusion=bool(width), unsafe=unsafe)
    if media:
        if chat_template.needs_prefill and not chat_template.takes_prefill:
            raise ConfigurationError(
                "Media go through the backend's chat route, where this model's template stops short of the "
                "answer and takes no start of a reply. Drop --media, or serve a model that needn't think first."
            )
        served = await ScoreProbe(probe_client, served, sample, tokenizer.size).with_chat(MESSAGES[0])

    model = ModelInfo(
        name=card.name,
        source=card.root,
        backend=backend,
        family=family_of(backend, f"{card.root} {card.name}", settings.family),
        tokenizer=tokenizer,
        chat_templates=chat_templates,
        prompt_version=settings.prompt_version,
        context_limit=context,
        canvas=rules,
        suffix=(mask,) if backend == "nemotron-ar" else (),
        thinks=backend in ("gemma", "ar"),
        media=media,
        adapter=card.adapter,
    )
    findings = (("vLLM", version or "version unknown"), *_findings(model, served, settings, width, reason))
    return Capabilities(replace(model, findings=findings), served, card, metrics, sample)


async def _find_scores(
    probe: ScoreProbe, settings: Settings, *, diffusion: bool, unsafe: bool
) -> tuple[Served, str]:
    """Also says why top-k is used, if it is."""
    if settings.scores == "top-k":
        if diffusion:
            raise ConfigurationError("--scores top-k works only with autoregressive servers. Drop the flag.")
        return await probe.with_top_k(), "--scores says so"
    if settings.scores == "auto" and unsafe and not diffusion:
        # Not even tried: beside a request that is being drafted, it can crash the worker.
        return await probe.with_top_k(), "speculative decoding breaks logprob_token_ids before vLLM 0.34.0"
    if served := await probe.with_ids():
        return served, ""
    reason = "the server ignores logprob_token_ids, or fails on it"
    if diffusion:
        raise ConfigurationError(f"The backend can't score a canvas: {reason}. Use a newer vLLM.")
    if settings.scores == "ids":
        raise ConfigurationError(f"--scores is ids, but {reason}. Use --scores top-k.")
    return await probe.with_top_k(), reason


def _media(settings: Settings, backend: Backend) -> frozenset[str]:
    possible = _MEDIA.get(backend, frozenset())
    if impossible := set(settings.media) - possible:
        raise ConfigurationError(
            f"The {backend} backend does not take {' or '.join(sorted(impossible))}. Take it out of --media."
        )
    if not settings.media and backend == "gemma" and settings.compat == "vllm-example":
        return possible
    return frozenset(settings.media)


def _findings(
    model: ModelInfo, served: Served, settings: Settings, width: int, reason: str
) -> Iterator[tuple[str, str]]:
    if served.top_k is None:
        yield "scores", f"by logprob_token_ids, up to {served.cap} a call"
    else:
        yield "scores", f"from the top {served.top_k}, and one call for each candidate below them: {reason}"
    if served.normalised:
        yield "label mass", "known"
    else:
        yield (
            "label mass",
            f"unknown: {'reads are constrained' if served.constrained else 'scores are logits'}",
        )
    if model.canvas:
        step = model.canvas.width_step
        used = f"up to {model.canvas.width} used, in steps of {step}" if step else "always used whole"
        yield "served canvas", f"{width} tokens, {used}"
    if model.backend.startswith("nemotron"):
        yield "mask token", f"{settings.mask_token_id}, {model.tokenizer.decode((settings.mask_token_id,))!r}"
    yield "shared prefixes", "sent ahead of their reads" if served.warm_block else "sent with their reads"
    if settings.canvas and (model.canvas is None or model.canvas.width != settings.canvas):
        yield "--canvas", "has no effect on this server"
    if settings.narrow_canvas and not (model.backend == "nemotron" and served.narrow):
        yield "--narrow-canvas", "has no effect on this server"
    if settings.constrained and not served.constrained:
        yield "--constrained", "has no effect on this server"
