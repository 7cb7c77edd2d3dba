"""The internal parts of vLLM that the plug-in calls or overrides, and a check that they are still there.

It reads vLLM's source, since importing a model would start CUDA before vLLM forks.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

# By module. A function stands with the parameters that the plug-in relies on: `*` starts those passed by name.
SEAMS = {
    "model_executor.models.config": (
        "MODELS_CONFIG_MAP",
        "NemotronLabsDiffusionForBlockDiffusionConfig.verify_and_update_config(cls, vllm_config)",
    ),
    "model_executor.models.nemotron_dllm": (
        "NemotronLabsDiffusionForBlockDiffusion.get_model_state_cls(self)",
        "NemotronLabsDiffusionForBlockDiffusion.ar_mode",
        "NemotronLabsDiffusionModelState.custom_sampler(self, sampler)",
        "NemotronLabsDiffusionModelState.diffusion_states",
        "NemotronLabsDiffusionModelState.selection_policy",
        "NemotronLabsDiffusionModelState.confidence_threshold",
        "NemotronLabsDiffusionRequestStates.is_encoder_phase",
        "NemotronLabsDiffusionRequestStates.device",
        "MaskedDiffusionSampler.__init__(self, *, sampler, vocab_size, diffusion_states, max_logprobs,"
        " selection_policy, confidence_threshold)",
        "MaskedDiffusionSampler.__call__(self, logits, input_batch)",
        "MaskedDiffusionSampler.add_request(self, req_idx, sampling_params)",
        "MaskedDiffusionSampler._finish_prefills(self, input_batch, prefill_indices_np)",
        *(
            f"MaskedDiffusionSampler.{name}"
            for name in (
                *("sampling_states", "req_states", "diffusion_states", "vocab_size", "canvas_length"),
                *("mask_token_id", "_sampled", "_num_sampled"),
            )
        ),
    ),
    "utils.diffusion": ("validate_diffusion_sampling_params(params, *, canvas_length, vocab_size)",),
    "utils.torch_utils": ("async_tensor_h2d(data, *, device, dtype)",),
    "v1.core.sched.diffusion_scheduler": (
        "DiffusionScheduler",
        "DiffusionAsyncScheduler.schedule(self)",
    ),
    "v1.core.sched.scheduler": (
        "Scheduler._update_request_with_output(self, request, new_token_ids)",
        "Scheduler.running",
        "Scheduler.current_step",
    ),
    "v1.outputs": (
        "LogprobsTensors(logprob_token_ids, logprobs, selected_token_ranks)",
        "LogprobsTensors.cu_num_generated_tokens",
    ),
    "v1.request": tuple(
        f"Request.{name}"
        for name in (
            *("sampling_params", "num_computed_tokens", "num_prompt_tokens", "num_in_flight_tokens"),
            *("num_output_placeholders", "next_decode_eligible_step"),
        )
    ),
    "v1.worker.gpu.input_batch": tuple(
        f"InputBatch.{name}"
        for name in ("num_reqs", "idx_mapping_np", "cu_num_logits_np", "num_draft_tokens", "prefill_len_np")
    ),
    "v1.worker.gpu.model_states.interface": ("ModelState.max_model_len", "ModelState.model_config"),
    "v1.worker.gpu.sample.logits_processor": ("LogitsProcessor",),
    "v1.worker.gpu.sample.logprob": ("concat_logprob_stashes(parts, cu_num_generated_tokens)",),
    "v1.worker.gpu.sample.output": (
        "SamplerOutput(*, sampled_token_ids, logprobs_tensors, num_nans, num_sampled, num_rejected)",
    ),
    "v1.worker.gpu.sample.states": ("NO_LOGPROBS", "SamplingStates.num_logprobs"),
    "v1.worker.gpu.states": ("RequestState.draft_tokens",),
}


def changed_seams(package: Path) -> list[str]:
    """Those that the vLLM in this folder lacks, or has with other parameters."""
    changed = []
    for module, seams in SEAMS.items():
        stem = package.joinpath(*module.split("."))
        path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        tree = ast.parse(path.read_bytes() if path.exists() else "")
        changed += [f"vllm.{module}.{seam}" for seam in seams if not holds(tree, seam)]
    return changed


def holds(module: ast.Module, seam: str) -> bool:
    path, is_called, parameters = seam.removesuffix(")").partition("(")
    found: ast.AST | None = module
    for name in path.split("."):
        found = found and dict(_members(found)).get(name)
    if found is None or not is_called:
        return found is not None
    by_position, _, by_name = (part.replace(",", " ").split() for part in parameters.partition("*"))
    positional, named, required = _parameters(found)
    return (
        positional[: len(by_position)] == by_position
        and {*by_name} <= {*positional, *named}
        and {*required} <= {*by_position, *by_name}
    )


def _members(owner: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(owner, ast.ClassDef):
        for node in ast.walk(owner):
            match node:
                case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                    yield node.attr, node
    for node in getattr(owner, "body", ()):
        match node:
            case ast.ClassDef() | ast.FunctionDef():
                yield node.name, node
            case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
                yield name, node
            case ast.ImportFrom():
                yield from ((alias.asname or alias.name, node) for alias in node.names)


def _parameters(called: ast.AST) -> tuple[list[str], list[str], list[str]]:
    """Those that may come by position, those that come by name only, and those with no default."""
    if isinstance(called, ast.FunctionDef):
        given = called.args
        positional, named = (
            [one.arg for one in given.posonlyargs + given.args],
            [one.arg for one in given.kwonlyargs],
        )
        required = positional[: len(positional) - len(given.defaults)]
        required += [name for name, default in zip(named, given.kw_defaults, strict=True) if not default]
        return positional, named, required
    # A dataclass or a named tuple.
    fields = {name: node.value for name, node in _members(called) if isinstance(node, ast.AnnAssign)}
    return list(fields), [], [name for name, default in fields.items() if default is None]
