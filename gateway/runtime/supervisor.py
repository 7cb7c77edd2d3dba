"""Keeps an engine probed: nothing is served until it is, and it is probed again after every outage."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.core.compiler import Compiler
from gateway.core.decision import Estimate
from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    ConfigurationError,
    GatewayError,
    OverloadedError,
    PromptTooLongError,
)
from gateway.core.model import Model
from gateway.core.reads import Reading, Step
from gateway.engines.base import Call, Engine
from gateway.engines.errors import CallFailedError
from gateway.runtime.driver import read_canary
from gateway.runtime.single_flight import SingleFlight

log = logging.getLogger("gateway")

_POLL_SECONDS = 1.0
_CANARY_SECONDS = 120.0
DOWN = "The backend is down or still loading. Try again shortly."
_LOW_MASS = (
    "Asked a plain yes-or-no question, the model gave almost none of its probability to yes and no, so its "
    "answers may mean little. Check that it is a chat model that answers without thinking first, and run "
    "`systemone-gateway doctor`."
)


@dataclass(frozen=True, eq=False)
class Session:
    """One probed backend, and all that was derived from it."""

    model: Model
    compiler: Compiler
    single_flight: SingleFlight


class Supervisor:
    def __init__(self, engine: Engine | None, result_cache: int, name: str = "") -> None:
        # None with --backend none, where there is nothing to keep probed.
        self.engine = engine
        # Still known while the backend is down.
        self.last_model: Model | None = None
        # What is wrong, while there is no session.
        self.problem: GatewayError | None = None
        self._result_cache = result_cache
        self._log_fields = {"name": name} if name else {}
        self._session: Session | None = None
        self._tried = asyncio.Event()
        self._lost = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None
        self._recheck: asyncio.Task[None] | None = None

    @property
    def session(self) -> Session | None:
        return self._session

    def start(self) -> None:
        if self.engine is None:
            self._tried.set()
        else:
            self._watcher = self._watcher or asyncio.create_task(self._watch(self.engine))

    async def first_attempt(self) -> None:
        self.start()
        await self._tried.wait()

    async def close(self) -> None:
        if self._watcher is not None and self.engine is not None:
            self._session = None
            tasks = [task for task in (self._watcher, self._recheck) if task]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            self._watcher = self._recheck = None
            self._tried.set()
            await self.engine.close()

    async def run(self, session: Session, steps: Sequence[Step], call: Call) -> list[Reading]:
        # Tokens that were made for one model mean nothing to the next.
        if session is not self._session or self.engine is None:
            raise BackendUnavailableError(DOWN)
        try:
            readings = await self.engine.run(steps, call)
        except (BackendUnavailableError, ConfigurationError) as error:
            raise await self.diagnose(session, error) from None
        if session is not self._session and self._session is not None:
            raise BackendUnavailableError(DOWN)
        return readings

    async def diagnose(self, session: Session, error: GatewayError) -> GatewayError:
        """What to tell a caller whose call failed as in an outage. It is one only if other calls fail too."""
        if isinstance(error, CallFailedError):
            await self._await_recheck(session)
        elif session is self._session:
            self._lose(error)
        if session is not self._session:
            return BackendUnavailableError(DOWN)
        return BackendError(f"The backend failed on this request, though it answers others. {error.message}")

    async def _await_recheck(self, session: Session) -> None:
        """Calls that fail together share one check. One that began before the failure proves nothing."""
        if self._recheck and not self._recheck.done():
            await asyncio.wait([self._recheck])
        if session is self._session and self.engine is not None:
            if self._recheck is None or self._recheck.done():
                self._recheck = asyncio.create_task(self._check_reads(self.engine, session))
            await asyncio.wait([self._recheck])

    async def _check_reads(self, engine: Engine, session: Session) -> None:
        try:
            await engine.check()
            await _read_canary_in_time(engine, session.compiler, uncached=True)
        except OverloadedError:
            pass
        except Exception as error:
            if session is self._session:
                self._lose(_as_problem(error))

    async def _watch(self, engine: Engine) -> None:
        while True:
            try:
                await (engine.check() if self._session else self._open(engine))
            except Exception as error:
                self._lose(_as_problem(error))
            self._tried.set()
            self._lost.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._lost.wait()

    async def _open(self, engine: Engine) -> None:
        model = await engine.open()
        compiler = Compiler(model, model.prompt_version)
        try:
            canary = await _read_canary_in_time(engine, compiler)
        except PromptTooLongError:
            raise ConfigurationError("The model's context is too short for any prompt. Raise it.") from None
        if canary.low_mass:
            self._log(logging.WARNING, "low label mass", label_mass=canary.label_mass, reason=_LOW_MASS)
        self._session = Session(model, compiler, SingleFlight(self._result_cache))
        self.problem, self.last_model = None, model
        self._log(logging.INFO, "ready", model=model.name, backend=model.backend)

    def _lose(self, problem: GatewayError) -> None:
        if self.problem is None or self.problem.message != problem.message:
            self._log(logging.WARNING, "not ready", reason=problem.message)
        self._session = None
        self.problem = problem
        self._lost.set()

    def _log(self, level: int, message: str, **fields: object) -> None:
        log.log(level, message, extra={"fields": self._log_fields | fields})


async def _read_canary_in_time(engine: Engine, compiler: Compiler, *, uncached: bool = False) -> Estimate:
    try:
        async with asyncio.timeout(_CANARY_SECONDS):
            return (await read_canary(engine, compiler, uncached=uncached))[0]
    except TimeoutError:
        raise BackendUnavailableError("The backend did not answer the canary read.") from None


def _as_problem(error: Exception) -> GatewayError:
    if isinstance(error, GatewayError):
        return error
    return BackendError(f"Probing the backend failed with {type(error).__name__}.")
