"""The images, built and as bare commands, and the other ways to install the base package."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from tests.e2e.deploy.programs import run, running, uv
from tests.support import ROOT
from tests.support.serving import client_of, free_port

pytestmark = pytest.mark.live

KEY = {"Authorization": "Bearer a-key"}


def instructions(name: str, file: str = "Dockerfile") -> list[str]:
    text = (ROOT / "docker" / file).read_text().replace("\\\n", "")
    return re.findall(rf"^{name} (.*)$", text, re.MULTILINE)


@pytest.fixture
def context(tmp_path):
    """What .dockerignore lets into a build."""
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert rules[0] == "*"
    folder = tmp_path / "src"
    folder.mkdir()
    for path in (ROOT / rule[1:] for rule in rules if rule.startswith("!")):
        if path.is_dir():
            shutil.copytree(path, folder / path.name, ignore=shutil.ignore_patterns("__pycache__"))
        elif path.exists():
            shutil.copy(path, folder)
    return folder


@contextlib.contextmanager
def started(command, home: Path, variables: dict[str, str]):
    """With nothing of this environment or checkout. Yields a client, and the variables in force."""
    port = free_port()
    variables = variables | {
        "PATH": str(home / "bin"),
        "SYSTEMONE_HOST": "127.0.0.1",
        "SYSTEMONE_PORT": str(port),
    }
    with client_of(f"http://127.0.0.1:{port}") as client:

        def ready():
            time.sleep(0.1)
            with contextlib.suppress(httpx.TransportError):
                return client.get("/ready").status_code == 200

        with running(command, ready, env=variables, cwd=home) as process:
            yield client, variables
            process.terminate()
            assert process.wait(60) == 0


def assert_whole_and_light(client, home: Path, context: Path) -> None:
    request = json.loads((ROOT / "examples/request.json").read_text())
    assert client.post("/v1/systemone", json=request).status_code == 401
    answers = client.post("/v1/systemone", json=request, headers=KEY).json()["answers"]
    assert answers.keys() == request["questions"].keys()
    pages = {"index.html": "/", "review.html": "/review", "docs.html": "/docs"}
    for path in (context / "gateway/http/static").iterdir():
        assert client.get(pages.get(path.name, f"/static/{path.name}")).content == path.read_bytes()
    assert client.get("/static/swagger-ui-bundle.js").status_code == 200
    assert "/v1/systemone" in client.get("/openapi.json").json()["paths"]
    packages = {path.name for path in home.glob("lib/*/site-packages/*")}
    assert "gateway" in packages
    assert not packages & {"torch", "transformers", "tests", "schemas"}


@pytest.mark.slow
def test_the_images_are_built_and_answer_when_confined():
    if not (shutil.which("buildah") and shutil.which("debootstrap")):
        run("apt-get", "update")
        run("apt-get", "install", "--yes", "buildah", "debootstrap")
    report = run(ROOT / "scripts/check-images", "--stand-in", "gateway", "records", "router", "local")
    print(report)
    assert re.findall(r"(\w+): answers (.*?):", report) == [
        ("gateway", "from a head that it fitted"),
        ("gateway", "from vLLM"),
        ("records", "from vLLM, with a record"),
        ("gateway", "through the router"),
        ("local", "from the embedded engine"),
    ]


def test_the_images_install_and_start_commands(context, backend, tmp_path):
    home = tmp_path / "gateway"
    install = instructions("RUN")[0].replace("/opt/gateway", str(home))
    # The installer's own settings pass, since they say where packages come from.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # To pip, 0 turns a no- option on. Compiling would only slow the test.
    run(
        "sh", "-c", install, cwd=context, env=os.environ | {"PATH": path, "EXTRAS": "", "PIP_NO_COMPILE": "0"}
    )
    context = context.rename(tmp_path / "moved")

    command = json.loads(instructions("ENTRYPOINT")[0]) + json.loads(instructions("CMD")[0])
    variables = dict(pair.split("=") for pair in instructions("ENV")[0].split())
    variables |= {"PATH": str(home / "bin"), "SYSTEMONE_UPSTREAM": backend.url}
    keyless = subprocess.run(command, env=variables, cwd=home, capture_output=True, text=True, timeout=300)
    assert keyless.returncode == 2
    assert "Set API_KEY" in keyless.stderr

    check = json.loads(instructions("HEALTHCHECK")[0].partition("CMD")[2])
    with started(command, home, variables | {"API_KEY": "a-key"}) as (client, variables):
        assert_whole_and_light(client, home, context)
        run(*check, env=variables)
    assert subprocess.run(check, env=variables, capture_output=True).returncode == 1
    assert int(instructions("USER")[-1]) > 0


def test_the_plugins_image_installs_an_entry_point_and_nothing_else(context, tmp_path):
    home = tmp_path / "vllm"
    uv("venv", "--seed", "--python", sys.executable, home)
    python = home / "bin/python"
    before = set(run(python, "-m", "pip", "list", "--format=freeze").split())
    [copy], [install] = (instructions(name, "seeded.Dockerfile") for name in ("COPY", "RUN"))
    source, target = copy.split()
    path = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    run("sh", "-c", install.replace(target, str(context / source)), env=os.environ | {"PATH": path})
    shutil.rmtree(context)

    [added] = set(run(python, "-m", "pip", "list", "--format=freeze").split()) ^ before
    assert added.startswith("vllm-seeded-reads==")
    # vLLM's own loader, with the installed copy in front of the checkout's.
    [site] = home.glob("lib/*/site-packages")
    script = (
        "import sys; sys.path = [sys.argv[1], *(p for p in sys.path if 'vllm-plugin' not in p)]\n"
        "import vllm.plugins; vllm.plugins.load_general_plugins()\n"
        "model = vllm.ModelRegistry.models['NemotronLabsDiffusionModel'].load_model_cls()\n"
        "print(sys.modules[model.__module__].__file__)"
    )
    loaded = run(ROOT / "scripts/local-vllm", "--python", "-c", script, site)
    assert loaded.splitlines()[-1] == str(site / "vllm_seeded_reads/model.py")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_base_install_works_outside_the_checkout(source, context, backend, tmp_path):
    if source == "wheel":
        # By way of the source distribution.
        uv("build", "--out-dir", tmp_path / "dist", context)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    else:
        # A repository of its own, so that uncommitted changes are tested too.
        git = ("git", "-C", context, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        shutil.copy(ROOT / ".gitignore", context)
        run(*git, "init")
        run(*git, "add", ".")
        run(*git, "commit", "--no-gpg-sign", "-m", "Everything")
        requirement = f"git+{context.as_uri()}"
    home = tmp_path / "gateway"
    uv("venv", "--python", sys.executable, home)
    uv("pip", "install", "--python", home, requirement)
    context = context.rename(tmp_path / "moved")
    command = ["systemone-gateway", "serve", "--upstream", backend.url]
    with started(command, home, {"API_KEY": "a-key"}) as (client, _):
        assert_whole_and_light(client, home, context)
