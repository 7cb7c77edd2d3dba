"""Seeded canvas reads for Nemotron-Labs-Diffusion. vLLM calls `register` in each of its processes."""

import logging
import multiprocessing
from pathlib import Path

from vllm_seeded_reads.seams import changed_seams

# Under "vllm", whose handler is the only one that a server has.
_log = logging.getLogger("vllm.plugins.seeded_reads")


def register() -> None:
    import vllm

    package = Path(vllm.__file__).parent
    if _has_own_reads(package):
        _say_once("This vLLM has seeded Nemotron reads of its own, so vllm-seeded-reads stands aside.")
    elif not (package / "model_executor/models/nemotron_dllm.py").exists():
        _say_once(
            f"vllm-seeded-reads is off: vLLM {vllm.__version__} has no Nemotron-Labs-Diffusion that it knows."
        )
    elif changed := changed_seams(package):
        _say_once(
            f"vllm-seeded-reads is off, since vLLM {vllm.__version__} has changed parts that it uses: "
            f"{'; '.join(changed)}. Upgrade the plug-in, or serve with a vLLM that its README names."
        )
    else:
        from vllm.model_executor.models.config import MODELS_CONFIG_MAP

        from vllm_seeded_reads.config import ReadConfig

        # Checkpoints name the architecture in several ways.
        for architecture, hook in list(MODELS_CONFIG_MAP.items()):
            if hook is ReadConfig.__base__:
                # By name, since importing a model would start CUDA before vLLM forks.
                vllm.ModelRegistry.register_model(architecture, "vllm_seeded_reads.model:NemotronWithReads")
                # register_model_config would warn of the replacement, whatever model is served.
                MODELS_CONFIG_MAP[architecture] = ReadConfig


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
