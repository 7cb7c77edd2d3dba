"""Keeps an engine probed: nothing is served until it is, and it is probed again after every outage."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gateway.config.settings import Settings
from gateway.core.canary import CANARY
from gateway.core.compiler import Compiler
from gateway.core.decision import Estimate
from gateway.core.errors import (
    BackendError,
    BackendUnavailableError,
    ConfigurationError,
    GatewayError,
    PromptTooLongError,
)
from gateway.core.layers.calibration import Fits
from gateway.core.model import Model
from gateway.core.plan import Plan
from gateway.core.reads import Reading, Step
from gateway.engines.base import Call, Engine
from gateway.runtime.single_flight import SingleFlight

log = logging.getLogger("gateway")

_POLL_SECONDS = 1.0
_CANARY_SECONDS = 120.0
_DOWN = "The backend is down or still loading. Try again shortly."


@dataclass(frozen=True, eq=False)
class Session:
    """One probed backend, and all that was derived from it."""

    model: Model
    compiler: Compiler
    fits: Fits
    single_flight: SingleFlight


class Supervisor:
    def __init__(self, engine: Engine, settings: Settings, fits_for: Callable[[Model], Fits]) -> None:
        self.engine = engine
        self._settings = settings
        self._fits_for = fits_for
        self._session: Session | None = None
        self._problem: GatewayError | None = None
        self._tried = asyncio.Event()
        self._lost = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None

    @property
    def ready(self) -> bool:
        return self._session is not None

    def session(self) -> Session:
        if self._session is not None:
            return self._session
        if isinstance(self._problem, ConfigurationError):
            # The reason can name paths and other models, which are the operator's business.
            raise ConfigurationError(
                "The gateway has refused its backend. Its log says why, and so does `doctor`."
            )
        raise BackendUnavailableError(_DOWN)

    def start(self) -> None:
        self._watcher = self._watcher or asyncio.create_task(self._watch())

    async def first_attempt(self) -> GatewayError | None:
        """Waits for the first probe, and returns what is wrong, if anything."""
        self.start()
        await self._tried.wait()
        return self._problem

    async def close(self) -> None:
        if self._watcher is not None:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])
            self._watcher = self._session = None
            await self.engine.close()

    async def run(self, session: Session, steps: Sequence[Step], call: Call) -> list[Reading]:
        # Tokens that were made for one model mean nothing to the next.
        if session is not self._session:
            raise BackendUnavailableError(_DOWN)
        try:
            readings = await session.single_flight.run(steps, call)
        except (BackendUnavailableError, ConfigurationError) as error:
            if session is self._session:
                self._lose(error)
            raise BackendUnavailableError(_DOWN) from None
        if session is not self._session and self._session is not None:
            raise BackendUnavailableError(_DOWN)
        return readings

    async def _watch(self) -> None:
        while True:
            try:
                await (self.engine.check() if self._session else self._open())
            except GatewayError as error:
                self._lose(error)
            except Exception as error:
                self._lose(BackendError(f"Probing the backend failed with {type(error).__name__}."))
            self._tried.set()
            self._lost.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._lost.wait()

    async def _open(self) -> None:
        model = await self.engine.open()
        compiler = Compiler(model, model.prompt_version)
        fits = self._fits_for(model)
        await self._read_canary(compiler)
        self._session = Session(
            model, compiler, fits, SingleFlight(self.engine.run, self._settings.result_cache)
        )
        self._problem = None
        log.info("ready", extra={"fields": {"model": model.name, "backend": model.backend}})

    async def _read_canary(self, compiler: Compiler) -> None:
        flow = Plan(CANARY, compiler, {}, 1).run()
        try:
            async with asyncio.timeout(_CANARY_SECONDS):
                flow.send(await self.engine.run(next(flow), Call()))
        except StopIteration as finished:
            _warn_of_low_mass(*finished.value)
        except TimeoutError:
            raise BackendUnavailableError("The backend did not answer the canary read.") from None
        except PromptTooLongError:
            raise ConfigurationError("The model's context is too short for any prompt. Raise it.") from None

    def _lose(self, problem: GatewayError) -> None:
        if self._problem is None or self._problem.message != problem.message:
            log.warning("not ready", extra={"fields": {"reason": problem.message}})
        self._session = None
        self._problem = problem
        self._lost.set()


def _warn_of_low_mass(canary: Estimate) -> None:
    if canary.low_mass:
        reason = (
            "Asked a plain yes-or-no question, the model gave almost none of its probability to yes and no, so "
            "its answers may mean little. Check that it is a chat model that answers without thinking first, "
            "and run `systemone-gateway doctor`."
        )
        log.warning("low label mass", extra={"fields": {"label_mass": canary.label_mass, "reason": reason}})
