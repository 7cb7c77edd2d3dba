"""An encoder's config.json and safetensors, in one form for all the families that the gateway runs itself."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from safetensors import safe_open

from gateway.learners.learner import Vectors

_BERT = {
    "tokens": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "segments": "embeddings.token_type_embeddings",
    "first_norm": "embeddings.LayerNorm",
    "{}.attention": "encoder.layer.{}.attention.self.query|key|value",
    "{}.mix": "encoder.layer.{}.attention.output.dense",
    "{}.attention_norm": "encoder.layer.{}.attention.output.LayerNorm",
    "{}.up": "encoder.layer.{}.intermediate.dense",
    "{}.down": "encoder.layer.{}.output.dense",
    "{}.dense_norm": "encoder.layer.{}.output.LayerNorm",
}
_MPNET = _BERT | {
    "distances": "encoder.relative_attention_bias",
    "{}.attention": "encoder.layer.{}.attention.attn.q|k|v",
    "{}.mix": "encoder.layer.{}.attention.attn.o",
    "{}.attention_norm": "encoder.layer.{}.attention.LayerNorm",
}
_DISTILBERT = _BERT | {
    "{}.attention": "transformer.layer.{}.attention.q_lin|k_lin|v_lin",
    "{}.mix": "transformer.layer.{}.attention.out_lin",
    "{}.attention_norm": "transformer.layer.{}.sa_layer_norm",
    "{}.up": "transformer.layer.{}.ffn.lin1",
    "{}.down": "transformer.layer.{}.ffn.lin2",
    "{}.dense_norm": "transformer.layer.{}.output_layer_norm",
}
_MODERNBERT = {
    "tokens": "embeddings.tok_embeddings",
    "first_norm": "embeddings.norm",
    "last_norm": "final_norm",
    "{}.attention": "layers.{}.attn.Wqkv",
    "{}.mix": "layers.{}.attn.Wo",
    "{}.attention_norm": "layers.{}.attn_norm",
    "{}.up": "layers.{}.mlp.Wi",
    "{}.down": "layers.{}.mlp.Wo",
    "{}.dense_norm": "layers.{}.mlp_norm",
}
# By `model_type`: our name for each part, and the checkpoint's. Those with a | are stacked into one.
FAMILIES = {
    "bert": _BERT, "roberta": _BERT, "xlm-roberta": _BERT, "camembert": _BERT, "electra": _BERT,
    "distilbert": _DISTILBERT, "mpnet": _MPNET, "modernbert": _MODERNBERT,
}  # fmt: skip
_COUNT_FROM_PADDING = ("roberta", "xlm-roberta", "camembert", "mpnet")
_TASK_PREFIX = re.compile(r"^(bert|roberta|electra|distilbert|mpnet|model)\.")
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}
_MPNET_FARTHEST = 128


class Attention(NamedTuple):
    """Of one layer."""

    # The base of its rotary positions, if it has those.
    theta: float | None = None
    # How far a token can see, if not everywhere.
    reach: int | None = None


@dataclass(frozen=True)
class Architecture:
    family: str
    heads: int
    layers: tuple[Attention, ...]
    epsilon: float
    first_position: int
    most_tokens: int

    @classmethod
    def of(cls, config: Any) -> "Architecture | None":
        """None for one that only its own ONNX file can run."""
        if not isinstance(config, dict) or (family := config.get("model_type")) not in FAMILIES:
            return None

        def given(*names: str, default: Any = None) -> Any:
            return next((config[name] for name in names if config.get(name) is not None), default)

        is_usual = (
            given("hidden_act", "activation", "hidden_activation", default="gelu") == "gelu"
            and given("position_embedding_type", default="absolute") in ("absolute", "sans_pos")
            and given("embedding_size") in (None, given("hidden_size", "dim"))
            and not given("is_decoder")
            # One with code of its own may borrow a family's name and compute something else.
            and not given("auto_map")
            and all(
                one.get("rope_type", "default") == "default"
                for one in given("rope_parameters", default={}).values()
            )
        )
        count = given("num_hidden_layers", "n_layers")
        first = given("pad_token_id", default=1) + 1 if family in _COUNT_FROM_PADDING else 0
        return (
            cls(
                family,
                given("num_attention_heads", "n_heads"),
                tuple(
                    _modern_attention(config, at) if family == "modernbert" else Attention()
                    for at in range(count)
                ),
                float(given("norm_eps", "layer_norm_eps", default=1e-12)),
                first,
                given("max_position_embeddings", default=512) - first,
            )
            if is_usual
            else None
        )

    def spelled(self) -> str:
        """Profiles hold a digest of it, since the same weights could be run in other ways."""
        layers = [[float(one.theta or 0), one.reach] for one in self.layers]
        return json.dumps([self.family, self.heads, layers, self.epsilon, self.first_position])

    @property
    def is_modern(self) -> bool:
        """It normalises before each part and not after, and its dense part is gated."""
        return self.family == "modernbert"


def _modern_attention(config: Mapping[str, Any], layer: int) -> Attention:
    kinds = config.get("layer_types")
    is_local = (
        kinds[layer] == "sliding_attention"
        if kinds
        else layer % config.get("global_attn_every_n_layers", 3) > 0
    )
    theta = (config.get("local_rope_theta", 1e4) if is_local else None) or config.get(
        "global_rope_theta", 1.6e5
    )
    rope = (config.get("rope_parameters") or {}).get(
        "sliding_attention" if is_local else "full_attention", {}
    )
    return Attention(
        rope.get("rope_theta", theta), config.get("local_attention", 128) // 2 if is_local else None
    )


class Checkpoint:
    """Raises KeyError where the file lacks a part."""

    def __init__(self, architecture: Architecture, path: Path) -> None:
        self.architecture = architecture
        # All at once, so that a later change to the file can't reach an encoder that is tuned on a reload.
        with safe_open(path, "np") as file:
            keys = file.keys()
            if any(file.get_slice(key).get_dtype() == "BF16" for key in keys):
                # It teaches numpy that type, and takes half a second to.
                import ml_dtypes  # noqa: F401
            self._tensors = {_plain(key): file.get_tensor(key) for key in keys}

    def has(self, part: str, kind: str = "weight") -> bool:
        return any(name in self._tensors for name in self._names(part, kind))

    def read(self, part: str, kind: str = "weight") -> Vectors:
        """A matrix has a row for each output."""
        tensors = [self._tensors[name] for name in self._names(part, kind)]
        return numpy.asarray(tensors[0] if len(tensors) == 1 else numpy.concatenate(tensors), numpy.float32)

    @cached_property
    def tokens(self) -> Vectors:
        return self.read("tokens")

    @cached_property
    def positions(self) -> Vectors | None:
        """What is added to the token at each place."""
        if not self.has("positions"):
            return None
        positions = self.read("positions")[self.architecture.first_position :]
        return positions + self.read("segments")[0] if self.has("segments") else positions

    def attention_bias(self, attention: Attention, length: int) -> Vectors | None:
        """By head, by the token that looks, and by the one that it looks at."""
        offsets = numpy.arange(length) - numpy.arange(length)[:, None]
        if attention.reach is not None:
            return numpy.where(abs(offsets) <= attention.reach, 0, -1e4).astype(numpy.float32)[None]
        if self._distances is None:
            return None
        return numpy.ascontiguousarray(
            self._distances[_buckets(offsets, len(self._distances))].transpose(2, 0, 1)
        )

    def angles(self, theta: float, length: int) -> Vectors:
        """By place, and by pair of a head's dimensions."""
        size = self.tokens.shape[1] // self.architecture.heads
        speeds = (theta ** -(numpy.arange(0, size, 2) / size)).astype(numpy.float32)
        return numpy.outer(numpy.arange(length, dtype=numpy.float32), speeds)

    @cached_property
    def _distances(self) -> Vectors | None:
        return self.read("distances") if self.has("distances") else None

    def _names(self, part: str, kind: str) -> list[str]:
        layer, _, name = part.rpartition(".")
        theirs = FAMILIES[self.architecture.family].get(f"{{}}.{name}" if layer else name, "").format(layer)
        folder, dot, stacked = theirs.rpartition(".")
        return [f"{folder}{dot}{one}.{kind}" for one in stacked.split("|")]


def _plain(key: str) -> str:
    part, _, kind = _TASK_PREFIX.sub("", key).rpartition(".")
    return f"{part}.{_OLD_NAMES.get(kind, kind)}"


def _buckets(offsets: NDArray[Any], count: int) -> NDArray[Any]:
    """MPNet's: half are for each direction. Near places have one each, and far ones share."""
    distances, half, exact = abs(offsets), count // 2, count // 4
    far = numpy.log2(numpy.maximum(distances, exact) / exact) / numpy.log2(_MPNET_FARTHEST / exact)
    shared = numpy.minimum(exact + (far * (half - exact)).astype(int), half - 1)
    return numpy.asarray((offsets > 0) * half + numpy.where(distances < exact, distances, shared))
