"""A Llama-style decoder, as four matrix products and five small steps for each layer."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gateway.engines.embedded.fused.inputs import PADDING, Inputs
from gateway.engines.embedded.fused.kernels import Heads, Kernels, Norm, Rotation
from gateway.engines.embedded.masked_forward import attention_windows
from gateway.engines.embedded.network import Network

# Named one by one, because a short check would miss a difference that shows only in long prompts.
MODEL_TYPES = ("llama", "ministral3", "mistral", "qwen2", "qwen3")
_HEAD_SIZES = (32, 64, 128, 256)
# The other kinds change their frequencies with the length of a forward.
_ROPE_TYPES = ("default", "linear", "llama3", "yarn")


class Linear(NamedTuple):
    weight: Tensor
    bias: Tensor | None

    def __call__(self, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, self.weight, self.bias)


class Layer(NamedTuple):
    attention_norm: Norm
    query_key_value: Linear
    head_norms: tuple[Norm, Norm] | None
    attention_output: Linear
    mlp_norm: Norm
    gate_and_up: Linear
    down: Linear


class Decoder:
    def __init__(self, network: Network) -> None:
        """Raises NotImplementedError for a model of another kind. The model's own forward still works after."""
        _require_supported(network)
        self._model = network.module.model
        self._rope = network.config.rope_parameters if network.config.model_type == "ministral3" else None
        config, attention = network.config, self._model.layers[0].self_attn
        self._scale: float = attention.scaling
        self.heads = Heads(config.num_attention_heads, config.num_key_value_heads, attention.head_dim)
        self.layers = [_layer(layer) for layer in self._model.layers]
        self.head = _joined(network.module.lm_head)

    def run(self, kernels: Kernels, inputs: Inputs, output: Tensor) -> None:
        """Fills `output` with the last hidden states of as many tokens as it has rows."""
        hidden = functional.embedding(inputs.tokens[: len(output)], self._model.embed_tokens.weight)
        rotation = self._rotation(hidden, inputs.positions[: len(output)])
        update = None
        for index, layer in enumerate(self.layers):
            projected = layer.query_key_value(kernels.add_and_norm(hidden, update, layer.attention_norm))
            kernels.rotate_and_store(index, projected, rotation, layer.head_norms)
            update = layer.attention_output(kernels.attend(index, projected, rotation))
            gate_and_up = layer.gate_and_up(kernels.add_and_norm(hidden, update, layer.mlp_norm))
            update = layer.down(kernels.gate(gate_and_up))
        normed = kernels.add_and_norm(hidden, update, _norm(self._model.norm))
        # Zero, unless some token's state is not a number. Then no row is, and whichever is scored shows it.
        real = inputs.written_slots[: len(output)] != PADDING
        fault = (normed.sum(-1, dtype=torch.float32) * 0).where(real, 0).sum()
        torch.add(normed, fault.to(normed.dtype), out=output)

    def _rotation(self, hidden: Tensor, positions: Tensor) -> Rotation:
        cos, sin = self._model.rotary_emb(hidden, positions[None])
        scale = torch.full_like(positions, self._scale, dtype=torch.float32)
        if self._rope:
            lengths = positions // self._rope["original_max_position_embeddings"]
            scale *= 1 + self._rope["llama_4_scaling_beta"] * lengths.log1p()
        return Rotation(cos[0].contiguous(), sin[0].contiguous(), scale)


def _require_supported(network: Network) -> None:
    config = network.config
    if network.module.config.model_type not in MODEL_TYPES:
        raise NotImplementedError(
            f"it is for {', '.join(MODEL_TYPES)}, and this is {network.module.config.model_type}"
        )
    if any(attention_windows(network).values()):
        raise NotImplementedError("the model has a sliding window")
    for name, value, known in (
        ("activation", config.hidden_act, ("silu",)),
        ("rope", config.rope_parameters["rope_type"], _ROPE_TYPES),
        ("head size", network.module.model.layers[0].self_attn.head_dim, _HEAD_SIZES),
        ("quantization", getattr(config, "quantization_config", None) and "on", (None,)),
    ):
        if value not in known:
            raise NotImplementedError(f"the model's {name} is {value}")


def _layer(layer: Any) -> Layer:
    attention, mlp = layer.self_attn, layer.mlp
    return Layer(
        _norm(layer.input_layernorm),
        _joined(attention.q_proj, attention.k_proj, attention.v_proj),
        (_norm(attention.q_norm), _norm(attention.k_norm)) if hasattr(attention, "q_norm") else None,
        _joined(attention.o_proj),
        _norm(layer.post_attention_layernorm),
        _joined(mlp.gate_proj, mlp.up_proj),
        _joined(mlp.down_proj),
    )


def _norm(module: Any) -> Norm:
    return Norm(module.weight, module.variance_epsilon)


def _joined(*linears: nn.Linear) -> Linear:
    """One product for them all. Their own weights become views of it, so that none is in memory twice."""
    if len(linears) == 1:
        return Linear(linears[0].weight, linears[0].bias)
    weight = torch.cat([linear.weight for linear in linears])
    start = 0
    for linear in linears:
        linear.weight = nn.Parameter(weight[start : start + linear.out_features], requires_grad=False)
        start += linear.out_features
    biased = linears[0].bias is not None
    return Linear(weight, torch.cat([linear.bias for linear in linears]) if biased else None)
