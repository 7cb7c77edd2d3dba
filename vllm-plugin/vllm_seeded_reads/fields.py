"""A read's fields in `vllm_xargs`, which vLLM passes on as `extra_args`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vllm import SamplingParams

READ_ONLY = "diffusion_read_only"
SEED = "diffusion_seed_canvas"
MAX_STEPS = "diffusion_max_steps"
PINNED = "diffusion_pinned"
CONSTRAINED = "diffusion_constrained"


def seed_of(params: SamplingParams | None) -> list[int] | None:
    """A read's canvas, or None for any other request."""
    extra = (params and params.extra_args) or {}
    return extra.get(SEED) if extra.get(READ_ONLY) else None
