import shutil

import pytest

from tests.e2e.deploy.programs import Compose, docker_compose
from tests.support import ROOT


@pytest.fixture(scope="session")
def compose(tmp_path_factory):
    """Reads a copy of docker/, so that a developer's own .env has no say."""
    folder = tmp_path_factory.mktemp("checkout") / "docker"
    shutil.copytree(ROOT / "docker", folder, ignore=shutil.ignore_patterns(".env"))
    return Compose(docker_compose(), folder)
