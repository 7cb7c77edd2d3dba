"""Keeps a backend probed: nothing is served until it is, and it is probed again after every outage."""

import asyncio
import contextlib
import logging
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from gateway.core.errors import BackendError, BackendUnavailableError, GatewayError, OverloadedError
from gateway.engines.errors import CallFailedError
from gateway.engines.tuned_models import TunedForDecisionsError

log = logging.getLogger("gateway")

# What one probe found. It is good until the backend is next lost.
S = TypeVar("S")

_POLL_SECONDS = 1.0
DOWN = "The backend is down or still loading. Try again shortly."


class Poller(ABC, Generic[S]):
    """Looks at a backend every second, and at once when it is lost."""

    def __init__(self) -> None:
        self.session: S | None = None
        # What is wrong, while there is no session.
        self.problem: GatewayError | None = None
        self.lost = asyncio.Event()
        self._tried = asyncio.Event()
        self._polling: asyncio.Task[None] | None = None

    @abstractmethod
    async def look(self) -> None: ...

    @abstractmethod
    async def release(self) -> None:
        """Of all that looking has opened."""

    def start(self) -> None:
        self._polling = self._polling or asyncio.create_task(self._poll())

    async def first_attempt(self) -> None:
        self.start()
        await self._tried.wait()

    async def close(self) -> None:
        if self._polling is not None:
            self.session = None
            self._polling.cancel()
            await asyncio.wait([self._polling])
            self._polling = None
            self._tried.set()
            await self.release()

    async def _poll(self) -> None:
        while True:
            await self.look()
            self._tried.set()
            self.lost.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self.lost.wait()


class Watcher(Poller[S]):
    def __init__(self, name: str) -> None:
        super().__init__()
        # Still known while the backend is down.
        self.last_session: S | None = None
        self._log_fields = {"name": name} if name else {}
        self._recheck: asyncio.Task[None] | None = None

    @abstractmethod
    async def _open(self) -> S: ...

    @abstractmethod
    async def _check(self) -> None:
        """Cheap. Raises unless the backend that was opened is still there."""

    @abstractmethod
    async def _prove(self, session: S) -> None:
        """Raises unless the backend answers a fresh question."""

    @abstractmethod
    async def _close(self) -> None: ...

    async def look(self) -> None:
        try:
            if self.session:
                await self._check()
            else:
                self.session = self.last_session = await self._open()
                self.problem = None
        except TunedForDecisionsError:
            raise
        except Exception as error:
            self._lose(_as_problem(error))

    async def release(self) -> None:
        self.session = None
        if self._recheck:
            self._recheck.cancel()
            await asyncio.wait([self._recheck])
            self._recheck = None
        await self._close()

    async def diagnose(self, session: S, error: GatewayError) -> GatewayError:
        """What to tell a caller whose call failed as in an outage. It is one only if other calls fail too."""
        if isinstance(error, CallFailedError):
            await self._await_recheck(session)
        elif session is self.session:
            self._lose(error)
        if session is not self.session:
            return BackendUnavailableError(DOWN)
        return BackendError(f"The backend failed on this request, though it answers others. {error.message}")

    async def _await_recheck(self, session: S) -> None:
        """Calls that fail together share one check. One that began before the failure proves nothing."""
        if self._recheck and not self._recheck.done():
            await asyncio.wait([self._recheck])
        if session is self.session:
            if self._recheck is None or self._recheck.done():
                self._recheck = asyncio.create_task(self._recheck_now(session))
            await asyncio.wait([self._recheck])

    async def _recheck_now(self, session: S) -> None:
        try:
            await self._prove(session)
        except OverloadedError:
            pass
        except Exception as error:
            if session is self.session:
                self._lose(_as_problem(error))

    def _require_same(self, session: S) -> None:
        """After a call. If the backend was probed again meanwhile, there is no telling which one answered."""
        if session is not self.session and self.session is not None:
            raise BackendUnavailableError(DOWN)

    def _log_ready(self, model: str, backend: str) -> None:
        self._log(logging.INFO, "ready", model=model, backend=backend)

    def _lose(self, problem: GatewayError) -> None:
        if self.problem is None or self.problem.message != problem.message:
            self._log(logging.WARNING, "not ready", reason=problem.message)
        self.session = None
        self.problem = problem
        self.lost.set()

    def _log(self, level: int, message: str, **fields: object) -> None:
        log.log(level, message, extra={"fields": self._log_fields | fields})


def _as_problem(error: Exception) -> GatewayError:
    if isinstance(error, GatewayError):
        return error
    return BackendError(f"Probing the backend failed with {type(error).__name__}.")
