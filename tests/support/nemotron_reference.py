"""Nemotron-Labs-Diffusion's read in plain float64 torch. It shares no code with vLLM or transformers."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import torch
from safetensors.torch import load_file

Mistake = Literal[
    "causal canvas", "bidirectional prompt", "shifted rows", "no query scale", "no yarn", "mask kept"
]
MISTAKES: tuple[Mistake, ...] = get_args(Mistake)


def read(
    folder: Path, prompt: Sequence[int], canvas: Sequence[int], mistake: Mistake | None = None
) -> torch.Tensor:
    """Logprobs over the vocabulary, a row for each canvas position.

    A `mistake` gives what a wrong implementation would. The query scale shows only past the
    rope's original length.
    """
    config = json.loads((folder / "config.json").read_text())
    weights = {
        name.removeprefix("encoder.").removesuffix(".weight"): tensor.double()
        for name, tensor in load_file(folder / "model.safetensors").items()
    }
    tokens = torch.tensor([*prompt, *canvas])
    visible = torch.ones(len(tokens), len(tokens), dtype=torch.bool).tril()
    if mistake != "causal canvas":
        visible[len(prompt) :] = True
    if mistake == "bidirectional prompt":
        visible[:, : len(prompt)] = True

    def norm(name: str, x: torch.Tensor) -> torch.Tensor:
        return weights[name] * x / (x.square().mean(-1, keepdim=True) + config["rms_norm_eps"]).sqrt()

    hidden = weights["embed_tokens"][tokens]
    for index in range(config["num_hidden_layers"]):
        layer = f"layers.{index}"
        x = norm(f"{layer}.input_layernorm", hidden)
        q, k, v = (x @ weights[f"{layer}.self_attn.{part}_proj"].T for part in "qkv")
        hidden = hidden + _attend(config, q, k, v, visible, mistake) @ weights[f"{layer}.self_attn.o_proj"].T
        x = norm(f"{layer}.post_attention_layernorm", hidden)
        limiter, up = (x @ weights[f"{layer}.mlp.{part}_proj"].T for part in ("gate", "up"))
        hidden = hidden + (limiter * limiter.sigmoid() * up) @ weights[f"{layer}.mlp.down_proj"].T

    first = len(prompt) - (mistake == "shifted rows")
    logits = norm("norm", hidden[first : first + len(canvas)]) @ weights["diffusion_head"].T
    if mistake != "mask kept":
        logits[:, config["mask_token_id"]] = -math.inf
    return logits.log_softmax(-1)


def _attend(
    config: dict[str, Any],
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    visible: torch.Tensor,
    mistake: Mistake | None,
) -> torch.Tensor:
    rope, size = config["rope_parameters"], config["head_dim"]
    q, k, v = (x.unflatten(1, (-1, size)).transpose(0, 1) for x in (q, k, v))
    k, v = (x.repeat_interleave(len(q) // len(x), 0) for x in (k, v))
    positions = torch.arange(len(visible), dtype=torch.float64)[:, None]
    angles = positions * _frequencies(rope, size, yarn=mistake != "no yarn")
    q, k = _rotate(q, angles), _rotate(k, angles)
    if mistake != "no query scale":
        laps = positions // rope["original_max_position_embeddings"]
        q = q * (1 + rope["llama_4_scaling_beta"] * laps.log1p())
    scores = (q @ k.mT / math.sqrt(size)).masked_fill(~visible, -math.inf)
    return (scores.softmax(-1) @ v).transpose(0, 1).flatten(1)


def _frequencies(rope: dict[str, Any], size: int, yarn: bool) -> torch.Tensor:
    """YaRN keeps the fast pairs, slows the slow ones by its factor, and blends those between."""
    pairs = torch.arange(size // 2, dtype=torch.float64)
    plain: torch.Tensor = rope["rope_theta"] ** (-2 * pairs / size)
    if not yarn:
        return plain

    def pair_that_turns(times: float) -> float:
        wavelength = rope["original_max_position_embeddings"] / times
        return size / 2 * math.log(wavelength / math.tau, rope["rope_theta"])

    low = max(math.floor(pair_that_turns(rope["beta_fast"])), 0)
    high = math.ceil(pair_that_turns(rope["beta_slow"]))
    return torch.lerp(plain, plain / rope["factor"], ((pairs - low) / (high - low)).clamp(0, 1))


def _rotate(x: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    # The checkpoints' two mscales are equal, so YaRN's attention factor is 1.
    turned = torch.complex(*x.chunk(2, -1)) * torch.polar(torch.ones_like(angles), angles)
    return torch.cat([turned.real, turned.imag], -1)
