"""The official JavaScript SDK, and the types that openapi-typescript makes of openapi.yaml."""

import shutil

import pytest

from tests.e2e.clients.tools import PROGRAMS, caller_of, documented, run
from tests.support import ROOT

pytestmark = pytest.mark.live

PACKAGES = (
    "@types/node@20.19.43",
    "@typesafe-ai/sdk@0.7.0",
    "openapi-fetch@0.17.0",
    "openapi-typescript@7.13.0",
    "typescript@5.9.3",
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("javascript")
    (folder / "package.json").write_text('{"private": true, "type": "module"}')
    quiet = ("--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts", "--prefer-offline")
    run("npm", "install", *quiet, *PACKAGES, cwd=folder)
    for name in ("sdk.js", "generated_types.ts"):
        shutil.copy(PROGRAMS / name, folder)
    return folder


@pytest.fixture(scope="module")
def compiled(project, gateway):
    programs = project / "node_modules/.bin"
    generate = (programs / "openapi-typescript", ROOT / "openapi.yaml", "--output", "gateway.ts")
    assert "⚠" not in run(*generate, cwd=project, env={"REDOCLY_TELEMETRY": "off"})
    (code,) = documented("Generated TypeScript types", "ts", gateway)
    (project / "documented.ts").write_text(code)
    strict = ("--strict", "--noUncheckedIndexedAccess", "--module", "nodenext", "--target", "es2022")
    run(programs / "tsc", *strict, "--skipLibCheck", "generated_types.ts", "documented.ts", cwd=project)
    return project


def test_generated_types_tell_the_answers_apart(compiled, gateway):
    assert run("node", "generated_types.js", cwd=compiled, env=caller_of(gateway)) == "checked\n"


def test_the_documented_typescript_works(compiled, check_printed):
    check_printed(run("node", "documented.js", cwd=compiled))


def test_the_sdk_reads_answers_and_errors(project, gateway):
    assert run("node", "sdk.js", cwd=project, env=caller_of(gateway)) == "checked\n"


def test_the_documented_sdk_lines_work(project, gateway, check_printed):
    (code,) = documented("TypeSafe SDK for JavaScript", "js", gateway)
    check_printed(run("node", "--input-type=module", cwd=project, stdin=code))
