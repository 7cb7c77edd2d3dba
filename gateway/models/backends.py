"""How a gateway gets its backends. Commands wrap them in a cache, and tests bring their own."""

from collections.abc import Callable
from typing import NamedTuple

from gateway.config.settings import Settings
from gateway.engines.systemone.server import SystemOneServer
from gateway.models.engines import EngineFactory, build_engine
from gateway.models.read_cache.engine import CachedEngine
from gateway.models.read_cache.server import CachedServer
from gateway.models.read_cache.store import Store


class Backends(NamedTuple):
    engine: EngineFactory = build_engine
    server: Callable[[Settings], SystemOneServer] = SystemOneServer


def cached(build: EngineFactory, store: Store) -> Backends:
    return Backends(
        lambda settings: CachedEngine(build(settings), store, settings),
        lambda settings: CachedServer(settings, store),
    )
