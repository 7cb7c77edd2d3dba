"""The questions that a command takes from the profiles, in place of --questions or for its `use`."""

import argparse
import asyncio
from collections.abc import Sequence
from typing import Any

from gateway.api.listing import profile_listing
from gateway.cli.connection import connect
from gateway.cli.flags import source_from
from gateway.config.aliases import DEFAULT_MODEL
from gateway.dialects.shared.references import fill_in
from gateway.jobs.retrying import RetryingClient
from gateway.policy.store import ProfileStore


def from_profiles(
    args: argparse.Namespace, given: dict[str, Any] | None
) -> tuple[dict[str, Any] | None, Sequence[str]]:
    """The questions, if there are any, and the state's columns. No model is loaded for this."""
    if args.url:
        listing = asyncio.run(_ask_the_server(args))
    else:
        config = source_from(args, serving=False).load()
        listing = profile_listing(ProfileStore(config.models[config.default_model].profile))
    listing = listing or {}
    return fill_in(given, listing.get("questions") or {}), args.state or listing.get("state") or ()


async def _ask_the_server(args: argparse.Namespace) -> dict[str, Any] | None:
    async with connect(args) as server:
        return await RetryingClient(server).profile(args.model or DEFAULT_MODEL)
