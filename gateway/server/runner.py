"""Runs the app under uvicorn, in one process or several."""

import asyncio
import contextlib
import dataclasses
import gc
import ipaddress
import json
import os
import signal
import socket
import ssl
import tempfile
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.loops.auto import auto_loop_factory
from uvicorn.supervisors import Multiprocess

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.runtime.bootstrap import build_runtime
from gateway.server.app import create_app
from gateway.server.keys import Keyring
from gateway.server.middleware.logs import configure_logging, log
from gateway.server.middleware.metrics import MULTIPROCESS_FOLDER

_WORKER_SETTINGS = "_SYSTEMONE_WORKER_SETTINGS"
# A backend that answers is probed before the port opens. A slow load goes on behind /health.
_HEAD_START_SECONDS = 15.0
# uvloop accepts one connection from a socket each turn, so a crowd would wait seconds for a busy loop.
_LISTENERS = 32


def serve(settings: Settings) -> None:
    _check(settings)
    configure_logging(settings.log_level)
    # uvicorn raises the signal again once it has drained, and that must not count as a crash.
    signal.signal(signal.SIGTERM, _exit_cleanly)
    with contextlib.ExitStack() as sockets:
        listener = sockets.enter_context(_bind(settings))
        listeners = [listener, *(sockets.enter_context(listener.dup()) for _ in range(_LISTENERS - 1))]
        if settings.workers == 1:
            with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
                runner.run(_serve_alone(settings, listeners))
        else:
            _serve_workers(settings, listeners)


def worker_app() -> FastAPI:
    fields = json.loads(os.environ[_WORKER_SETTINGS])
    fields.update({name: tuple(value) for name, value in fields.items() if isinstance(value, list)})
    settings = Settings(**fields)
    configure_logging(settings.log_level)
    return create_app(build_runtime(settings))


async def _serve_alone(settings: Settings, listeners: list[socket.socket]) -> None:
    runtime = build_runtime(settings)
    server = uvicorn.Server(uvicorn.Config(create_app(runtime), **_options(settings)))
    first = asyncio.ensure_future(runtime.supervisor.first_attempt())

    def refusal() -> ConfigurationError | None:
        problem = first.result() if first.done() and not first.cancelled() else None
        return problem if isinstance(problem, ConfigurationError) else None

    def settle(_: object) -> None:
        server.should_exit = server.should_exit or refusal() is not None
        # What is loaded by now stays for good, so no collection needs to walk it again.
        gc.freeze()

    first.add_done_callback(settle)
    try:
        await asyncio.wait([first], timeout=_HEAD_START_SECONDS)
        if refusal() is None:
            _announce(settings, listeners[0])
            await server.serve(listeners)
    finally:
        first.cancel()
        await runtime.supervisor.close()
    if problem := refusal():
        raise problem


def _serve_workers(settings: Settings, listeners: list[socket.socket]) -> None:
    asyncio.run(_refuse_early(settings))
    with tempfile.TemporaryDirectory(prefix="systemone-metrics-") as folder:
        os.environ[MULTIPROCESS_FOLDER] = folder
        os.environ[_WORKER_SETTINGS] = json.dumps(dataclasses.asdict(settings))
        _announce(settings, listeners[0])
        config = uvicorn.Config(
            f"{__name__}:worker_app",
            factory=True,
            workers=settings.workers,
            timeout_worker_healthcheck=60,
            **_options(settings),
        )
        Multiprocess(config, listeners).run()


async def _refuse_early(settings: Settings) -> None:
    """A worker that refused its backend would only be started again, so the parent probes first."""
    if not settings.upstream:
        raise ConfigurationError("--workers needs --upstream: the embedded engine already uses every core.")
    runtime = build_runtime(settings)
    create_app(runtime)
    try:
        with contextlib.suppress(TimeoutError):
            problem = await asyncio.wait_for(runtime.supervisor.first_attempt(), _HEAD_START_SECONDS)
            if isinstance(problem, ConfigurationError):
                raise problem
    finally:
        await runtime.supervisor.close()


def _options(settings: Settings) -> dict[str, Any]:
    return {
        "ws": "none",
        "lifespan": "on",
        "log_config": None,
        "access_log": False,
        "server_header": False,
        "proxy_headers": False,
        "backlog": 4096,
        "timeout_keep_alive": settings.keep_alive,
        "timeout_graceful_shutdown": settings.upload_timeout + settings.timeout,
        "ssl_certfile": settings.tls_cert,
        "ssl_keyfile": settings.tls_key,
    }


def _check(settings: Settings) -> None:
    if not Keyring(settings) and not settings.no_auth and not _is_loopback(settings.host):
        raise ConfigurationError(
            f"--host {settings.host} is open to other machines, and no key is set. Set API_KEY, or pass --no-auth."
        )
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise ConfigurationError("TLS needs both --tls-cert and --tls-key.")
    if settings.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key, "")
        except OSError as error:
            raise ConfigurationError(
                f"--tls-cert and --tls-key are not a matching, unencrypted pair of PEM files ({error.strerror})."
            ) from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _bind(settings: Settings) -> socket.socket:
    """Before the model loads, so that a taken port is reported at once."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise ConfigurationError(
            f"Can't listen on {settings.host}:{settings.port}: {error.strerror}. Pass another --host or --port."
        ) from None
    return listener


def _announce(settings: Settings, listener: socket.socket) -> None:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"{'https' if settings.tls_cert else 'http'}://{host}:{listener.getsockname()[1]}"
    log.info("listening", extra={"fields": {"url": url}})


def _exit_cleanly(number: int, frame: object) -> None:
    raise SystemExit(0)
