"""Gateways for tests, over real HTTP on loopback."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time

import httpx
import uvicorn

from gateway.config.settings import Settings
from gateway.runtime.bootstrap import build_runtime
from gateway.server.app import create_app
from tests.support.standin import StandIn


def wait_until(condition, seconds=60):
    """The limit only keeps a broken test from hanging."""
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def client_of(url, **options):
    client = httpx.Client(base_url=url, timeout=120, trust_env=False, **options)
    client.url = url
    return client


@contextlib.contextmanager
def served(*, engine=None, ready=True, **settings):
    """A gateway in a thread. Yields an httpx client that also has `url` and `decider`."""
    runtime = build_runtime(Settings(**settings), engine)
    server = uvicorn.Server(uvicorn.Config(create_app(runtime), log_config=None, access_log=False, ws="none"))
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    probed = []

    async def run():
        probed.append(await runtime.supervisor.first_attempt())
        await server.serve([listener])

    thread = threading.Thread(target=lambda: asyncio.run(run()), daemon=True)
    thread.start()
    try:
        wait_until(lambda: server.started, 600)
        if ready and probed[0]:
            raise probed[0]
        with contextlib.closing(client_of(f"http://127.0.0.1:{listener.getsockname()[1]}")) as client:
            client.runtime = runtime
            yield client
    finally:
        server.should_exit = True
        thread.join(60)


@contextlib.contextmanager
def stack(mode="ar", options=None, **settings):
    """A stand-in and a gateway before it. Yields both, with the start-up's calls forgotten."""
    with StandIn(mode=mode, **(options or {})) as backend, served(upstream=backend.url, **settings) as client:
        backend.calls.clear()
        yield backend, client


@contextlib.contextmanager
def gateway_process(*flags, env=None, wait_for="/ready", **client_options):
    """`systemone-gateway serve` itself. Yields a client that also has `url`, `process` and `output()`."""
    port = free_port()
    command = [sys.executable, "-m", "gateway", "serve", "--port", str(port), *map(str, flags)]
    scheme = "https" if "--tls-cert" in flags else "http"
    with tempfile.NamedTemporaryFile() as output:
        process = subprocess.Popen(command, env=os.environ | (env or {}), stdout=output, stderr=output)
        client = client_of(f"{scheme}://127.0.0.1:{port}", **client_options)
        client.process = process

        def read_output():
            with open(output.name) as file:
                return file.read()

        def answers():
            assert process.poll() is None, read_output()
            with contextlib.suppress(httpx.TransportError):
                return client.get(wait_for).status_code == 200
            time.sleep(0.05)
            return False

        client.output = read_output
        try:
            wait_until(answers, 600)
            yield client
        finally:
            client.close()
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
