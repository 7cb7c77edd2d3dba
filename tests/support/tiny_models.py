"""Checkpoints with seeded random weights. Their answers mean nothing, but vLLM runs its real code on them."""

import json
import shutil
import string
from pathlib import Path
from typing import Any

import numpy
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from tests.support.standin import MASK, tokenizer_folder

_HIDDEN, _INNER, _HEAD = 64, 128, 32
_SHAPE = {
    "hidden_size": _HIDDEN,
    "intermediate_size": _INNER,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": _HEAD,
    "max_position_embeddings": 4096,
}
_MLP = {"gate_proj": (_INNER, _HIDDEN), "up_proj": (_INNER, _HIDDEN), "down_proj": (_HIDDEN, _INNER)}
_ATTENTION = {
    "q_proj": (2 * _HEAD, _HIDDEN),
    "k_proj": (_HEAD, _HIDDEN),
    "v_proj": (_HEAD, _HIDDEN),
    "o_proj": (_HIDDEN, 2 * _HEAD),
}
# The 8B's, whose original length is 16,384. With this one, short prompts reach the query scale.
_NEMOTRON_ROPE = {
    "rope_type": "yarn",
    "rope_theta": 1_000_000.0,
    "factor": 16.0,
    "original_max_position_embeddings": 256,
    "beta_fast": 32.0,
    "beta_slow": 1.0,
    "mscale": 1.0,
    "mscale_all_dim": 1.0,
    "llama_4_scaling_beta": 0.1,
}
_NEMOTRON_TEMPLATE = (
    "<|im_start|>system\n<|im_end|>\n{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n<think></think>{% endif %}"
)
DECISION_PROMPT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
_GEMMA_TEMPLATE = (
    "<bos>{% for m in messages %}<|turn>{{ m.role }}\n{{ m.content }}<turn|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|turn>model\n{% endif %}"
)


def nemotron(folder: Path) -> Path:
    size = _write_tokenizer(folder, "chatml", _NEMOTRON_TEMPLATE, "<|im_end|>")
    config = {"architectures": ["NemotronLabsDiffusionModel"], "model_type": "nemotron_labs_diffusion"}
    config |= {**_SHAPE, "vocab_size": size, "mask_token_id": MASK, "block_size": 32, "eos_token_id": 11}
    config |= {"rope_parameters": _NEMOTRON_ROPE, "rms_norm_eps": 1e-5, "hidden_act": "silu"}
    config |= {"sliding_window": None, "tie_word_embeddings": False, "use_cache": False, "bos_token_id": 1}
    _write_json(folder / "config.json", config)
    shapes = {"encoder.embed_tokens": (size, _HIDDEN), "encoder.norm": (_HIDDEN,)}
    shapes["diffusion_head"] = (size, _HIDDEN)
    for index in range(2):
        shapes |= _layer(f"encoder.layers.{index}", ("input", "post_attention"))
    _write_weights(folder, {f"{name}.weight": shape for name, shape in shapes.items()}, norm_spread=0.2)
    return folder


def nemotron_for_decision(folder: Path) -> Path:
    """Nemotron's weights, as a model that was tuned for decisions. The prompt is made up."""
    config = json.loads((nemotron(folder) / "config.json").read_text())
    _write_json(
        folder / "config.json",
        config | {"architectures": ["NemotronForDecision"], "model_type": "ministral3"},
    )
    mask = Tokenizer.from_file(str(folder / "tokenizer.json")).id_to_token(MASK)
    (folder / "decision_template.jinja").write_text(DECISION_PROMPT.format("{{ decision_content }}") + mask)
    labels = {"choice": list(string.ascii_letters[:30]), "score": list(string.digits), "noul": ["A", "B"]}
    limits = {"max_questions": 64, "max_input_tokens": 1024}
    _write_json(folder / "decision.json", {"noul_options": ["false", "true"], "labels": labels} | limits)
    return folder


def qwen3(folder: Path) -> Path:
    """A chat model for which vLLM has a /v1/systemone, though it was not tuned for decisions."""
    size = _write_tokenizer(folder, "chatml", _NEMOTRON_TEMPLATE, "<|im_end|>")
    config = {"architectures": ["Qwen3ForCausalLM"], "model_type": "qwen3", "tie_word_embeddings": True}
    _write_json(folder / "config.json", config | {**_SHAPE, "vocab_size": size, "eos_token_id": 11})
    shapes = {"model.embed_tokens": (size, _HIDDEN), "model.norm": (_HIDDEN,)}
    for index in range(2):
        shapes |= _layer(f"model.layers.{index}", ("input", "post_attention"))
        shapes |= {f"model.layers.{index}.self_attn.{part}_norm": (_HEAD,) for part in "qk"}
    _write_weights(folder, {f"{name}.weight": shape for name, shape in shapes.items()})
    return folder


def diffusion_gemma(folder: Path) -> Path:
    size = _write_tokenizer(folder, "gemma", _GEMMA_TEMPLATE, "<turn|>")
    text = {**_SHAPE, "vocab_size": size, "global_head_dim": _HEAD, "num_global_key_value_heads": 1}
    config = {"architectures": ["DiffusionGemmaForBlockDiffusion"], "model_type": "diffusion_gemma"}
    config |= {"canvas_length": 32, "text_config": text | {"eos_token_id": 106, "bos_token_id": 1}}
    _write_json(folder / "config.json", config)
    schedule = {"max_denoising_steps": 4, "stability_threshold": 1, "t_min": 0.4, "t_max": 0.8}
    sampler = {"_cls_name": "EntropyBoundSamplerConfig", "entropy_bound": 0.1}
    _write_json(
        folder / "generation_config.json",
        schedule | {"confidence_threshold": 0.005, "sampler_config": sampler, "eos_token_id": 106},
    )
    shapes = {"embed_tokens": (size, _HIDDEN), "norm": (_HIDDEN,), "self_conditioning.pre_norm": (_HIDDEN,)}
    shapes |= {f"self_conditioning.{name}": shape for name, shape in _MLP.items()}
    for index in range(2):
        shapes |= _layer(
            f"layers.{index}", ("input", "post_attention", "pre_feedforward", "post_feedforward")
        )
        shapes |= {f"layers.{index}.self_attn.{part}_norm": (_HEAD,) for part in "qk"}
    # The last layer attends globally, and such a layer's values are its keys.
    del shapes["layers.1.self_attn.v_proj"]
    weights = {f"model.decoder.{name}.weight": shape for name, shape in shapes.items()}
    _write_weights(
        folder, weights | {f"model.decoder.layers.{index}.layer_scalar": (1,) for index in range(2)}
    )
    return folder


def _layer(prefix: str, norms: tuple[str, ...]) -> dict[str, tuple[int, ...]]:
    return {
        **{f"{prefix}.mlp.{name}": shape for name, shape in _MLP.items()},
        **{f"{prefix}.self_attn.{name}": shape for name, shape in _ATTENTION.items()},
        **{f"{prefix}.{name}_layernorm": (_HIDDEN,) for name in norms},
    }


def _write_tokenizer(folder: Path, kind: str, template: str, end_of_turn: str) -> int:
    """The stand-in's small vocabulary. Triton's interpreter takes time in proportion to its size."""
    folder.mkdir(parents=True, exist_ok=True)
    definition = Path(shutil.copy(tokenizer_folder(kind) / "tokenizer.json", folder))
    _write_json(
        folder / "tokenizer_config.json",
        {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": template}
        | {"eos_token": end_of_turn, "pad_token": "<pad>", "bos_token": "<bos>"},
    )
    return len(json.loads(definition.read_text())["model"]["vocab"])


def _write_weights(folder: Path, shapes: dict[str, tuple[int, ...]], norm_spread: float = 0) -> None:
    """Norm weights are spread around 1. Were they all 1, a loader that missed them would pass."""
    matrices, norms = numpy.random.default_rng(0), numpy.random.default_rng(1)
    tensors = {
        name: (
            norms.normal(1, norm_spread, shape) if len(shape) == 1 else matrices.normal(0, 0.12, shape)
        ).astype("float32")
        for name, shape in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content))
