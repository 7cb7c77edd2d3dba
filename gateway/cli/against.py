"""What `eval --against` names: a server, a profile or a model."""

import argparse
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from gateway.api.gateway import AsyncGateway
from gateway.api.listing import profile_listing
from gateway.cli.connection import connect, http_server, local_gateway
from gateway.cli.flags import source_from
from gateway.cli.profile_questions import listing_at, listing_of
from gateway.config.aliases import DEFAULT_MODEL
from gateway.config.settings import base_url
from gateway.config.sources import UNNAMED, Config, ConfigSource
from gateway.core.errors import ConfigurationError, shorten
from gateway.data.row import listed
from gateway.dialects.shared.requests import Json
from gateway.jobs.retrying import Server
from gateway.models.read_cache.store import Store
from gateway.policy.profile_file import read_profile
from gateway.policy.store import ProfileStore

# A variable of its own, so that one server's key never goes to another.
KEY_VARIABLE = "AGAINST_API_KEY"


class Target(NamedTuple):
    """What answers the rows."""

    name: str
    connect: Callable[[Store | None], AbstractAsyncContextManager[Server]]
    # Asked at most once, and only if it is needed.
    listing: Callable[[], Json | None]
    remote: bool
    # Sent in place of the rows' own.
    model: str | None = None


@dataclass(frozen=True)
class _WithProfile(ConfigSource):
    """Only the default model gets it: the others may be its stages."""

    profile: str = ""

    def load(self) -> Config:
        config = super().load()
        settings = config.models[config.default_model].model_copy(update={"profile": (self.profile,)})
        return replace(config, models=config.models | {config.default_model: settings})


def own_target(args: argparse.Namespace) -> Target:
    # In process, --model chooses what to load.
    return Target(
        "", partial(connect, args), _listing(args), bool(args.url), args.model if args.url else None
    )


def other_target(args: argparse.Namespace) -> Target:
    other: str = args.against
    if "://" in other:
        return _server(other)
    if os.path.isfile(other):
        return _profile(args, other)
    if args.url and other:
        return Target(other, partial(connect, args), _listing(_with(args, model=other)), True, other)
    models = [name for name in source_from(args, serving=False).load().models if name != UNNAMED]
    if other not in models:
        known = (
            f"The config file's models are: {listed(models)}."
            if models
            else "A model's name needs --config or --url."
        )
        raise ConfigurationError(f"--against {shorten(other)!r} is no file, URL or model. {known}")
    args = _with(args, model=other)
    return Target(other, partial(connect, args), _listing(args), False, other)


def _server(address: str) -> Target:
    try:
        url = base_url(address)
    except ValueError as error:
        raise ConfigurationError(f"--against {error}.") from None
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigurationError(f"{KEY_VARIABLE} must be printable ASCII.")
    listing = cache(lambda: listing_at(http_server(url, key), DEFAULT_MODEL))
    return Target(
        re.sub("//[^/]*@", "//", url), lambda _: http_server(url, key), listing, True, DEFAULT_MODEL
    )


def _profile(args: argparse.Namespace, path: str) -> Target:
    profile = read_profile(Path(path))
    if args.url and (profile.identity or profile.stages):
        raise ConfigurationError(
            f"--against {path} needs its language model, and the server at --url can't load it for this run. "
            "Serve it, and give its URL or its model's name."
        )
    if args.url:
        args = _with(args, url=None, model=None, backend="none")
    source = _WithProfile(**vars(local_gateway(args).source), profile=path)

    @asynccontextmanager
    async def serve(store: Store | None) -> AsyncIterator[Server]:
        async with AsyncGateway.from_source(source, cache=store) as gateway:
            yield gateway

    return Target(path, serve, cache(lambda: profile_listing(ProfileStore([path]))), False, DEFAULT_MODEL)


def _listing(args: argparse.Namespace) -> Callable[[], Json | None]:
    return cache(partial(listing_of, args))


def _with(args: argparse.Namespace, **changed: Any) -> argparse.Namespace:
    return argparse.Namespace(**vars(args) | changed)
