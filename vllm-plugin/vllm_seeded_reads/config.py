"""Puts the plug-in's scheduler and request rules into a diffusion-mode server's configuration."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

from vllm.model_executor.models.config import NemotronLabsDiffusionForBlockDiffusionConfig

if TYPE_CHECKING:
    from vllm.config import VllmConfig

_SCHEDULER = "vllm_seeded_reads.scheduler.make_scheduler"


class ReadConfig(NemotronLabsDiffusionForBlockDiffusionConfig):
    @classmethod
    def verify_and_update_config(cls, vllm_config: VllmConfig) -> None:
        super().verify_and_update_config(vllm_config)
        model, scheduling = vllm_config.model_config, vllm_config.scheduler_config
        if not model.is_diffusion:
            return
        # Imported late, so that servers of other models never load it.
        from vllm_seeded_reads.admission import rules_name

        if scheduling.scheduler_cls in (None, _SCHEDULER):
            scheduling.scheduler_cls = _SCHEDULER
        else:
            _require_read_scheduler(scheduling.scheduler_cls)
        rules = rules_name(
            model.hf_config.mask_token_id, vllm_config.diffusion_config.canvas_length, model.get_vocab_size()
        )
        if rules not in (processors := model.logits_processors or ()):
            model.logits_processors = [*processors, rules]


def _require_read_scheduler(chosen: str | type) -> None:
    from vllm_seeded_reads.scheduler import ReadScheduler

    found = pkgutil.resolve_name(chosen) if isinstance(chosen, str) else chosen
    if not (isinstance(found, type) and issubclass(found, ReadScheduler)):
        raise ValueError(
            f"--scheduler-cls {chosen} would let canvases into the prefix cache. Derive it from ReadScheduler "
            "or AsyncReadScheduler in vllm_seeded_reads.scheduler, or leave seeded_reads out of VLLM_PLUGINS."
        )
