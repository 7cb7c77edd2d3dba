"""What a command talks to: the server at --url, or a gateway in this process."""

import argparse
import logging
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from gateway.api.gateway import AsyncGateway
from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags, given_settings, source_from
from gateway.config.settings import Settings, base_url, flag_of
from gateway.config.sources import ConfigSource
from gateway.core.errors import ConfigurationError
from gateway.engines.systemone.client import SystemOneClient
from gateway.jobs.retrying import Server
from gateway.models.read_cache.store import Store

# A person is watching, and a CPU may need minutes for a long request.
_TIMEOUT_SECONDS = 3600.0
_KEY_VARIABLES = ("SYSTEMONE_API_KEY", "API_KEY")


def add_connection_flags(parser: argparse.ArgumentParser) -> None:
    add_setting_flags(parser, IN_PROCESS_GROUPS).add_argument(
        "--url",
        help="a running System One server, whose key is read from API_KEY (default: answer in process)",
    )


def local_gateway(
    args: argparse.Namespace,
    cache: Store | None = None,
    forced: Mapping[str, Any] | None = None,
    keeps_profiles: str | None = None,
    **defaults: Any,
) -> AsyncGateway:
    # The command reports faults itself.
    logging.getLogger("gateway").setLevel(logging.ERROR)
    source = command_source(args, defaults, forced=forced or {}, keeps_profiles=keeps_profiles)
    return AsyncGateway.from_source(source, cache=cache)


def command_source(args: argparse.Namespace, defaults: Mapping[str, Any], **options: Any) -> ConfigSource:
    return source_from(args, serving=False, defaults={"timeout": _TIMEOUT_SECONDS, **defaults}, **options)


@asynccontextmanager
async def connect(
    args: argparse.Namespace, cache: Store | None = None, **defaults: Any
) -> AsyncIterator[Server]:
    if args.url:
        async with http_server(_url(args), _key()) as server:
            yield server
    else:
        async with local_gateway(args, cache, **defaults) as gateway:
            yield gateway


@asynccontextmanager
async def http_server(url: str, key: str | None) -> AsyncIterator[Server]:
    client = _client(url, key)
    try:
        yield client
    finally:
        await client.close()


def client_factory(args: argparse.Namespace) -> Callable[[], SystemOneClient]:
    """For --url. It can be pickled."""
    return partial(_client, _url(args), _key())


def _client(url: str, key: str | None) -> SystemOneClient:
    # A command's rows are not the traffic that a server's records and audits are to sample.
    return SystemOneClient(Settings(upstream=url, upstream_api_key=key or None), {"X-Record": "off"})


def _url(args: argparse.Namespace) -> str:
    for name in [*given_settings(args).keys() - {"model"}, *(["config"] if args.config else [])]:
        raise ConfigurationError(f"{flag_of(name)} has no effect with --url. Pass it to that server instead.")
    try:
        return base_url(args.url)
    except ValueError as error:
        raise ConfigurationError(f"--url {error}.") from None


def _key() -> str | None:
    key = next((key for name in _KEY_VARIABLES if (key := os.environ.get(name, "").strip())), None)
    if key and not (key.isascii() and key.isprintable()):
        raise ConfigurationError("API_KEY must be printable ASCII.")
    return key
