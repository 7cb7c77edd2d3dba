"""The vLLM plug-in's choice to act or stand aside, before a mock of the few parts that it touches."""

import json
import subprocess
import sys

import pytest

from tests.support import ROOT

PLUGIN = ROOT / "vllm-plugin"
ARCHITECTURE = "NemotronLabsDiffusionModel"
MODEL = "model_executor/models/nemotron_dllm.py"
PACKAGE = """
class ModelRegistry:
    models = {}
    register_model = models.__setitem__
"""
CONFIG = """
MODELS_CONFIG_MAP = {}
class NemotronLabsDiffusionForBlockDiffusionConfig: ...
"""
# The forked child stands for vLLM's engine and workers, which load plug-ins again.
SCRIPT = """
import json, multiprocessing, vllm, vllm_seeded_reads
from vllm.model_executor.models.config import MODELS_CONFIG_MAP
vllm_seeded_reads.register()
child = multiprocessing.get_context("fork").Process(target=vllm_seeded_reads.register)
child.start()
child.join()
print(json.dumps([*vllm.ModelRegistry.models, *MODELS_CONFIG_MAP]))
"""


def register(folder, version, files):
    """The architectures whose model or config hook was replaced, and the lines that were logged."""
    usual = {
        "__init__.py": f"__version__ = {version!r}{PACKAGE}",
        "model_executor/models/config.py": CONFIG,
        MODEL: "",
        # Stock vLLM knows the field, but not for Nemotron.
        "model_executor/models/diffusion_gemma.py": "'diffusion_seed_canvas'",
    }
    for name, text in (usual | files).items():
        path = folder / "vllm" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    done = subprocess.run(
        [sys.executable, "-B", "-c", SCRIPT],
        cwd=folder,
        env={"PYTHONPATH": str(PLUGIN)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr.splitlines()


@pytest.mark.parametrize("version", ["0.35.0", "0.35.0+cu129"])
def test_on_its_release_it_replaces_nemotron_alone(tmp_path, version):
    assert register(tmp_path, version, {}) == ([ARCHITECTURE, ARCHITECTURE], [])


@pytest.mark.parametrize("version", ["0.32.0", "0.35.0rc1", "0.35.1", "0.36.0", "0.1.dev1+gb909773", "dev"])
def test_on_another_it_logs_one_line_and_changes_nothing(tmp_path, version):
    replaced, [line] = register(tmp_path, version, {})
    assert replaced == []
    assert f"needs vLLM 0.35.0, and this is {version}." in line


@pytest.mark.parametrize("version", ["0.35.0", "0.40.0"])
@pytest.mark.parametrize("file", [MODEL, "transformers_utils/configs/nemotron_labs_diffusion.py"])
def test_it_stands_aside_where_vllm_has_the_reads(tmp_path, version, file):
    replaced, [line] = register(tmp_path, version, {file: "extra.get('diffusion_seed_canvas')"})
    assert replaced == []
    assert "stands aside" in line
