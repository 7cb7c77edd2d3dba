"""Refuses bad reads with a 400. Clients match parts of these messages, so keep their wording."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, ClassVar

from vllm.utils.diffusion import validate_diffusion_sampling_params
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

from vllm_seeded_reads.fields import CONSTRAINED, MAX_STEPS, PINNED, READ_ONLY, SEED

if TYPE_CHECKING:
    import torch
    from vllm import SamplingParams


class ReadRules(LogitsProcessor):
    """A logits processor only because those get a say when a request is admitted."""

    mask: ClassVar[int]
    canvas_length: ClassVar[int]
    vocab_size: ClassVar[int]

    @classmethod
    def validate_params(cls, sampling_params: SamplingParams) -> None:
        # vLLM would run this afterwards. It goes first, since clients learn the canvas's width from it.
        validate_diffusion_sampling_params(
            sampling_params, canvas_length=cls.canvas_length, vocab_size=cls.vocab_size
        )
        extra = sampling_params.extra_args or {}
        if not extra.get(READ_ONLY):
            if extra.get(SEED) is not None:
                raise ValueError(f"{SEED} requires {READ_ONLY}.")
            # A generation has no such rows, and would be handed those of a read in its batch.
            if sampling_params.logprob_token_ids:
                raise ValueError(f"logprob_token_ids requires {READ_ONLY} on this model.")
        elif cls.mask not in (extra.get(SEED) or ()):
            raise ValueError(f"{READ_ONLY} requires a seeded mask position: id {cls.mask} in {SEED}.")
        elif sampling_params.temperature != 0:
            raise ValueError(f"{READ_ONLY} requires temperature=0.")
        elif extra.get(MAX_STEPS) not in (None, 1) or extra.get(PINNED):
            raise ValueError(f"A read is one masked forward: {MAX_STEPS} must be 1, with no {PINNED}.")
        elif extra.get(CONSTRAINED):
            raise ValueError(f"A read scores the whole vocabulary: {CONSTRAINED} is not supported.")

    def apply(self, logits: torch.Tensor, ctx: object) -> torch.Tensor:
        return logits


def rules_name(mask: int, canvas_length: int, vocab_size: int) -> str:
    """`validate_params` is given no configuration, and only a name reaches every process. So it holds them."""
    return f"{__name__}:ReadRules_{mask}_{canvas_length}_{vocab_size}"


def __getattr__(name: str) -> type[ReadRules]:
    if not (
        found := re.fullmatch(r"ReadRules_(?P<mask>\d+)_(?P<canvas_length>\d+)_(?P<vocab_size>\d+)", name)
    ):
        raise AttributeError(name)
    return type(name, (ReadRules,), {key: int(value) for key, value in found.groupdict().items()})
