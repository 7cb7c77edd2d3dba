"""What the plug-in makes of vLLM's configuration, with no server started."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.e2e.live.real_vllm import SCRIPT
from tests.support import tiny_models

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    nemotron = {"model": str(tiny_models.nemotron(folder / "nemotron"))}
    cases = {
        "gemma": {"model": str(tiny_models.diffusion_gemma(folder / "gemma")), "language_model_only": True},
        "ar_mode": nemotron | {"hf_overrides": {"ar_mode": True}},
        "foreign": nemotron | {"scheduler_cls": "vllm.v1.core.sched.diffusion_scheduler.DiffusionScheduler"},
        "derived": nemotron | {"scheduler_cls": "__main__.Derived", "logits_processors": ["their:Own"]},
        "short steps": nemotron | {"long_prefill_token_threshold": 31},
    }
    path = folder / "cases.json"
    path.write_text(json.dumps(cases))
    script = Path(__file__).with_name("configure_with_vllm.py")
    subprocess.run([SCRIPT, "--python", script, path], check=True)
    return json.loads(path.read_text())


def test_other_models_and_ar_mode_are_untouched(configured):
    assert configured["ar_mode"] == {"scheduler": None, "processors": None}
    stock = "vllm.v1.core.sched.diffusion_scheduler.DiffusionScheduler"
    assert configured["gemma"] == {"scheduler": stock, "processors": None}


def test_a_scheduler_that_would_cache_canvases_is_refused(configured):
    assert "would let canvases into the prefix cache" in configured["foreign"]["error"]


def test_a_derived_scheduler_and_other_logits_processors_are_kept(configured):
    assert configured["derived"]["scheduler"] == "__main__.Derived"
    theirs, ours = configured["derived"]["processors"]
    assert (theirs, ours.partition(":")[0]) == ("their:Own", "vllm_seeded_reads.admission")


def test_steps_too_short_for_a_canvas_are_refused(configured):
    assert (
        "--long-prefill-token-threshold must be at least the canvas's 32"
        in configured["short steps"]["error"]
    )
