"""A DFlash drafter with random weights, for the tiny Gemma 4. vLLM lets no drafter into an Ultravox."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file

from tests.support.speech.gemma4 import VOCABULARY, WIDTH

_INNER, _HEAD = 64, 32
_TARGET_LAYERS = [0, 1]


def build(folder: Path) -> None:
    config = {"architectures": ["DFlashDraftModel"], "model_type": "qwen3", "vocab_size": VOCABULARY}
    config |= {"hidden_size": WIDTH, "intermediate_size": _INNER, "num_hidden_layers": 1, "head_dim": _HEAD}
    config |= {"num_attention_heads": 2, "num_key_value_heads": 2, "max_position_embeddings": 8192}
    config |= {"dflash_config": {"mask_token_id": 0, "target_layer_ids": _TARGET_LAYERS}}
    (folder / "config.json").write_text(json.dumps(config))
    matrices = {
        "fc": (WIDTH, WIDTH * len(_TARGET_LAYERS)),
        **{f"layers.0.self_attn.{part}_proj": (2 * _HEAD, WIDTH) for part in "qkv"},
        "layers.0.self_attn.o_proj": (WIDTH, 2 * _HEAD),
        **{f"layers.0.mlp.{part}_proj": (_INNER, WIDTH) for part in ("gate", "up")},
        "layers.0.mlp.down_proj": (WIDTH, _INNER),
    }
    norms = {
        **dict.fromkeys(("norm", "hidden_norm"), WIDTH),
        **{f"layers.0.{part}_layernorm": WIDTH for part in ("input", "post_attention")},
        **{f"layers.0.self_attn.{part}_norm": _HEAD for part in "qk"},
    }
    weights = {f"{name}.weight": torch.normal(0, 0.02, shape) for name, shape in matrices.items()}
    weights |= {f"{name}.weight": torch.ones(size) for name, size in norms.items()}
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
