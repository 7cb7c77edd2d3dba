"""A DFlash drafter with random weights, for SmolLM2-135M and so for the Ultravox that holds it."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file

# The first two are the target's, whose embeddings and head the drafter borrows.
_WIDTH, _VOCABULARY, _INNER, _HEAD = 576, 49_152, 64, 64
_TARGET_LAYERS = [1, 27]


def build(folder: Path) -> None:
    config = {"architectures": ["DFlashDraftModel"], "model_type": "qwen3", "vocab_size": _VOCABULARY}
    config |= {"hidden_size": _WIDTH, "intermediate_size": _INNER, "num_hidden_layers": 1, "head_dim": _HEAD}
    config |= {"num_attention_heads": 3, "num_key_value_heads": 3, "max_position_embeddings": 8192}
    config |= {"dflash_config": {"mask_token_id": 0, "target_layer_ids": _TARGET_LAYERS}}
    (folder / "config.json").write_text(json.dumps(config))
    matrices = {
        "fc": (_WIDTH, _WIDTH * len(_TARGET_LAYERS)),
        **{f"layers.0.self_attn.{part}_proj": (3 * _HEAD, _WIDTH) for part in "qkv"},
        "layers.0.self_attn.o_proj": (_WIDTH, 3 * _HEAD),
        **{f"layers.0.mlp.{part}_proj": (_INNER, _WIDTH) for part in ("gate", "up")},
        "layers.0.mlp.down_proj": (_WIDTH, _INNER),
    }
    norms = {
        **dict.fromkeys(("norm", "hidden_norm"), _WIDTH),
        **{f"layers.0.{part}_layernorm": _WIDTH for part in ("input", "post_attention")},
        **{f"layers.0.self_attn.{part}_norm": _HEAD for part in "qk"},
    }
    weights = {f"{name}.weight": torch.normal(0, 0.02, shape) for name, shape in matrices.items()}
    weights |= {f"{name}.weight": torch.ones(size) for name, size in norms.items()}
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
