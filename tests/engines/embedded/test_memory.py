"""What the engine does when a CPU's memory is short, and how it finds that out."""

import logging
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.engines.base import Call
from gateway.engines.embedded import footprint, system_memory
from gateway.engines.embedded.system_memory import Memory
from gateway.models.identity import identity_of, scores_identity
from tests.engines.embedded.test_engine import assert_plain, edit, folders, opened, questions, runner_of, text

__all__ = ["folders", "opened"]

GB = 10**9
AMPLE, SHORT = Memory(100 * GB, 100 * GB), Memory(0, 100 * GB)


@pytest.fixture
def memory(monkeypatch: pytest.MonkeyPatch) -> Any:
    return lambda found: monkeypatch.setattr(footprint, "system_memory", lambda: found)


def saved_as(dtype: torch.dtype, source: Path, folder: Path) -> Path:
    transformers.AutoModelForCausalLM.from_pretrained(source, dtype=dtype).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("architecture", "dtype", "kept"),
    [
        ("llama", torch.bfloat16, True),
        ("qwen2", torch.float16, True),
        ("lfm2", torch.bfloat16, True),
        ("llama", torch.float32, False),
        # It would round the scale of its embeddings.
        ("gemma3_text", torch.bfloat16, False),
    ],
)
async def test_short_memory_changes_neither_answers_nor_identity(
    opened, folders, memory, tmp_path, architecture, dtype, kept
):
    folder = saved_as(dtype, folders(architecture), tmp_path)
    reads, identities, scores = questions(text(1, 40), 3), [], []
    for found in (AMPLE, SHORT):
        memory(found)
        engine = await opened(model=str(folder), device="cpu", dtype="auto", prefix_cache_mb=1)
        model, readings = await engine.open(), await engine.run(reads, Call())
        assert ("16 bits" in dict(model.findings)["linear layers"]) == (kept and found is SHORT)
        assert_plain(folder, reads, readings)
        identities.append((identity_of(model, Settings()), scores_identity(model, Settings())))
        scores.append([score for reading in readings for score in reading.rows[0].scores.values()])
    assert identities[0] == identities[1]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)
    if kept:
        module = runner_of(engine)._network.module
        assert not any(parameter.dim() == 2 for parameter in module.parameters())
        assert {child._stored.dtype for child in module.modules() if hasattr(child, "_stored")} == {dtype}


async def test_weights_that_are_wider_than_the_config_says_are_not_rounded(opened, folders, memory, tmp_path):
    folder = saved_as(torch.bfloat16, folders("llama"), tmp_path)
    weights = load_file(folder / "model.safetensors")
    weights["model.norm.weight"] = weights["model.norm.weight"].float() + 1e-3
    save_file({name: weight.clone() for name, weight in weights.items()}, folder / "model.safetensors")
    memory(SHORT)
    engine, reads = await opened(model=str(folder), device="cpu"), questions(text(1, 40), 2)
    assert "16 bits" not in dict((await engine.open()).findings)["linear layers"]
    assert torch.equal(runner_of(engine)._network.module.model.norm.weight, weights["model.norm.weight"])
    assert_plain(folder, reads, await engine.run(reads, Call()))


@pytest.mark.parametrize(
    ("available", "limit", "outcome"),
    [
        (12, 16, "float32"),
        (10, 16, "bfloat16"),
        (5, 8, "bfloat16"),
        (3, 8, "needs about 4.9 GB of memory, and only 3.0 GB is free"),
        (
            3,
            3,
            "needs about 4.9 GB of memory, and this machine or container has 3.0 GB. Use a smaller --model",
        ),
    ],
)
async def test_the_default_models_shape_is_judged_before_its_weights_are_fetched(
    opened, folders, memory, monkeypatch, caplog, tmp_path, available, limit, outcome
):
    folder = saved_as(torch.bfloat16, folders("llama"), tmp_path)
    shape = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 24, "vocab_size": 49152}
    heads = {"num_attention_heads": 32, "num_key_value_heads": 32, "head_dim": 64}
    edit(folder / "config.json", tie_word_embeddings=True, **shape, **heads)

    def fetch(_source: str, dtype: torch.dtype, **_: Any) -> None:
        raise ConfigurationError(f"Fetched as {dtype}, after: {caplog.text}")

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", fetch)
    monkeypatch.setattr(footprint, "logger", logging.Logger("test"))
    footprint.logger.addHandler(caplog.handler)
    memory(Memory(available * GB, limit * GB))
    with pytest.raises(ConfigurationError, match=outcome) as caught:
        await opened(model=str(folder), device="cpu")
    assert ("Fetched" in caught.value.message) == (limit > 3)
    assert ("is free" in caught.value.message) == (available < 5 < limit)


V2 = {"memory.max": 6 * GB, "memory.current": 3 * GB, "memory.stat": f"active_file {GB}\ninactive_file {GB}"}
V1 = {
    "memory.limit_in_bytes": 6 * GB,
    "memory.usage_in_bytes": 3 * GB,
    "memory.stat": f"inactive_file 5\ntotal_inactive_file {GB}",
}


@pytest.mark.parametrize(
    ("own", "groups", "expected"),
    [
        (None, {}, (10, 18)),
        ("0::/", {".": V2}, (5, 6)),
        ("0::/", {".": V2 | {"memory.max": "max"}}, (10, 18)),
        ("0::/", {".": V2 | {"memory.max": 64 * GB}}, (10, 18)),
        ("0::/pod/own", {"pod": V2, "pod/own": V2 | {"memory.max": "max"}}, (5, 6)),
        ("5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/", {"memory": V1}, (4, 6)),
    ],
)
def test_a_containers_limit_counts(monkeypatch, tmp_path, own, groups, expected):
    for folder, files in groups.items():
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (tmp_path / folder / name).write_text(f"{content}\n")
    if own:
        (tmp_path / "own").write_text(f"{own}\n")
    machine = SimpleNamespace(available=10 * GB, total=16 * GB)
    monkeypatch.setattr(system_memory.psutil, "virtual_memory", lambda: machine)
    monkeypatch.setattr(system_memory.psutil, "swap_memory", lambda: SimpleNamespace(total=2 * GB))
    assert system_memory.system_memory(tmp_path, tmp_path / "own") == tuple(size * GB for size in expected)
