"""A transformers model, behind the few calls that the runners make."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from gateway.core.errors import BackendError
from gateway.core.reads import Canvas, Row, Tokens

# transformers has renamed this argument, and state-space models have their own name for it.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


class Network:
    def __init__(self, module: Any, mask_token: int | None = None) -> None:
        self.module = module
        # Set for a model that fills canvases.
        self.mask_token = mask_token
        self.config = module.config.get_text_config()
        self.device: torch.device = module.device
        self.dtype: torch.dtype = module.dtype
        self.vocabulary: int = module.get_input_embeddings().weight.shape[0]
        parameters = inspect.signature(module.forward).parameters
        self._cache_name = next((name for name in _CACHE_NAMES if name in parameters), None)
        self._picks_rows = "logits_to_keep" in parameters

    def indices(self, values: Sequence[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.device)

    def forward(
        self, tokens: Sequence[int], rows: Sequence[int], cache: Any = None, **inputs: Any
    ) -> tuple[Tensor, Any]:
        """Logprobs at each of `rows`, and the model's cache if `use_cache` asked for one."""
        self._require_known(tokens)
        picked = self.indices(rows)
        inputs.setdefault("use_cache", cache is not None)
        if cache is not None and self._cache_name:
            inputs[self._cache_name] = cache
        if self._picks_rows:
            inputs["logits_to_keep"] = picked
        output = self.module(input_ids=self.indices(tokens)[None], **inputs)
        logits = output.logits[0] if self._picks_rows else output.logits[0, picked]
        if self.mask_token is not None:
            # As in vLLM: a slot can't stay masked, so the mask has no share.
            logits[:, self.mask_token] = -torch.inf
        logprobs = logits.float().log_softmax(-1)
        if logprobs.isnan().any():
            fix = " Try --dtype bfloat16 or float32." if self.dtype == torch.float16 else ""
            raise BackendError(f"The model's scores are not numbers.{fix}")
        return logprobs, getattr(output, self._cache_name, None) if self._cache_name else None

    def forward_canvas(self, prompt: Sequence[int], canvas: Canvas) -> Tensor:
        """Logprobs at each slot, with no cache. The prompt is causal, and the canvas sees everything."""
        tokens = [*prompt, *canvas.tokens]
        visible = torch.ones(len(tokens), len(tokens), dtype=torch.bool, device=self.device).tril_()
        visible[len(prompt) :] = True
        rows = [len(prompt) + slot for slot in canvas.slots]
        return self.forward(tokens, rows, attention_mask=self.attention_mask(visible))[0]

    def attention_mask(self, visible: Tensor) -> Tensor:
        # Additive, because eager attention takes no other kind.
        mask = torch.full_like(visible, torch.finfo(self.dtype).min, dtype=self.dtype)
        return mask.masked_fill_(visible, 0)[None, None]

    def score(self, logprobs: Tensor, wanted: Sequence[tuple[int, Tokens]]) -> list[Row]:
        """For each (row, candidates). All in one gather, because each costs a GPU a round trip."""
        rows = [row for row, candidates in wanted for _ in candidates]
        tokens = [token for _, candidates in wanted for token in candidates]
        self._require_known(tokens)
        scores = iter(logprobs[self.indices(rows), self.indices(tokens)].tolist())
        tops = logprobs.argmax(-1).tolist()
        return [Row({token: next(scores) for token in candidates}, tops[row]) for row, candidates in wanted]

    def _require_known(self, tokens: Sequence[int]) -> None:
        # On CUDA an index out of range breaks every later forward too.
        if tokens and not 0 <= min(tokens) <= max(tokens) < self.vocabulary:
            raise BackendError("A token is outside the model's vocabulary. Check --tokenizer.")
