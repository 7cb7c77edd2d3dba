"""Loads a Hugging Face chat model, and turns each way that can fail into what to do about it."""

import logging
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import torch
import transformers

from gateway.config.settings import DEFAULT_EMBEDDED_MODEL, MEBIBYTE, Settings
from gateway.core.errors import ConfigurationError, cause_of
from gateway.core.model_info import ModelInfo
from gateway.engines.embedded import nemotron_checkpoint
from gateway.engines.embedded.footprint import is_stored_as, storage_dtype
from gateway.engines.embedded.network import Network
from gateway.engines.embedded.selection import PROBE_TEXTS, select_runner
from gateway.engines.embedded.template import load_template
from gateway.engines.embedded.tree_runner import TreeRunner
from gateway.engines.embedded.tuning import Tuning
from gateway.engines.embedded.widened import widen_on_use
from gateway.engines.embedded.worker import Loaded
from gateway.engines.families import family_of
from gateway.torch_devices import device_named

logger = logging.getLogger(__name__)

# For models that state no limit, such as state-space ones.
_DEFAULT_CONTEXT = 8192
# On a GPU a fork adds a few tokens to a forward, and even the shortest forward costs as much as hundreds.
_GPU_ONE_ROUND_FORKS = 16


def load(settings: Settings, tuning: Tuning) -> Loaded:
    name = settings.model or DEFAULT_EMBEDDED_MODEL
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    device = device_named(settings.device)
    # torch knows nothing of a container's limit on CPU time.
    if (cores := joblib.cpu_count()) < torch.get_num_threads():
        torch.set_num_threads(cores)
    if device.type == "cuda":
        # For this thread, which is the model's own. Triton and graphs use the current device.
        torch.cuda.set_device(device.index or 0)
        # It compiles for each new shape, and nearly every forward has one.
        torch.backends.cuda.enable_cudnn_sdp(False)
    dtype = _dtype(settings.dtype, device)
    precision = str(dtype).removeprefix("torch.")
    logger.info("Loading %s on %s in %s.", name, device, precision)
    try:
        # The small files come first, so that a mistake shows before gigabytes are downloaded.
        nemotron = nemotron_checkpoint.recognise(source, settings)
        config = (
            nemotron.config
            if nemotron
            else transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        )
        tokenizer, chat_templates = load_template(settings, source)
        cache_bytes = settings.prefix_cache_mb * MEBIBYTE
        storage = storage_dtype(name, config, dtype, cache_bytes) if device.type == "cpu" else dtype
        fetch = partial(_weights, source, config, nemotron_checkpoint.WEIGHT_NAMES if nemotron else None)
        module = (
            fetch(dtype) if storage == dtype else _in_half_the_memory(fetch, source, storage, tuning)
        ).to(device)
        network = (
            Network(module, nemotron.mask, nemotron.width) if nemotron and nemotron.width else Network(module)
        )
        if not all(map(tokenizer.is_control, range(network.vocabulary, tokenizer.size))):
            raise ConfigurationError(
                f"The tokenizer has {tokenizer.size} tokens and {name} has {network.vocabulary}. "
                "Pass the model's own tokenizer with --tokenizer."
            )
        probe = [tokenizer.encode(text) for text in PROBE_TEXTS]
        runner, findings = select_runner(network, probe, cache_bytes, tuning)
    except ConfigurationError:
        raise
    except Exception as error:
        # With --backend, the model may be a served name whose --upstream was forgotten.
        served = "" if settings.backend == "auto" else " If vLLM serves it, pass --upstream URL."
        raise ConfigurationError(_explain(name, error) + served) from error
    model = ModelInfo(
        name=name,
        source=name,
        backend="embedded",
        family=family_of("embedded", name, settings.family),
        tokenizer=tokenizer,
        chat_templates=chat_templates,
        prompt_version=settings.prompt_version,
        context_limit=_context_limit(network.config),
        engine="embedded",
        dtype=precision,
        thinks=True,
        findings=tuple({"device": str(device), "dtype": precision, **findings}.items()),
    )
    if device.type == "cuda" and isinstance(runner, TreeRunner):
        model = replace(model, one_round_forks=_GPU_ONE_ROUND_FORKS)
    if nemotron:
        model = nemotron.describe(model, tokenizer, settings)
    return Loaded(model, runner, _ends(network))


def _dtype(name: str, device: torch.device) -> torch.dtype:
    if name == "auto" and device.type == "cuda":
        # Before Ampere, bfloat16 is emulated.
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    dtype: torch.dtype = getattr(torch, "float32" if name == "auto" else name)
    return dtype


def _weights(source: str, config: Any, renames: dict[str, str] | None, dtype: torch.dtype) -> Any:
    if not sys.stderr.isatty():
        # A bar's redraws would land among the log's lines.
        transformers.logging.disable_progress_bar()
    module, report = transformers.AutoModelForCausalLM.from_pretrained(
        source,
        config=config,
        dtype=dtype,
        key_mapping=renames,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers fills these with random numbers and goes on.
    if missing := sorted(report["missing_keys"]):
        raise ConfigurationError(
            f"{source} lacks {len(missing)} of its weights, such as {missing[0]}. "
            "Use a complete checkpoint of a chat model."
        )
    return module.eval().requires_grad_(False)


def _in_half_the_memory(
    fetch: Callable[[torch.dtype], Any], source: str, storage: torch.dtype, tuning: Tuning
) -> Any:
    module = fetch(storage)
    if is_stored_as(source, storage):
        logger.info("Memory is short, so the weights stay in 16 bits. Answers are the same, but slower.")
        widen_on_use(module, tuning.widened_weights)
        return module
    logger.warning("Memory is short, but 16 bits may round this model's weights, so they take twice as much.")
    del module
    return fetch(torch.float32)


def _context_limit(config: Any) -> int:
    rope = getattr(config, "rope_parameters", None) or {}
    # Past its first length LongRoPE rescales a whole forward, so one prompt would change another's scores.
    if rope.get("rope_type") == "longrope":
        return int(rope.get("original_max_position_embeddings") or config.original_max_position_embeddings)
    return int(getattr(config, "max_position_embeddings", None) or _DEFAULT_CONTEXT)


def _ends(network: Network) -> frozenset[int]:
    ends: set[int] = set()
    for config in (network.config, network.module.generation_config):
        stated = getattr(config, "eos_token_id", None)
        ends.update([stated] if isinstance(stated, int) else stated or ())
    return frozenset(ends)


def _explain(name: str, error: Exception) -> str:
    text = str(error)
    if "trust_remote_code" in text:
        fix = "It needs code of its own, which is never run here. Serve it with vLLM and pass --upstream."
    elif isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in text:
        fix = "It doesn't fit in memory. Use a smaller --model, or --dtype bfloat16."
    else:
        fix = (
            "--model takes a chat model's Hugging Face name or its folder. The first start needs the "
            "network, a gated model needs HF_TOKEN, and a new architecture may need a newer transformers."
        )
    return f"The model {name!r} could not be loaded ({cause_of(error)}). {fix}"
