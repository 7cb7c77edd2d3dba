"""Seeded canvas reads for Nemotron-Labs-Diffusion. vLLM calls `register` in each of its processes."""

import logging
import multiprocessing
from pathlib import Path

# The plug-in extends classes that are internal to vLLM, so it knows one release.
VLLM_VERSION = "0.36.0"

_ARCHITECTURE = "NemotronLabsDiffusionModel"
# Under "vllm", whose handler is the only one that a server has.
_log = logging.getLogger("vllm.plugins.seeded_reads")


def register() -> None:
    import vllm

    if _has_own_reads(Path(vllm.__file__).parent):
        _say_once("This vLLM has seeded Nemotron reads of its own, so vllm-seeded-reads stands aside.")
    elif vllm.__version__.partition("+")[0] != VLLM_VERSION:
        _say_once(f"vllm-seeded-reads is off: it needs vLLM {VLLM_VERSION}, and this is {vllm.__version__}.")
    else:
        from vllm.model_executor.models.config import MODELS_CONFIG_MAP

        from vllm_seeded_reads.config import ReadConfig

        # By name, since importing a model would start CUDA before vLLM forks.
        vllm.ModelRegistry.register_model(_ARCHITECTURE, "vllm_seeded_reads.model:NemotronWithReads")
        # register_model_config would warn of the replacement, whatever model is served.
        MODELS_CONFIG_MAP[_ARCHITECTURE] = ReadConfig


def _has_own_reads(package: Path) -> bool:
    """Versions don't tell, since a build may be patched. A model that honours seeds names their field."""
    sources = [
        *package.glob("model_executor/models/nemotron*.py"),
        *package.glob("transformers_utils/configs/nemotron*.py"),
    ]
    return any(b"diffusion_seed_canvas" in source.read_bytes() for source in sources)


def _say_once(message: str) -> None:
    if multiprocessing.parent_process() is None:
        _log.warning(message)
