"""An HTTP client for a command: aimed at --url, or at the app in this process."""

import argparse
import dataclasses
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx
from httpx_aiohttp import AiohttpTransport

from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags, root_url, settings_from
from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError
from gateway.runtime.bootstrap import ready_runtime
from gateway.runtime.model import ModelRuntime

# A person is watching, and a CPU may need minutes for a long request.
_PATIENCE_SECONDS = 3600.0
_KEY_VARIABLES = ("SYSTEMONE_API_KEY", "API_KEY")


def add_connection_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--url",
        help="a running System One server, whose key is read from API_KEY (default: answer in process)",
    )
    add_setting_flags(parser, IN_PROCESS_GROUPS)


def in_process_settings(args: argparse.Namespace, **defaults: Any) -> Settings:
    # The command reports faults itself.
    logging.getLogger("gateway").setLevel(logging.ERROR)
    return settings_from(args, (*IN_PROCESS_GROUPS, "limits"), timeout=_PATIENCE_SECONDS, **defaults)


def in_process_client(runtime: ModelRuntime) -> httpx.AsyncClient:
    # Imported late: with --url the server is not needed, and it is half of the start-up.
    from gateway.server.app import create_app

    return httpx.AsyncClient(transport=httpx.ASGITransport(create_app(runtime)), base_url="http://in-process")


@asynccontextmanager
async def connect(args: argparse.Namespace, **defaults: Any) -> AsyncIterator[httpx.AsyncClient]:
    if args.url:
        async with _remote_client(args) as client:
            yield client
    else:
        async with (
            ready_runtime(in_process_settings(args, **defaults)) as runtime,
            in_process_client(runtime) as client,
        ):
            yield client


def _remote_client(args: argparse.Namespace) -> httpx.AsyncClient:
    for field in dataclasses.fields(Settings):
        if field.name != "model" and getattr(args, field.name, None) is not None:
            flag = "--" + field.name.replace("_", "-")
            raise ConfigurationError(f"{flag} has no effect with --url. Pass it to that server instead.")
    key = next((key for name in _KEY_VARIABLES if (key := os.environ.get(name, "").strip())), None)
    if key and not (key.isascii() and key.isprintable()):
        raise ConfigurationError("API_KEY must be printable ASCII.")
    return httpx.AsyncClient(
        base_url=root_url(args.url, "--url"),
        headers={"authorization": f"Bearer {key}"} if key else None,
        # Idle connections are dropped before the five seconds after which many servers close them.
        transport=AiohttpTransport(limits=httpx.Limits(max_connections=1024, keepalive_expiry=4)),
        timeout=httpx.Timeout(600, connect=10),
    )
