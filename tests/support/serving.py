"""Gateways for tests, over real HTTP on loopback."""

import asyncio
import contextlib
import itertools
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time

import httpx
import uvicorn

from gateway import AsyncGateway
from gateway.config.sources import ConfigSource
from gateway.http.app import create_app
from gateway.models.engines import build_engine
from tests.support.standin import StandIn

_PORT_OFFSETS = itertools.count(os.getpid() * 37)


def wait_until(condition, seconds=60):
    """The limit only keeps a broken test from hanging."""
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.01)
    return result


def free_port():
    """For a program that binds it a moment later.

    A port that the system picks could meanwhile go to another test's server, which would then answer in its
    place. So these lie below the system's range, and each test process has its own.
    """
    first = 20_000 + 1_000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw10").removeprefix("gw")) % 11)
    for offset in itertools.islice(_PORT_OFFSETS, 1_000):
        with (
            contextlib.suppress(OSError),
            socket.create_server(("127.0.0.1", first + offset % 1_000)) as probe,
        ):
            return probe.getsockname()[1]
    raise OSError("no port is free")


def client_of(url, **options):
    client = httpx.Client(base_url=url, timeout=120, trust_env=False, **options)
    client.url = url
    return client


@contextlib.contextmanager
def serving(app, first=None):
    """Any app in a thread, with `first` awaited before it. Yields an httpx client that also has `url`."""
    server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, access_log=False, ws="none", proxy_headers=False)
    )
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    async def run():
        async with first() if first else contextlib.nullcontext():
            await server.serve([listener])

    thread = threading.Thread(target=lambda: asyncio.run(run()), daemon=True)
    thread.start()
    try:
        wait_until(lambda: server.started, 600)
        with contextlib.closing(client_of(f"http://127.0.0.1:{listener.getsockname()[1]}")) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join(60)


@contextlib.contextmanager
def served(*, ready=True, engine=None, **settings):
    """A gateway in a thread. The client also has `gateway`, and `served` for its default model."""
    gateway = (
        AsyncGateway.from_source(ConfigSource(settings), lambda _: engine)
        if engine
        else AsyncGateway(**settings)
    )

    @contextlib.asynccontextmanager
    async def probed():
        await gateway.start(None)
        yield
        await gateway.close()

    with serving(create_app(gateway), probed) as client:
        client.gateway, client.served = gateway, gateway.registry.default
        if ready and client.served.problem:
            raise client.served.problem
        yield client


@contextlib.asynccontextmanager
async def ready_model(settings, engine=None):
    """For what no request can ask."""
    source = ConfigSource(settings.model_dump(exclude_defaults=True))
    async with AsyncGateway.from_source(source, (lambda _: engine) if engine else build_engine) as gateway:
        yield gateway.registry.default


@contextlib.contextmanager
def stack(mode="ar", options=None, **settings):
    """A stand-in and a gateway before it. Yields both, with the start-up's calls forgotten."""
    with StandIn(mode=mode, **(options or {})) as backend, served(upstream=backend.url, **settings) as client:
        backend.calls.clear()
        yield backend, client


@contextlib.contextmanager
def gateway_process(*flags, env=None, wait_for="/ready", subcommand="serve", **client_options):
    """`systemone-gateway serve` itself. Yields a client that also has `url`, `process` and `output()`."""
    port = free_port()
    command = [sys.executable, "-m", "gateway", subcommand, "--port", str(port), *map(str, flags)]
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
