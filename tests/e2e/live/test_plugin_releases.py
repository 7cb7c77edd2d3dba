"""The plug-in's choice to act or stand aside, on vLLM's real source and on later releases made from it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.deploy.programs import run
from tests.e2e.live.real_vllm import SCRIPT
from tests.support import ROOT

pytestmark = pytest.mark.live

ARCHITECTURES = ["NemotronLabsDiffusionForCausalLM", "NemotronLabsDiffusionModel"]
MODEL = "model_executor/models/nemotron_dllm.py"
# Importing the real package takes ten seconds, so the two modules that `register` imports are mocks.
# The forked child stands for vLLM's engine and workers, which load plug-ins again.
REGISTER = f"""
import json, multiprocessing, sys, types
class Hook: ...
class Registry:
    models = {{}}
    register_model = models.__setitem__
hooks = dict.fromkeys({ARCHITECTURES}, Hook) | {{"Other": object}}
vllm = types.SimpleNamespace(__file__=sys.argv[1] + "/__init__.py", __version__="0.99.0", ModelRegistry=Registry)
config = types.SimpleNamespace(MODELS_CONFIG_MAP=hooks, NemotronLabsDiffusionForBlockDiffusionConfig=Hook)
sys.modules |= {{"vllm": vllm, "vllm.model_executor.models.config": config}}
import vllm_seeded_reads
vllm_seeded_reads.register()
child = multiprocessing.get_context("fork").Process(target=vllm_seeded_reads.register)
child.start()
child.join()
assert list(Registry.models) == [name for name, hook in hooks.items() if hook not in (Hook, object)]
print(json.dumps(list(Registry.models)))
"""


def source_of(*release):
    find = "import importlib.util as u; print(u.find_spec('vllm').origin)"
    return Path(run(SCRIPT, *release, "--python", "-c", find).splitlines()[-1]).parent


def register(package):
    """The architectures that were replaced, and the lines that were logged."""
    command = [sys.executable, "-B", "-c", REGISTER, package]
    done = subprocess.run(
        command, env={"PYTHONPATH": str(ROOT / "vllm-plugin")}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr.splitlines()


@pytest.fixture(scope="module")
def later_release(tmp_path_factory):
    """Changes one file of today's source, and registers the plug-in on that."""
    package = tmp_path_factory.mktemp("later") / "vllm"
    shutil.copytree(
        source_of(), package, ignore=shutil.ignore_patterns("*.so", "*.json", "__pycache__", "third_party")
    )

    def with_change(file, old, new):
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new))
        try:
            return register(package)
        finally:
            (package / file).write_text(text)

    return with_change


def test_an_unknown_release_is_taken_while_its_seams_hold(later_release):
    change = ("is_stale: bool = False", "is_stale: bool = False, is_new: bool = True")
    assert later_release("v1/core/sched/scheduler.py", *change) == (ARCHITECTURES, [])


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        (
            "v1/core/sched/scheduler.py",
            "_update_request_with_output",
            "_update",
            "Scheduler._update_request_with",
        ),
        ("v1/request.py", "num_in_flight_tokens", "in_flight", "Request.num_in_flight_tokens"),
        (
            MODEL,
            "        max_logprobs: int,\n",
            "        max_logprobs: int,\n        more: int,\n",
            "Sampler.__init__",
        ),
    ],
    ids=["a method", "an attribute", "a parameter"],
)
def test_a_changed_seam_is_named_in_one_line_and_nothing_is_replaced(later_release, file, old, new, named):
    replaced, [line] = later_release(file, old, new)
    assert replaced == []
    assert "is off, since vLLM 0.99.0 has changed" in line and named in line


def test_it_stands_aside_where_vllm_has_the_reads(later_release):
    replaced, [line] = later_release(
        MODEL, "import torch\n", "import torch\nSEED = 'diffusion_seed_canvas'\n"
    )
    assert (replaced, "stands aside" in line) == ([], True)


def test_a_release_from_before_nemotron_is_left_alone():
    replaced, [line] = register(source_of("--release", "0.32.0"))
    assert (replaced, "has no Nemotron" in line) == ([], True)
