"""Answers reads, and leaves generations to vLLM's sampler.

A read's steps are its prompt, then one forward over its seed, which vLLM carries as draft tokens.
Every choice here is made from the host's copy of the batch, so nothing waits for the device.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from vllm.model_executor.models.nemotron_dllm import MaskedDiffusionSampler
from vllm.utils.torch_utils import async_tensor_h2d
from vllm.v1.worker.gpu.sample.logprob import concat_logprob_stashes
from vllm.v1.worker.gpu.sample.output import SamplerOutput
from vllm.v1.worker.gpu.sample.states import NO_LOGPROBS

from vllm_seeded_reads.fields import seed_of
from vllm_seeded_reads.scoring import Answering, Read, score

if TYPE_CHECKING:
    from vllm import SamplingParams
    from vllm.v1.worker.gpu.input_batch import InputBatch


class ReadSampler(MaskedDiffusionSampler):
    def __init__(self, *, context: int, **stock: Any) -> None:
        super().__init__(**stock)
        self._context = context
        self._reads: dict[int, Read] = {}

    def add_request(self, req_idx: int, sampling_params: SamplingParams, *more: Any, **named: Any) -> None:
        super().add_request(req_idx, sampling_params, *more, **named)
        # Slots are reused, and a sampler isn't told when one is freed.
        self._reads.pop(req_idx, None)
        if seed := seed_of(sampling_params):
            candidates = sampling_params.logprob_token_ids or ()
            top_k = 0 if candidates else sampling_params.logprobs or 0
            top_k = self.vocab_size if top_k == -1 else min(top_k, self.vocab_size)
            self._reads[req_idx] = Read(seed, sampling_params.max_tokens, candidates, top_k)
            self.sampling_states.num_logprobs[req_idx] = NO_LOGPROBS

    def __call__(
        self, logits: torch.Tensor, input_batch: InputBatch, *more: Any, **named: Any
    ) -> SamplerOutput:
        batch, count = input_batch, input_batch.num_reqs
        slots = batch.idx_mapping_np[:count].tolist()
        reads = {index: self._reads[slot] for index, slot in enumerate(slots) if slot in self._reads}
        if not reads:
            return super().__call__(logits, batch, *more, **named)

        # How much of each request's canvas is in this step: none while its prompt is being computed.
        widths = np.diff(batch.cu_num_logits_np[: count + 1]) * (batch.num_draft_tokens > 0)
        if all(index in reads for index in np.flatnonzero(widths).tolist()):
            output = self._without_denoising(batch, widths)
        else:
            output = super().__call__(logits, batch, *more, **named)

        answering, waiting = [], {}
        for index, read in reads.items():
            # At the context's end, the part that fits is all that there will ever be.
            whole = min(len(read.seed), self._context - int(batch.prefill_len_np[index]))
            if widths[index] and widths[index] >= whole:
                first = int(batch.cu_num_logits_np[index])
                answering.append(Answering(read, index, first, min(whole, read.max_tokens)))
            else:
                waiting[slots[index]] = read
        if waiting:
            self._plant(waiting)
        if cut := [slots[index] for index in reads if widths[index] and slots[index] in waiting]:
            # The token budget cut these canvases. vLLM's sampler may have filled the part and taken it for a
            # finished block, which it would go on to emit.
            self.diffusion_states.is_encoder_phase.index_fill_(0, self._to_device(cut), False)
        if answering:
            self._emit(output, logits, answering, widths)
        return output

    def _without_denoising(self, batch: InputBatch, widths: NDArray[np.int32]) -> SamplerOutput:
        """A step that emits nothing yet. It spares vLLM's passes over every canvas's logits."""
        self._finish_prefills(batch, np.flatnonzero(widths == 0))
        return SamplerOutput(
            sampled_token_ids=torch.zeros_like(self._sampled[: len(widths)]),
            logprobs_tensors=None,
            num_nans=None,
            num_sampled=torch.zeros_like(self._num_sampled[: len(widths)]),
            num_rejected=self._to_device(widths, torch.int32),
        )

    def _plant(self, reads: dict[int, Read]) -> None:
        """Makes each slot's seed its next canvas, in place of the masks that vLLM put there."""
        seeds = np.full((len(reads), self.canvas_length), self.mask_token_id)
        for row, read in zip(seeds, reads.values(), strict=True):
            row[: len(read.seed)] = read.seed
        drafts = self.req_states.draft_tokens
        drafts[self._to_device(list(reads)), : self.canvas_length] = self._to_device(seeds, drafts.dtype)

    def _emit(
        self,
        output: SamplerOutput,
        logits: torch.Tensor,
        answering: Sequence[Answering],
        widths: NDArray[np.int32],
    ) -> None:
        rows = score(logits, answering, self.mask_token_id)
        indices = [one.batch_index for one in answering]
        counts = np.array([one.rows for one in answering])
        positions = np.concatenate([np.arange(count) for count in counts])
        request, position = self._to_device(np.stack([np.repeat(indices, counts), positions]))
        output.sampled_token_ids[request, position] = rows.logprob_token_ids[:, 0].int()
        emitting = self._to_device(indices)
        output.num_sampled[emitting] = self._to_device(counts, output.num_sampled.dtype)
        output.num_rejected[emitting] = self._to_device(widths[indices] - counts, output.num_rejected.dtype)

        # The reads' rows go after the generations'. Each request is found by its first row.
        parts, first_rows = [rows], np.zeros(len(widths), np.int64)
        before = 0
        if (generated := output.logprobs_tensors) is not None:
            parts.insert(0, generated)
            first_rows[:] = generated.cu_num_generated_tokens[: len(widths)]
            before = len(generated.logprobs)
        first_rows[indices] = before + np.cumsum(counts) - counts
        output.logprobs_tensors = concat_logprob_stashes(parts, first_rows.tolist())

    def _to_device(self, values: ArrayLike, dtype: torch.dtype = torch.int64) -> torch.Tensor:
        copy: torch.Tensor = async_tensor_h2d(
            np.asarray(values), device=self.diffusion_states.device, dtype=dtype
        )
        return copy
