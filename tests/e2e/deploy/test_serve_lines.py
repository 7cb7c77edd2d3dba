"""Each preset's `vllm serve` line, through the parser of the vLLM release that it names."""

import json
from pathlib import Path

import pytest

from tests.e2e.deploy.programs import PRESETS, run
from tests.support import ROOT

pytestmark = pytest.mark.live

SPEECHLM = "compose.speechlm.yaml"
NEMOTRON = "nvidia/Nemotron-Labs-Diffusion-8B"


def parsed(compose, presets, folder, *release):
    """The parser's version, and the arguments of each preset's last replica."""
    lines = {
        preset: vllm["entrypoint"] + vllm["command"] for preset in presets for vllm in compose.vllms(preset)
    }
    assert all(line[:2] == ["vllm", "serve"] for line in lines.values())
    path = folder / "lines.json"
    path.write_text(json.dumps(lines | {"misspelt": [*lines[presets[0]], "--no-such-flag"]}))
    run(
        ROOT / "scripts/local-vllm",
        *release,
        "--python",
        Path(__file__).with_name("parse_serve_lines.py"),
        path,
    )
    result = json.loads(path.read_text())
    assert result["lines"].pop("misspelt") is None
    for preset, arguments in result["lines"].items():
        assert arguments is not None, f"vLLM refuses the line of {preset}"
        assert (arguments["host"], arguments["port"]) == (None, 8000)
    return result["version"].partition("+")[0], result["lines"]


def test_the_stock_images_lines(compose, tmp_path):
    # No wheel of the fork exists. Its line uses only flags that this release has too.
    version, lines = parsed(compose, [preset for preset in PRESETS if preset != SPEECHLM], tmp_path)
    assert compose.vllms("compose.yaml")[0]["image"] == f"vllm/vllm-openai:v{version}"
    for preset in ("compose.yaml", "compose.fleet.yaml"):
        assert (lines[preset]["model_tag"], lines[preset]["hf_overrides"]) == (NEMOTRON, {"ar_mode": True})
        assert lines[preset]["diffusion_config"] is None
    assert lines["compose.yaml"]["max_model_len"] == -1
    for preset in ("compose.seeded.yaml", "compose.fork.yaml"):
        assert lines[preset]["diffusion_config"]["canvas_length"] == 32
        assert not lines[preset]["hf_overrides"]
    assert lines["compose.gemma.yaml"]["diffusion_config"]["canvas_length"] == 64


def test_the_speechlm_line(compose, tmp_path):
    version, lines = parsed(compose, [SPEECHLM], tmp_path, "--release", "0.33.0")
    assert f"FROM vllm/vllm-openai:v{version}\n" in (compose.folder / "speechlm.Dockerfile").read_text()
    drafting = lines[SPEECHLM]["speculative_config"]
    assert (drafting["method"], drafting["num_speculative_tokens"]) == ("dflash", 6)
