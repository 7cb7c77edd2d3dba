"""A transformers model, behind the few calls that the runners make."""

import inspect
import math
from array import array
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from gateway.core.errors import BackendError
from gateway.core.reads import Canvas, Row, Tokens

# transformers has renamed this argument, and state-space models have their own name for it.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


class Network:
    def __init__(self, module: Any, mask_token: int | None = None, canvas_width: int = 0) -> None:
        self.module = module
        # Set for a model that fills canvases.
        self.mask_token = mask_token
        self.canvas_width = canvas_width
        self.config = module.config.get_text_config()
        self.device: torch.device = module.device
        self.dtype: torch.dtype = module.dtype
        self.vocabulary: int = module.get_input_embeddings().num_embeddings
        parameters = inspect.signature(module.forward).parameters
        self._cache_name = next((name for name in _CACHE_NAMES if name in parameters), None)
        self._picks_rows = "logits_to_keep" in parameters

    def indices(self, values: Sequence[int]) -> Tensor:
        return self.upload(array("q", values))

    def upload(self, values: "array[int]") -> Tensor:
        return self.staged(values).to(self.device, non_blocking=True)

    def staged(self, values: "array[int]") -> Tensor:
        """In host memory from which a copy needn't wait for all that the GPU has queued."""
        dtype = torch.int64 if values.itemsize == 8 else torch.int32
        tensor = torch.frombuffer(values, dtype=dtype) if values else torch.empty(0, dtype=dtype)
        return tensor.pin_memory() if self.device.type == "cuda" else tensor

    def forward(
        self, tokens: Sequence[int], rows: Sequence[int], cache: Any = None, **inputs: Any
    ) -> tuple[Tensor, Any]:
        """Logprobs at each of `rows`, and the model's cache if `use_cache` asked for one."""
        self.require_known(tokens)
        picked = self.indices(rows)
        inputs.setdefault("use_cache", cache is not None)
        if cache is not None and self._cache_name:
            inputs[self._cache_name] = cache
        if self._picks_rows:
            inputs["logits_to_keep"] = picked
        output = self.module(input_ids=self.indices(tokens)[None], **inputs)
        logprobs = self.logprobs(output.logits[0] if self._picks_rows else output.logits[0, picked])
        if logprobs.isnan().any():
            raise _not_numbers(self.dtype)
        return logprobs, getattr(output, self._cache_name, None) if self._cache_name else None

    def logprobs(self, logits: Tensor) -> Tensor:
        if self.mask_token is not None:
            # As in vLLM: a slot can't stay masked, so the mask has no share.
            logits[:, self.mask_token].fill_(-torch.inf)
        return logits.log_softmax(-1, dtype=torch.float32)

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

    def score(self, logprobs: Tensor, wanted: Sequence[tuple[int, Tokens]]) -> "Scores":
        """For each (row, candidates). All in one gather, because each costs a GPU a round trip."""
        self.require_known([token for _, candidates in wanted for token in candidates])
        width = logprobs.shape[1]
        places = [row * width + token for row, candidates in wanted for token in candidates]
        return Scores(wanted, logprobs.take(self.indices(places)), *logprobs.max(-1), self.dtype)

    def require_known(self, tokens: Sequence[int]) -> None:
        # On CUDA an index out of range breaks every later forward too.
        if tokens and not 0 <= min(tokens) <= max(tokens) < self.vocabulary:
            raise BackendError("A token is outside the model's vocabulary. Check --tokenizer.")


class Scores:
    """On their way from the device. Only `rows` waits for it."""

    def __init__(
        self,
        wanted: Sequence[tuple[int, Tokens]],
        scores: Tensor,
        best: Tensor,
        tops: Tensor,
        dtype: torch.dtype,
    ) -> None:
        self._wanted = wanted
        self._dtype = dtype
        self._parts = [part.to("cpu", non_blocking=True) for part in (scores, best, tops)]
        self._copied = torch.cuda.current_stream(scores.device).record_event() if scores.is_cuda else None

    def rows(self) -> list[Row]:
        if self._copied:
            self._copied.synchronize()
        scores, best, tops = (part.tolist() for part in self._parts)
        if any(map(math.isnan, best)):
            raise _not_numbers(self._dtype)
        score = iter(scores)
        return [
            Row(dict(zip(candidates, score, strict=False)), tops[row]) for row, candidates in self._wanted
        ]


def _not_numbers(dtype: torch.dtype) -> BackendError:
    fix = " Try --dtype bfloat16 or float32." if dtype == torch.float16 else ""
    return BackendError(f"The model's scores are not numbers.{fix}")
