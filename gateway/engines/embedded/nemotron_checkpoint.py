"""Runs a Nemotron-Labs-Diffusion checkpoint as the Ministral 3 decoder that it is, without its own code."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import transformers

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.core.model_info import Backend, ModelInfo
from gateway.engines.families import family_of
from gateway.engines.nemotron import MODEL_TYPE, canvas_rules
from gateway.engines.tokenizer import PlainTokenizer

WEIGHT_NAMES = {r"^encoder\.": "model.", r"^diffusion_head\.": "lm_head."}

_CAUSAL_ARCHITECTURE = "NemotronLabsDiffusionForCausalLM"
# These name the checkpoint's own code, or would have transformers choose how it attends.
_DROPPED = ("auto_map", "architectures", "model_type", "attn_implementation", "rope_scaling", "rope_theta")
# Any other value asks for a model that isn't built here, and would be ignored in silence.
_REQUIRED = {"attention_bias": False, "mlp_bias": False, "sliding_window": None, "is_causal": True}
# For what a config leaves out, as in vLLM.
_DEFAULTS = {"mask_token_id": 100, "block_size": 32, "rope_theta": 1e6, "max_position_embeddings": 262_144}
# A slot, and the end of the turn.
_LEAST_WIDTH = 2


@dataclass(frozen=True)
class Checkpoint:
    config: Any
    mask: int
    # The canvas's. None where reads are at a trailing mask.
    width: int | None

    def describe(self, model: ModelInfo, tokenizer: PlainTokenizer, settings: Settings) -> ModelInfo:
        """Makes of a plain chat model's description the one that a vLLM server would get."""
        backend: Backend = "nemotron" if self.width else "nemotron-ar"
        end, narrow = model.chat_template.end_of_turn, settings.narrow_canvas
        return replace(
            model,
            backend=backend,
            family=family_of(backend, model.name, settings.family),
            canvas=canvas_rules(tokenizer, end, self.width, self.mask, narrow=narrow) if self.width else None,
            suffix=() if self.width else (self.mask,),
            thinks=False,
            findings=(*model.findings, *self._findings(tokenizer, settings)),
        )

    def _findings(self, tokenizer: PlainTokenizer, settings: Settings) -> Iterator[tuple[str, str]]:
        yield "mask token", f"{self.mask}, {tokenizer.decode((self.mask,))!r}"
        if self.width:
            yield (
                "canvas",
                f"{self.width} tokens, {'without padding' if settings.narrow_canvas else 'always used whole'}",
            )
            return
        for flag, value in (("--canvas", settings.canvas), ("--narrow-canvas", settings.narrow_canvas)):
            if value:
                yield flag, "has no effect in ar_mode"


def recognise(source: str, settings: Settings) -> Checkpoint | None:
    """None for any other kind of model. Reads only config.json."""
    stated, _ = transformers.PreTrainedConfig.get_config_dict(source)
    if stated.get("model_type") != MODEL_TYPE:
        if settings.backend != "auto":
            raise ConfigurationError(
                f"--backend is {settings.backend}, but {source} is not a Nemotron-Labs-Diffusion checkpoint. "
                "Drop the flag, or name a vLLM server with --upstream URL."
            )
        return None
    # AutoTokenizer reads the config for itself, and warns of a mismatch if it doesn't know the type.
    known = type("NemotronLabsDiffusionConfig", (transformers.Ministral3Config,), {"model_type": MODEL_TYPE})
    transformers.AutoConfig.register(MODEL_TYPE, known, exist_ok=True)
    stated = _DEFAULTS | stated
    config = _decoder_config(source, stated)
    return Checkpoint(config, _mask(source, stated, config.vocab_size, settings), _width(stated, settings))


def _decoder_config(source: str, stated: dict[str, Any]) -> Any:
    for key, value in _REQUIRED.items():
        if stated.get(key, value) != value:
            raise ConfigurationError(
                f"{source} sets {key} to {stated[key]}, which the embedded engine can't run. "
                "Serve it with vLLM and pass --upstream."
            )
    # Ministral 3 would fill a gap with its own YaRN and query scale, where Nemotron has none.
    rope = {
        "rope_theta": stated["rope_theta"],
        "llama_4_scaling_beta": 0.0,
        "original_max_position_embeddings": stated["max_position_embeddings"],
        **(stated.get("rope_scaling") or stated.get("rope_parameters") or {}),
    }
    rope.setdefault("rope_type", rope.pop("type", "default"))
    kept = {key: value for key, value in stated.items() if key not in _DROPPED}
    return transformers.Ministral3Config(**kept | {"rope_parameters": rope, "tie_word_embeddings": False})


def _mask(source: str, stated: dict[str, Any], vocabulary: int, settings: Settings) -> int:
    mask: int = stated["mask_token_id"]
    if mask not in range(vocabulary):
        raise ConfigurationError(
            f"The mask_token_id of {source} is {mask}, which is no token. Correct its config.json."
        )
    if settings.mask_token_id not in (mask, Settings().mask_token_id):
        raise ConfigurationError(
            f"--mask-token-id is {settings.mask_token_id}, but the mask of {source} is {mask}. Drop the flag."
        )
    return mask


def _width(stated: dict[str, Any], settings: Settings) -> int | None:
    causal = stated.get("ar_mode") or _CAUSAL_ARCHITECTURE in (stated.get("architectures") or ())
    if settings.backend == "nemotron-ar" or (causal and settings.backend == "auto"):
        return None
    width: int = settings.canvas or stated["block_size"]
    if width < _LEAST_WIDTH:
        raise ConfigurationError(
            f"A canvas of {width} can't hold an answer. Pass --canvas {_LEAST_WIDTH} or more."
        )
    return width
