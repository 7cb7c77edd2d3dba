"""SIGHUP reloads the config file, the keys and the profiles."""

import asyncio
import signal

from gateway.api.gateway import AsyncGateway
from gateway.core.errors import GatewayError
from gateway.http.middleware.logs import log


def reload_on_hangup(gateway: AsyncGateway) -> None:
    """Call it on the loop that serves."""
    # The loop holds its tasks only weakly.
    running: set[asyncio.Task[None]] = set()

    def start() -> None:
        running.add(task := asyncio.create_task(_reload(gateway)))
        task.add_done_callback(running.discard)

    if hasattr(signal, "SIGHUP"):
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, start)


async def _reload(gateway: AsyncGateway) -> None:
    try:
        await gateway.reload()
    except GatewayError as error:
        log.error("reload failed", extra={"fields": {"reason": error.message}})
    else:
        log.info("reloaded", extra={"fields": {"models": [name for name in gateway.registry.models if name]}})
