"""Decides, before the download, how a model's weights will be kept in a CPU's memory."""

import copy
import logging
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import safe_open

from gateway.core.errors import ConfigurationError
from gateway.engines.embedded.system_memory import system_memory
from gateway.engines.embedded.widened import kept_weights

logger = logging.getLogger(__name__)

# As safetensors names them.
_HALF_PRECISIONS = {torch.bfloat16: "BF16", torch.float16: "F16"}
# A forward's own tensors, and the libraries that the first one loads.
_WORKING_BYTES = 400_000_000
_SMALLER = "Use a smaller --model or --prefix-cache-mb, or serve the model elsewhere and pass --upstream URL."


def storage_dtype(name: str, config: Any, dtype: torch.dtype, cache_bytes: int) -> torch.dtype:
    """`dtype` or, if memory is short, the checkpoint's own 16 bits. Raises if the model can never fit."""
    if getattr(config, "quantization_config", None):
        return dtype
    on_disk = config.dtype if config.dtype in _HALF_PRECISIONS else torch.float32
    with torch.device("meta"):
        outline = transformers.AutoModelForCausalLM.from_config(
            copy.deepcopy(config), dtype=on_disk, trust_remote_code=False
        )
    weights = sum(parameter.numel() for parameter in outline.parameters())
    memory, storage = system_memory(), dtype
    least = weights * dtype.itemsize + _WORKING_BYTES
    # While it is converted, the checkpoint is in memory too.
    ample = least + weights * on_disk.itemsize + cache_bytes
    # A constant that the model computes in 16 bits would stay rounded, and change the answers.
    exact = on_disk in _HALF_PRECISIONS and all(buffer.dtype != on_disk for buffer in outline.buffers())
    if dtype == torch.float32 and exact and memory.available < ample:
        storage, least = on_disk, least - kept_weights(outline) * (dtype.itemsize - on_disk.itemsize)

    needs = f"{name} needs about {_gigabytes(least + cache_bytes)} of memory"
    if memory.limit < least:
        raise ConfigurationError(
            f"{needs}, and this machine or container has {_gigabytes(memory.limit)}. {_SMALLER}"
        )
    if memory.available < least + cache_bytes:
        free = _gigabytes(memory.available)
        logger.warning("%s, and only %s is free, so it may swap or be killed. %s", needs, free, _SMALLER)
    return storage


def is_stored_as(source: str, dtype: torch.dtype) -> bool:
    """Call it after the download. A config can misstate the precision of some weights, or of all."""
    folder = Path(transformers.utils.cached_file(source, "config.json")).parent
    found: set[str] = set()
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as file:
            found.update(file.get_slice(key).get_dtype() for key in file.keys())  # noqa: SIM118
    return {kind for kind in found if kind.startswith(("F", "BF"))} == {_HALF_PRECISIONS[dtype]}


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB"
