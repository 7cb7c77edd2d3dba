"""An event loop in a thread of its own, for callers that aren't async."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

Close = Callable[[], Coroutine[Any, Any, None]]


class LoopThread:
    def __init__(self, close: Close) -> None:
        """`close` is awaited on the loop once nothing refers to this object."""
        self.loop = asyncio.new_event_loop()
        running = threading.Event()
        self.loop.call_soon(running.set)
        thread = threading.Thread(target=_run_and_close, args=(self.loop,), name="gateway", daemon=True)
        thread.start()
        running.wait()
        # Also at exit, where Python would abort if the embedded engine were in a forward.
        weakref.finalize(self, _stop, close, self.loop, thread)

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self.loop)
        try:
            return future.result()
        finally:
            # After Ctrl-C, the work must stop too.
            future.cancel()


def _run_and_close(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _stop(close: Close, loop: asyncio.AbstractEventLoop, thread: threading.Thread) -> None:
    closing = asyncio.run_coroutine_threadsafe(close(), loop)
    closing.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
    if threading.current_thread() is not thread:
        thread.join()
