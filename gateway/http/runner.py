"""Runs the app under uvicorn, in one process or several."""

import asyncio
import contextlib
import gc
import ipaddress
import os
import socket
import ssl
import tempfile
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

import uvicorn
from fastapi import FastAPI
from uvicorn.loops.auto import auto_loop_factory

from gateway.api.gateway import AsyncGateway
from gateway.api.reload_checks import require_heads
from gateway.config.settings import Settings
from gateway.config.sources import ConfigSource
from gateway.config.text_files import Texts, remembering
from gateway.core.errors import ConfigurationError, GatewayError
from gateway.http.app import create_app
from gateway.http.middleware.logs import configure_logging, log
from gateway.http.middleware.metrics import MULTIPROCESS_FOLDER
from gateway.http.reloading import Reloader
from gateway.http.service import HEAD_START_SECONDS
from gateway.http.workers import ParentLink, Workers

if TYPE_CHECKING:
    from gateway.api.label.desk import LabelDesk

# uvloop accepts one connection from a socket each turn, so a crowd would wait seconds for a busy loop.
_LISTENERS = 32
# At Python's own 700, the objects of a few requests in flight set off collections that free nothing.
_YOUNG_OBJECTS = 10_000
_LAST_BYTES_SECONDS = 2.0


def serve(source: ConfigSource, desk_for: "Callable[[AsyncGateway], LabelDesk] | None" = None) -> None:
    """With `desk_for`, the review queue gets its items from a file."""
    with remembering({}) as texts:
        gateway = AsyncGateway.from_source(source)
    settings = gateway.settings
    _check(gateway)
    if desk_for is None:
        require_heads(gateway.registry.models.values())
    configure_logging(settings.log_level)
    app = create_app(gateway)
    with contextlib.ExitStack() as sockets:
        listener = sockets.enter_context(_bind(settings))
        listeners = [listener, *(sockets.enter_context(listener.dup()) for _ in range(_LISTENERS - 1))]
        if desk_for:
            app.state.systemone.records.desk = desk_for(gateway)
            # Connections then wait for the first rows, and are not refused.
            listener.listen()
            print(f"Label the rows at {_url(settings, listener)}/review", flush=True)
        if settings.workers == 1:
            reloader = Reloader(gateway, texts)
            texts.clear()
            with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
                runner.run(_serve_alone(gateway, app, listeners, reloader))
        else:
            _serve_workers(gateway, listeners, texts)


async def _serve_alone(
    gateway: AsyncGateway, app: FastAPI, listeners: list[socket.socket], reloader: Reloader
) -> None:
    server = uvicorn.Server(uvicorn.Config(app, **_options(gateway)))
    reloader.start()

    async def first_probes() -> ConfigurationError | None:
        await gateway.start(None)
        # What is loaded by now stays for good, so no collection needs to walk it again.
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        refusal = gateway.refusal()
        server.should_exit = server.should_exit or refusal is not None
        return refusal

    probes = asyncio.create_task(first_probes())
    try:
        records = app.state.systemone.records
        # People can begin to label while a model loads.
        await asyncio.wait([probes], timeout=0 if records and records.desk else HEAD_START_SECONDS)
        if not server.should_exit:
            _announce(gateway.settings, listeners[0])
            await server.serve(listeners)
    finally:
        refusal = probes.result() if probes.done() else None
        probes.cancel()
        reloader.stop()
        await gateway.close()
    if refusal:
        raise refusal


def _serve_workers(gateway: AsyncGateway, listeners: list[socket.socket], texts: Texts) -> None:
    asyncio.run(_refuse_early(gateway))
    with tempfile.TemporaryDirectory(prefix="systemone-metrics-") as folder:
        os.environ[MULTIPROCESS_FOLDER] = folder
        _announce(gateway.settings, listeners[0])

        def stop_listening() -> None:
            # While any copy of the socket is open, the kernel accepts connections that nobody will serve.
            for listener in listeners:
                listener.close()

        work = partial(_work, gateway.source, gateway.settings, listeners)
        Workers(work, gateway.settings.workers, texts).run(stop_listening)


def _work(source: ConfigSource, first: Settings, listeners: list[socket.socket], pipe: Connection) -> None:
    """One worker. `first` are the settings that the server started with."""
    configure_logging(first.log_level)
    parent = ParentLink(pipe)

    def report(texts: Texts | None) -> None:
        parent.tell("reload failed" if texts is None else "reloaded", texts)

    async def run() -> None:
        with remembering(parent.texts):
            gateway = AsyncGateway.from_source(source, started_with=first)
        reloader = Reloader(gateway, parent.texts, report)
        parent.texts.clear()
        config = uvicorn.Config(create_app(gateway), workers=first.workers, **_options(gateway))
        reloader.start()
        parent.tell("started")
        await uvicorn.Server(config).serve(listeners)

    try:
        with (
            contextlib.suppress(KeyboardInterrupt),
            asyncio.Runner(loop_factory=auto_loop_factory()) as runner,
        ):
            runner.run(run())
    except GatewayError as error:
        log.error("worker failed to start", extra={"fields": {"reason": error.message}})
        raise SystemExit(2) from None


async def _refuse_early(gateway: AsyncGateway) -> None:
    """A worker that refused its backend would only be started again, so the parent probes first."""
    try:
        await gateway.start(HEAD_START_SECONDS)
        if refusal := gateway.refusal():
            raise refusal
    finally:
        await gateway.close()


def _options(gateway: AsyncGateway) -> dict[str, Any]:
    settings = gateway.settings
    return {
        "ws": "none",
        "lifespan": "on",
        "log_config": None,
        "access_log": False,
        "server_header": False,
        "proxy_headers": False,
        "backlog": 4096,
        "timeout_keep_alive": settings.keep_alive,
        "timeout_graceful_shutdown": settings.upload_timeout + gateway.longest_timeout(),
        "ssl_certfile": settings.tls_cert,
        "ssl_keyfile": settings.tls_key,
    }


def _check(gateway: AsyncGateway) -> None:
    settings = gateway.settings
    if not gateway.keys and not settings.no_auth and not _is_loopback(settings.host):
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
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # Closing a connection waits for its last bytes to be read, and only the kernel can end that wait.
        # It allows more time than ReplyWriter does, so that the log says what became of the reply.
        milliseconds = min(round((settings.upload_timeout + _LAST_BYTES_SECONDS) * 1000), 2**31 - 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise ConfigurationError(
            f"Can't listen on {settings.host}:{settings.port}: {error.strerror}. Pass another --host or --port."
        ) from None
    return listener


def _url(settings: Settings, listener: socket.socket) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return f"{'https' if settings.tls_cert else 'http'}://{host}:{listener.getsockname()[1]}"


def _announce(settings: Settings, listener: socket.socket) -> None:
    log.info("listening", extra={"fields": {"url": _url(settings, listener)}})
