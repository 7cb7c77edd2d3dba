"""A fit, a server and a batch write and send nothing but what they were asked to."""

import json
import os
import shutil
import subprocess
import sys

from gateway.learners import DEFAULT_ENCODER
from gateway.learners.encoders.files import find_encoder
from tests.support import ROOT
from tests.support.requests import answers
from tests.support.serving import gateway_process

# Python's own sockets show here. onnxruntime's would not, but it queues its reports in the home folder first.
WATCH = """
import json, os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        seen = arguments[:2] if event == "socket.getaddrinfo" else arguments[1]
    elif event == "import" and arguments[0] == "onnxruntime":
        seen = ["onnxruntime", os.environ.get("ORT_DISABLE_TELEMETRY")]
        # Whatever the product did, this run reports nothing.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    else:
        return
    with open(os.environ["WATCHED"], "a") as file:
        print(json.dumps(seen), file=file)

sys.addaudithook(watch)
"""


def test_only_the_named_files_are_written_and_only_the_named_server_is_called(tmp_path, monkeypatch):
    home, tools, files = tmp_path / "home", tmp_path / "tools", find_encoder(DEFAULT_ENCODER)
    for folder in (home, tools):
        folder.mkdir()
    (tools / "sitecustomize.py").write_text(WATCH)
    for name in ("model.safetensors", "config.json"):
        (tools / name).symlink_to(files.network.with_name(name))
    shutil.copyfile(files.tokenizer, tools / "tokenizer.json")
    monkeypatch.chdir(home)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    places = (
        "HOME",
        "TMPDIR",
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "XDG_STATE_HOME",
        "HF_HOME",
    )
    variables = dict.fromkeys(places, str(home)) | {
        "NO_PROXY": "127.0.0.1",
        "WATCHED": str(tools / "watched"),
    }
    variables["PYTHONPATH"] = os.pathsep.join([str(tools), str(ROOT)])

    def command(*arguments):
        words = [sys.executable, "-m", "gateway", *map(str, arguments)]
        done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    heads, rows = ["--backend", "none", "--profile", "profile"], ROOT / "examples/new_tickets.csv"
    fit = ["--state", "text", "--label", "label", "--limit", 60, "--backend", "none", "--encoder", tools]
    command("fit", ROOT / "examples/tickets.csv", *fit, "--out", "profile")
    command("batch", rows, *heads, "--out", "here.csv")
    with gateway_process(*heads, env=variables) as client:
        assert answers(client, {"q": {"use": "label"}})["q"]["x_source"] == "head"
        command("batch", rows, "--url", client.url, "--out", "there.csv")

    written = {str(path.relative_to(home)) for path in home.rglob("*")}
    assert written == {"profile", "here.csv", "here.csv.resume", "there.csv", "there.csv.resume"}
    seen = {tuple(json.loads(line)) for line in (tools / "watched").read_text().splitlines()}
    assert seen == {("onnxruntime", "1"), ("127.0.0.1", client.base_url.port)}
