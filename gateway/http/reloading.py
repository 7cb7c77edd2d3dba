"""SIGHUP reloads the config file, the keys and the profiles."""

import asyncio
from collections.abc import Callable

from gateway.api.gateway import AsyncGateway
from gateway.config.text_files import Texts, remembering
from gateway.core.errors import GatewayError
from gateway.hangups import HANGUP, hold_hangups
from gateway.http.middleware.logs import log

# Takes the files that were read, or None if the reload was refused.
Report = Callable[[Texts | None], None]


def reload_on_hangup(gateway: AsyncGateway, report: Report = lambda _: None) -> None:
    """Call it on the loop that serves."""
    # The loop holds its tasks only weakly.
    running: set[asyncio.Task[None]] = set()

    def start() -> None:
        running.add(task := asyncio.create_task(_reload(gateway, report)))
        task.add_done_callback(running.discard)

    for number in HANGUP:
        asyncio.get_running_loop().add_signal_handler(number, start)
    hold_hangups(False)


async def _reload(gateway: AsyncGateway, report: Report) -> None:
    try:
        with remembering({}) as texts:
            await gateway.reload()
    except GatewayError as error:
        await asyncio.to_thread(report, None)
        log.error("reload failed", extra={"fields": {"reason": error.message}})
    else:
        await asyncio.to_thread(report, texts)
        log.info("reloaded", extra={"fields": {"models": [name for name in gateway.registry.models if name]}})
