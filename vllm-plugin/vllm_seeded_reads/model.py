"""vLLM's Nemotron, with the plug-in's sampler in diffusion mode."""

from typing import Any

from vllm.model_executor.models.nemotron_dllm import (
    NemotronLabsDiffusionForBlockDiffusion,
    NemotronLabsDiffusionModelState,
)

from vllm_seeded_reads.sampler import ReadSampler


class NemotronWithReads(NemotronLabsDiffusionForBlockDiffusion):
    def get_model_state_cls(self) -> Any:
        return super().get_model_state_cls() if self.ar_mode else ReadModelState


class ReadModelState(NemotronLabsDiffusionModelState):
    def custom_sampler(self, sampler: Any) -> tuple[ReadSampler, None]:
        return ReadSampler(
            context=self.max_model_len,
            sampler=sampler,
            vocab_size=self.model_config.get_vocab_size(),
            diffusion_states=self.diffusion_states,
            selection_policy=self.selection_policy,
            confidence_threshold=self.confidence_threshold,
            max_logprobs=self.model_config.max_logprobs,
        ), None
