"""Runs other people's programs, installed away from the project's own environment."""

import fcntl
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

PROGRAMS = Path(__file__).parent / "programs"
KEY = "test-key"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "systemone-gateway"
_DOCUMENTED_URL = "http://127.0.0.1:8011"


def run(*command, cwd=None, env=None, stdin=None):
    """Returns standard output."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def python_environment(folder, *packages):
    """Returns its folder of programs."""
    uv = (sys.executable, "-m", "uv", "--quiet")
    run(*uv, "venv", "--clear", "--python", sys.executable, folder)
    run(*uv, "pip", "install", "--python", folder, *packages)
    return folder / "bin"


def cached_environment(name, *packages):
    """Kept between runs, and made anew when the list of packages changes."""
    folder, wanted = _CACHE / name, "\n".join([sys.version, *packages])
    installed = folder / "installed.txt"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with (_CACHE / f"{name}.lock").open("w") as lock:
        # Tests that run in parallel would each install it.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != wanted:
            python_environment(folder, *packages)
            installed.write_text(wanted)
    return folder / "bin"


def caller_of(gateway):
    return {"GATEWAY_URL": gateway.url, "API_KEY": KEY, "NO_PROXY": "127.0.0.1"}


def documented(heading, language, gateway):
    """The code blocks under a heading of docs/clients.md, pointed at this gateway."""
    text = (ROOT / "docs/clients.md").read_text(encoding="utf-8")
    section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    blocks = re.findall(rf"^```{language}\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
    # A client with no URL would call its maker's service.
    assert blocks and all(_DOCUMENTED_URL in block for block in blocks)
    return [block.replace(_DOCUMENTED_URL, gateway.url).replace('"KEY"', f'"{KEY}"') for block in blocks]
