"""`serve` as a process."""

import errno
import json
import os
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.support.requests import THREE, post
from tests.support.serving import free_port, gateway_process, wait_until
from tests.support.standin import StandIn


def test_sigterm_is_handled_during_the_start(tmp_path):
    """A container's first process would otherwise miss it, and serve on until it is killed."""
    # Reading a pipe holds the start at a known point.
    os.mkfifo(config := tmp_path / "gateway.yaml")
    command = [sys.executable, "-m", "gateway", "serve", "--config", config]
    with subprocess.Popen(command) as process, config.open("w"):
        process.terminate()
        assert process.wait(60) == 0


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_what_is_in_flight(backend, workers):
    with (
        gateway_process("--upstream", backend.url, "--workers", workers) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        metrics = lambda: httpx.get(f"{client.url}/metrics").text  # noqa: E731
        wait_until(lambda: f"systemone_ready {workers}.0" in metrics())
        for _ in range(12):
            assert httpx.post(
                f"{client.url}/v1/systemone", json={"state": "s", "questions": THREE}
            ).is_success
        wait_until(lambda: 'route="/v1/systemone",status="200"} 12.0' in metrics())

        backend.fault = "stall"
        reply = pool.submit(post, client)
        wait_until(lambda: backend.in_flight)
        client.process.terminate()
        wait_until(lambda: refuses_connections(client))
        backend.fault = None
        assert reply.result().status_code == 200
        assert client.process.wait(60) == 0


def test_workers_end_with_a_parent_that_is_killed(backend):
    with gateway_process("--upstream", backend.url, "--workers", 2) as client:
        workers = psutil.Process(client.process.pid).children()
        client.process.kill()
        try:
            wait_until(lambda: not any(map(runs, workers)))
        finally:
            for worker in filter(runs, workers):
                worker.kill()
        assert refuses_connections(client)


def refuses_connections(client):
    with socket.socket() as probe:
        return probe.connect_ex((client.base_url.host, client.base_url.port)) == errno.ECONNREFUSED


def runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_logs_are_json_and_hold_no_secret(backend):
    with gateway_process(
        "--upstream", backend.url, "--log-level", "debug", env={"API_KEY": "KEY-1"}
    ) as client:
        headers = {"authorization": "Bearer KEY-1"}
        served = post(client, state="PRIVATE", headers=headers)
        post(client, {"PRIVATE": {}}, headers=headers)
        post(client, headers={"authorization": "Bearer KEY-2"})
        backend.fault = "400"
        post(client, state="PRIVATE", headers=headers)
        wait_until(lambda: '"status":502' in client.output())
        output = client.output()
        exposed = output + client.get("/metrics").text
    lines = [line for line in map(json.loads, output.splitlines()) if line.get("route") == "/v1/systemone"]
    assert [line["status"] for line in lines] == [200, 422, 401, 502]
    assert (lines[0]["request_id"], lines[0]["key_name"]) == (served.headers["x-request-id"], "default")
    assert "PRIVATE" not in exposed and "KEY-" not in exposed


def test_the_example_gateways_flags_over_tls(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate,
         "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"],
        check=True, capture_output=True,
    )  # fmt: skip
    with StandIn("gemma", model="dgemma") as backend:
        flags = f"""--compat vllm-example --upstream {backend.url} --model dgemma --backend gemma
            --tokenizer {backend.tokenizer_dir} --canvas 64 --canvas-step 24 --no-constrained --tls-port 0
            --tls-cert {certificate} --tls-key {key}"""
        with gateway_process(*flags.split(), verify=ssl.create_default_context(cafile=certificate)) as client:
            assert post(client).json()["diagnostics"]["chunks"] == [list(THREE)]
            assert len(backend.reads[-1].canvas) == 24


@pytest.mark.parametrize("workers", [1, 2])
def test_a_backend_that_ignores_seeds_stops_the_start(workers):
    with StandIn("nemotron-stock") as backend:
        command = [
            "-m",
            "gateway",
            "serve",
            "--upstream",
            backend.url,
            "--port",
            free_port(),
            "--workers",
            workers,
        ]
        run = subprocess.run(
            [sys.executable, *map(str, command)], capture_output=True, text=True, check=False
        )
    assert run.returncode == 2 and "Traceback" not in run.stderr
    assert "ar_mode" in run.stderr.splitlines()[-1] and "b90977397" in run.stderr.splitlines()[-1]
