"""Stops a request's work when its caller leaves."""

import asyncio
from contextlib import suppress
from types import TracebackType

from starlette.types import Receive

# Watching for a disconnect takes a task, which a quick decision is spared.
_UNWATCHED_SECONDS = 0.05


class DisconnectedError(Exception):
    pass


class WhileConnected:
    """Cancels its block if the caller leaves, and raises DisconnectedError. Enter it once the body is read."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._left = False

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        self._watcher: asyncio.Task[None] | asyncio.TimerHandle = task.get_loop().call_later(
            _UNWATCHED_SECONDS, self._start_watching
        )

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._watcher.cancel()
        # A cancelled task keeps its frame, and that cycle would hold the request until the next collection.
        del self._watcher
        if self._left and self._task.uncancel() == 0 and kind is asyncio.CancelledError:
            raise DisconnectedError from None

    def _start_watching(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        with suppress(Exception):
            while (await self._receive())["type"] != "http.disconnect":
                pass
            self._left = True
            self._task.cancel()
