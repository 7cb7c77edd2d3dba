"""The questions that a command takes from the profiles, in place of --questions or for its `use`."""

import argparse
import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

from gateway.api.listing import profile_listing
from gateway.cli.connection import connect
from gateway.cli.flags import source_from
from gateway.config.aliases import DEFAULT_MODEL
from gateway.dialects.shared.references import fill_in
from gateway.dialects.shared.requests import Json
from gateway.jobs.retrying import RetryingClient, Server
from gateway.policy.store import ProfileStore


def from_profiles(
    listing: Json | None, given: dict[str, Any] | None, state: Sequence[str]
) -> tuple[dict[str, Any] | None, Sequence[str]]:
    """The questions, if there are any, and the state's columns."""
    questions, renamed = ((listing or {}).get(name) or {} for name in ("questions", "renamed"))
    return fill_in(given, questions, renamed), state or (listing or {}).get("state") or ()


def listing_of(args: argparse.Namespace) -> Json | None:
    """What /v1/models says of the profiles. No model is loaded for this."""
    if args.url:
        return listing_at(connect(args), args.model or DEFAULT_MODEL)
    config = source_from(args, serving=False).load()
    return profile_listing(ProfileStore(config.models[config.default_model].profile))


def listing_at(connection: AbstractAsyncContextManager[Server], model: str) -> Json | None:
    async def ask() -> Json | None:
        async with connection as server:
            return await RetryingClient(server).profile(model)

    return asyncio.run(ask())
