"""The plug-in's check of vLLM's source. live/test_plugin_releases.py runs it on real releases."""

import ast
import importlib.util

import pytest

from tests.support import ROOT

PLUGIN = ROOT / "vllm-plugin/vllm_seeded_reads"
_spec = importlib.util.spec_from_file_location("seams", PLUGIN / "seams.py")
seams = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(seams)


@pytest.mark.parametrize(
    ("seam", "source", "holds"),
    [
        ("f(a, b)", "def f(a, b): ...", True),
        ("f(a, b)", "def f(a, b, c=1, *, d=2): ...", True),
        ("f(a, b)", "def f(a, b, c): ...", False),
        ("f(a, b)", "def f(a, b, *, c): ...", False),
        ("f(a, b)", "def f(b, a): ...", False),
        ("f(a, b)", "def g(a, b): ...", False),
        ("f(a, *, b, c)", "def f(a, c, *, b): ...", True),
        ("f(a, *, b)", "def f(a, c=1): ...", False),
        ("C.f(self)", "class C:\n def f(self): ...", True),
        ("C.f(self)", "class C: ...\ndef f(self): ...", False),
        ("C.x", "class C:\n def f(self): self.x = 1", True),
        ("C.x", "class C:\n def f(self): return self.x", False),
        ("C(a, b)", "class C:\n a: int\n b: int\n c: int = 0", True),
        ("C(a, b)", "class C:\n a: int\n b: int\n c: int", False),
        ("C", "from elsewhere import C", True),
    ],
)
def test_a_seam_holds_while_the_plugins_use_of_it_would_work(seam, source, holds):
    assert seams.holds(ast.parse(source), seam) == holds


def test_all_that_the_plugin_imports_from_vllms_insides_is_a_seam():
    listed = {
        f"vllm.{module}.{seam.partition('(')[0].partition('.')[0]}"
        for module, own in seams.SEAMS.items()
        for seam in own
    }
    imported = {
        f"{node.module}.{alias.name}"
        for path in PLUGIN.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("vllm.")
        for alias in node.names
    }
    # These two are named only as types.
    assert imported - listed == {"vllm.config.VllmConfig", "vllm.v1.core.sched.output.SchedulerOutput"}
