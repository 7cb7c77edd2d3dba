"""vLLM's diffusion schedulers, made safe for reads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from vllm.v1.core.sched.diffusion_scheduler import DiffusionAsyncScheduler, DiffusionScheduler

from vllm_seeded_reads.fields import seed_of

if TYPE_CHECKING:
    from vllm.config import VllmConfig
    from vllm.v1.core.sched.output import SchedulerOutput
    from vllm.v1.request import Request


class ReadScheduler(DiffusionScheduler):
    def __init__(self, vllm_config: VllmConfig, *args: Any, **kwargs: Any) -> None:
        # A read waits for a step that takes its whole canvas, so there must be such steps.
        config, width = vllm_config.scheduler_config, vllm_config.diffusion_config.canvas_length
        for name in ("max_num_batched_tokens", "max_num_scheduled_tokens", "long_prefill_token_threshold"):
            if 0 < (getattr(config, name) or 0) < width:
                raise ValueError(f"--{name.replace('_', '-')} must be at least the canvas's {width} tokens.")
        super().__init__(vllm_config, *args, **kwargs)

    def _update_request_with_output(
        self, request: Request, new_token_ids: list[int], *more: Any, **named: Any
    ) -> tuple[list[int], bool]:
        result: tuple[list[int], bool] = super()._update_request_with_output(
            request, new_token_ids, *more, **named
        )
        if seed_of(request.sampling_params):
            # vLLM next caches all that is computed and not in flight. The canvas must not count: its keys
            # and values saw masks and later tokens, unlike those of a prompt with the same tokens.
            request.num_computed_tokens = min(
                request.num_computed_tokens, request.num_prompt_tokens + request.num_in_flight_tokens
            )
        return result


class AsyncReadScheduler(ReadScheduler, DiffusionAsyncScheduler):
    def schedule(self, *given: Any, **named: Any) -> SchedulerOutput:
        # A read sits out while its canvas is in flight. After a whole one, a second forward is wasted.
        # After a cut one, whose tokens count against the context, the next could be cut too, for ever.
        for request in self.running:
            if request.num_output_placeholders and seed_of(request.sampling_params):
                # The step being scheduled is current_step + 1.
                request.next_decode_eligible_step = self.current_step + 2
        return super().schedule(*given, **named)


def make_scheduler(*, vllm_config: VllmConfig, **rest: Any) -> ReadScheduler:
    """Stands in for a class, since vLLM settles asynchronous scheduling after a model's config hook."""
    chosen = AsyncReadScheduler if vllm_config.scheduler_config.async_scheduling else ReadScheduler
    return chosen(vllm_config=vllm_config, **rest)
