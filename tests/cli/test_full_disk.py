"""A full disk is one line and status 2, which no script can take for "some rows failed"."""

import io
import json
import os
import subprocess
import sys

import pytest

from gateway.cli.main import main
from tests.support.labelled import ticket_rows, write_rows
from tests.support.requests import THREE

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")

BATCH = ["batch", "--questions", "questions.json", "--out", "out.jsonl"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "rows.jsonl", ticket_rows(2))
    (tmp_path / "questions.json").write_text(json.dumps(THREE))
    (tmp_path / "request.json").write_text(json.dumps({"state": "s", "questions": THREE}))


@pytest.mark.parametrize(
    "command",
    [
        ["eval", "rows.jsonl", "--json", "--no-cache"],
        ["ask", "request.json"],
        ["doctor"],
        ["--version"],
    ],
    ids=lambda command: command[0],
)
def test_under_standard_output(shared, capsys, monkeypatch, command):
    upstream = shared()[0].url
    with open("/dev/full", "w") as full:
        monkeypatch.setattr(sys, "stdout", full)
        assert main([*command, "--upstream", upstream]) == 2
    assert capsys.readouterr().err == "error: can't write the output: No space left on device.\n"


def test_under_standard_error(shared):
    command = [sys.executable, "-m", "gateway", *BATCH, "rows.jsonl", "--url", shared()[1].url]
    with open("/dev/full", "w") as full:
        assert subprocess.run(command, stderr=full, check=False).returncode == 2


def test_under_the_copy_of_standard_input(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"text\nlate\n")))
    monkeypatch.setattr("tempfile.TemporaryFile", lambda dir: open("/dev/full", "wb"))  # noqa: SIM115
    assert main([*BATCH, "-"]) == 2
    cause = f"can't copy it to the folder {tmp_path}: No space left on device"
    assert capsys.readouterr().err == f"error: standard input: {cause}.\n"
