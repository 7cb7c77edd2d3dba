"""The client that openapi-python-client makes of openapi.yaml."""

import os
import re
import shutil
import sys

import pytest

from tests.e2e.clients.tools import PROGRAMS, caller_of, documented, python_environment, run
from tests.support import ROOT

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return python_environment(tmp_path_factory.mktemp("generator"), "openapi-python-client==0.29.1")


@pytest.fixture(scope="module")
def project(programs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    # The generator formats its output with the ruff that it brought.
    path = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    generate = (programs / "openapi-python-client", "generate", "--fail-on-warning")
    run(*generate, "--path", ROOT / "openapi.yaml", cwd=folder, env=path)
    project = folder / "systemone-gateway-client"
    shutil.copy(PROGRAMS / "generated_client.py", project)
    return project


def test_no_class_is_named_by_its_position(project):
    names = [path.stem for path in (project / "systemone_gateway_client/models").glob("*.py")]
    assert "choice_criteria" in names
    assert not [name for name in names if re.search(r"\d|(?<!^review)_item$|additional_property", name)]


def test_callers_type_check(programs, project, gateway):
    (code,) = documented("A generated Python client", "python", gateway)
    (project / "documented.py").write_text(code)
    # The generator's own templates fail --strict, whatever the document says.
    mypy = (sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent")
    run(
        *mypy, "--python-executable", programs / "python", "generated_client.py", "documented.py", cwd=project
    )


def test_it_calls_the_gateway(programs, project, gateway):
    assert run(programs / "python", "generated_client.py", cwd=project, env=caller_of(gateway)) == "checked\n"


def test_the_documented_lines_work(programs, project, gateway, check_printed):
    (code,) = documented("A generated Python client", "python", gateway)
    check_printed(run(programs / "python", "-c", code, cwd=project, env=caller_of(gateway)))
