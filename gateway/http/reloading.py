"""Reloads the config file, the keys and the profiles: on SIGHUP, and when they change."""

import asyncio
import hashlib
from collections.abc import Callable, Collection, Coroutine, Iterable
from pathlib import Path
from time import monotonic
from typing import Any

from gateway.api.gateway import AsyncGateway
from gateway.api.reload_checks import require_heads, require_last_models
from gateway.config.text_files import Texts, read_settings_file, remembering
from gateway.core.errors import ConfigurationError, GatewayError
from gateway.hangups import HANGUP, hold_hangups
from gateway.http.middleware.logs import describe, log
from gateway.models.served import ServedModel

# Takes the files that were read, or None if the reload was refused.
Report = Callable[[Texts | None], None]

_LONGEST_RETRY_SECONDS = 60.0


class Reloader:
    def __init__(self, gateway: AsyncGateway, texts: Texts, report: Report = lambda _: None) -> None:
        """`texts` are the files as the gateway read them."""
        self._gateway, self._report = gateway, report
        self._interval = gateway.settings.reload_interval
        # Of the files that are served, and of any others that a failed reload read.
        self._digests = _digests(texts)
        # At the last look, and when the files last stood still.
        self._stamps: dict[Path, object] = {}
        self._settled: dict[Path, object] = {}
        # Why the last reload failed, if it did.
        self._failure: str | None = None
        self._retry_seconds = self._retry_at = 0.0
        self._one_at_a_time = asyncio.Lock()
        # The loop holds its tasks only weakly.
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        """Call it on the loop that serves."""
        loop = asyncio.get_running_loop()
        for number in HANGUP:
            loop.add_signal_handler(number, lambda: self._spawn(self._reload(signalled=True)))
        hold_hangups(False)
        if self._interval:
            self._spawn(self._watch())

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def look(self) -> None:
        """Reloads if the files have changed, or if it is time to try again."""
        before, self._stamps = self._stamps, await asyncio.to_thread(_stamps, self._digests)
        # Half of a config file or of a key may well be valid, so files must first stand still.
        if self._stamps != before:
            return
        touched, self._settled = self._stamps != self._settled, self._stamps
        if self._failure:
            is_due = touched or monotonic() >= self._retry_at
        else:
            is_due = touched and await asyncio.to_thread(_any_differs, self._digests)
        if is_due:
            await self._reload(signalled=False)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _watch(self) -> None:
        """It polls, since a network volume sends no events for what another machine writes."""
        while True:
            await asyncio.sleep(self._interval)
            await self.look()

    async def _reload(self, *, signalled: bool) -> None:
        def check(models: Collection[ServedModel]) -> None:
            require_heads(models)
            # Whoever sends a signal may know that the backend will come back as another model.
            if not signalled:
                require_last_models(models)

        async with self._one_at_a_time:
            texts: Texts = {}
            failure = None
            try:
                with remembering(texts):
                    await self._gateway.reload_checked(check)
            except Exception as error:
                failure = error.message if isinstance(error, GatewayError) else describe(error)
            digests = await asyncio.to_thread(_digests, texts)
            await asyncio.to_thread(self._report, None if failure else texts)
            self._digests = self._digests | digests if failure else digests
            if not failure:
                models = [name for name in self._gateway.registry.models if name]
                log.info("reloaded", extra={"fields": {"models": models}})
            elif signalled or failure != self._failure:
                log.error("reload failed", extra={"fields": {"reason": failure}})
            # The cause may lie outside the files, in a backend that is down or an encoder that won't download.
            wait = 2 * self._retry_seconds if failure == self._failure else self._interval
            self._failure, self._retry_seconds = failure, min(wait, _LONGEST_RETRY_SECONDS)
            self._retry_at = monotonic() + self._retry_seconds


def _stamps(paths: Iterable[Path]) -> dict[Path, object]:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> object:
    """Of the file that any links lead to now. A copy may keep the size and the mtime, but not the ctime."""
    try:
        status = path.expanduser().stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digests(texts: Texts) -> dict[Path, bytes]:
    return {
        path: hashlib.sha256(text.encode(errors="surrogatepass")).digest() for path, text in texts.items()
    }


def _any_differs(digests: dict[Path, bytes]) -> bool:
    try:
        # A pipe can be read only once.
        files = [path for path in digests if not path.expanduser().is_fifo()]
        return not _digests({path: read_settings_file(path) for path in files}).items() <= digests.items()
    except (ConfigurationError, OSError, ValueError):
        # The reload will say what is wrong.
        return True
