"""The tutorial's last chapter, with its own commands: fit, serve, drift, alarm, labels, a new fit and SIGHUP."""

import re
import shlex
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from tests.e2e.deploy.programs import run as run_program
from tests.support import ROOT
from tests.support.labelled import run
from tests.support.recording import metric, quality
from tests.support.requests import decide
from tests.support.serving import gateway_process, wait_until

TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")


def commands(program):
    lines = re.findall(rf"^(?:\$ )?{program} (.*?)(?: 2> .*)?$", TUTORIAL, re.MULTILINE)
    return [shlex.split(line) for line in lines]


def test_a_broken_bound_is_caught_and_mended_with_no_request_failed(tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1", prepend=",")
    (fit, refit), serve = commands("systemone-gateway fit"), commands("systemone-gateway serve")[-1]
    healthy, drifted, mended = commands("python")
    assert run("fit", *fit) == 0

    with gateway_process(*serve) as client, ThreadPoolExecutor(1) as pool:

        def play(arguments):
            """It stops at the first request that fails. Gives each round's automated answers."""
            printed = run_program(sys.executable, *arguments, "--url", client.url)
            return [int(count) for count in re.findall(r"^(\d+) of", printed, re.MULTILINE)]

        def ask():
            question = {"label": {"use": "label"}}
            reply = decide(client, question, "I want to send these shoes back.", headers={"x-record": "off"})
            return reply["answers"]["label"]["choice"], reply["answers"]["label"]["x_review"]

        assert play(healthy)[0] > 35
        assert (quality(client)["alarm"], ask()) == (None, ("returns", False))

        changed = datetime.now(UTC).isoformat()
        automated = play(drifted)
        assert automated[0] > 70 and automated[-2:] == [0, 0]
        broken = quality(client)
        assert broken["alarm"]["reason"] in client.output()
        assert broken["audited_error_interval"][0] > broken["max_error"] == 0.1
        assert (metric(client, 'guarantee_broken{model="",question="label"}'), ask()) == (
            1,
            ("returns", True),
        )

        assert run("fit", *(word.replace("$changed", changed) for word in refit)) == 0
        assert "can be automated: " in capsys.readouterr().out
        reloaded, seen = threading.Event(), set()

        def keep_asking():
            while not reloaded.is_set():
                seen.add(ask())

        asking = pool.submit(keep_asking)
        try:
            client.process.send_signal(signal.SIGHUP)
            wait_until(lambda: asking.done() or ("shipping", False) in seen, 300)
        finally:
            reloaded.set()
        asking.result()
        assert seen <= {("returns", True), ("shipping", False)}

        assert play(mended)[0] > 25
        now = quality(client)
        assert (now["alarm"], now["volume"] - now["unrecorded"]) == (None, 50)
        assert now["audited_error"] <= 0.1 and now["mix_shift"] < 0.25
        statuses = re.findall(
            r'^systemone_requests_total\{route="/v1.*status="(\d+)"', client.get("/metrics").text, re.M
        )
        assert set(statuses) == {"200"}
