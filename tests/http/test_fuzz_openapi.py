"""Schemathesis, from the committed openapi.yaml: no 5xx, and every reply is as documented."""

import subprocess
import sys
from pathlib import Path

import pytest
import schemathesis

from gateway.http.openapi import examples
from tests.support import ROOT
from tests.support.fuzz.target import SCALE, SEED, target

DOCUMENT = ROOT / "openapi.yaml"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.parametrize("name", ["ar"] if SCALE == 1 else ["ar", "gemma"])
def test_schemathesis_finds_nothing(name, tmp_path):
    # The coverage phase tries every boundary of every field, which is for the longer run.
    phases = "examples,fuzzing" if SCALE == 1 else "examples,coverage,fuzzing"
    with target(name) as client:
        command = [Path(sys.executable).with_name("schemathesis"), "run", DOCUMENT, "--url", client.url]
        command += ["--checks", CHECKS, "--phases", phases, "--seed", SEED, "--max-examples", 5 * SCALE]
        command += ["--generation-database", "none", "--suppress-health-check", "all", "--no-color"]
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True)
        answered = 'route="/v1/systemone",status="200"' in client.get("/metrics").text
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert answered


@pytest.mark.parametrize(
    ("path", "body"),
    [("/v1/chat/completions", examples.STRUCTURED), ("/v1/raw/chat/completions", examples.RAW_CHAT)],
)
def test_a_stream_is_as_documented(shared, path, body):
    """The quick run seldom asks for one."""
    response = shared()[1].post(path, json=body | {"stream": True})
    assert response.headers["content-type"] == "text/event-stream"
    schemathesis.openapi.from_path(DOCUMENT)[path]["POST"].validate_response(response)
