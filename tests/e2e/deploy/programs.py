"""The outside programs that these tests need, installed once in the user's cache."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import ROOT
from tests.support.serving import wait_until

PRESETS = sorted(path.name for path in (ROOT / "docker").glob("compose*.yaml"))
REQUIRED = {"API_KEY": "a-key", "SPEECHLM_DIR": "/checkpoints/speechlm", "POSTGRES_PASSWORD": "a@password"}

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "systemone-gateway"
_COMPOSE_VERSION = "5.5.1"


def run(*command, **options) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def uv(*arguments, **options) -> str:
    """scripts/install puts it beside the interpreter."""
    return run(shutil.which("uv", path=Path(sys.executable).parent) or "uv", *arguments, **options)


def conda_program(package: str, name: str) -> str:
    """`package` is conda-forge's NAME=VERSION, or NAME=VERSION=BUILD."""
    home = _CACHE / "-".join(package.split("=")[:2])
    if not (home / "bin" / name).exists():
        run("micromamba", "create", "-y", "-p", home, "-c", "conda-forge", package)
    return str(home / "bin" / name)


def python_package(pin: str) -> Path:
    """A folder for PYTHONPATH."""
    home = _CACHE / pin.replace("==", "-")
    if not any(home.glob("*.dist-info")):
        uv("pip", "install", "--python", sys.executable, "--target", home, pin)
    return home


def docker_compose() -> list[str]:
    """conda-forge's, or without micromamba, the machine's own."""
    if not shutil.which("micromamba"):
        return ["docker", "compose"]
    return [conda_program(f"docker-compose={_COMPOSE_VERSION}", "docker-compose")]


def promtool() -> str:
    """The machine's own, or Debian's, unpacked and not installed. conda-forge's Prometheus lacks it."""
    home = _CACHE / "prometheus"
    program = shutil.which("promtool") or home / "usr/bin/promtool"
    if not os.path.exists(program):
        with _debian(home) as (ask, unpack):
            # Later releases of Debian give it a package of its own.
            unpack("promtool" if ask("search", "--names-only", "^promtool$") else "prometheus")
    return str(program)


def pgbouncer(folder: Path) -> tuple[str, dict[str, str]]:
    """The machine's own, or Debian's, copied to a folder that another user can read. Also its environment."""
    if program := shutil.which("pgbouncer"):
        return program, {}
    home = _CACHE / "pgbouncer"
    if not (home / "usr/sbin/pgbouncer").exists():
        with _debian(home) as (ask, unpack):
            unpack(
                "pgbouncer", *re.findall(r"Depends: (lib(?:event|c-?ares)\S*)", ask("depends", "pgbouncer"))
            )
    copy = shutil.copytree(home, folder / "pgbouncer", symlinks=True)
    return str(copy / "usr/sbin/pgbouncer"), {
        "LD_LIBRARY_PATH": ":".join(map(str, copy.glob("usr/lib/*-gnu")))
    }


@contextlib.contextmanager
def _debian(home: Path):
    """Yields a function that runs apt-cache, and one that unpacks packages in `home`."""
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        # With package lists of its own, so that it needs no root and works on a new machine.
        Path(folder, "partial").mkdir()
        options = ["-o", f"Dir::State::Lists={folder}", "-o", f"Dir::Cache={folder}"]
        run("apt-get", *options, "update")

        def unpack(*packages):
            run("apt-get", *options, "download", *packages, cwd=folder)
            for package in Path(folder).glob("*.deb"):
                run("dpkg", "--extract", package, home)

        yield lambda *arguments: run("apt-cache", *options, *arguments), unpack


def vllm_router() -> Path:
    """The release that the fleet's image installs."""
    [pin] = re.findall(r"vllm-router==\S+", (ROOT / "docker/router.Dockerfile").read_text())
    home = _CACHE / pin.replace("==", "-")
    if not (home / "bin/vllm-router").exists():
        uv("venv", "--clear", "--python", sys.executable, home)
        uv("pip", "install", "--python", home, pin)
    return home / "bin/vllm-router"


class Compose:
    def __init__(self, program: list[str], folder: Path) -> None:
        self.program, self.folder = program, folder

    def attempt(self, preset: str, variables: dict[str, str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.program, "-f", self.folder / preset, "config", "--format", "json"],
            env={name: os.environ[name] for name in ("PATH", "HOME")} | variables,
            capture_output=True,
            text=True,
        )

    def services(self, preset: str, **variables: str) -> dict[str, dict]:
        done = self.attempt(preset, REQUIRED | variables)
        # A warning names an unset variable or an obsolete key.
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return json.loads(done.stdout)["services"]

    def vllms(self, preset: str, **variables: str) -> list[dict]:
        return [one for name, one in self.services(preset, **variables).items() if name.startswith("vllm")]


@contextlib.contextmanager
def running(command, until, **options):
    """Yields the process once `until()` holds."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        try:
            wait_until(lambda: process.poll() is not None or until(), 300)
            assert process.poll() is None, "it ended at once"
            yield process
        finally:
            process.kill()
            process.wait()
            # pytest shows this only beside a failure.
            print(Path(log.name).read_text(errors="replace")[-3000:])
