"""Keeps an engine probed, and runs reads on the model that the probe found."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.core.canary import CANARY_SECONDS
from gateway.core.compiler import Compiler
from gateway.core.decision import Estimate
from gateway.core.errors import (
    BackendUnavailableError,
    ConfigurationError,
    PromptTooLongError,
)
from gateway.core.model_info import ModelInfo
from gateway.core.reads import Reading, Step
from gateway.engines.base import Call, Engine
from gateway.models.driver import read_canary
from gateway.models.single_flight import SingleFlight
from gateway.models.watcher import DOWN, Watcher

_LOW_MASS = (
    "Asked a plain yes-or-no question, the model gave almost none of its probability to yes and no, so its "
    "answers may mean little. Check that it is a chat model that answers without thinking first, and run "
    "`systemone-gateway doctor`."
)


@dataclass(frozen=True, eq=False)
class Session:
    """One probed backend, and all that was derived from it."""

    model: ModelInfo
    compiler: Compiler
    single_flight: SingleFlight


class Supervisor(Watcher[Session]):
    def __init__(self, engine: Engine, result_cache: int, name: str = "") -> None:
        super().__init__(name)
        self.engine = engine
        self._result_cache = result_cache

    async def run(self, session: Session, steps: Sequence[Step], call: Call) -> list[Reading]:
        # Tokens that were made for one model mean nothing to the next.
        if session is not self.session:
            raise BackendUnavailableError(DOWN)
        try:
            readings = await self.engine.run(steps, call)
        except (BackendUnavailableError, ConfigurationError) as error:
            raise await self.diagnose(session, error) from None
        self._require_same(session)
        return readings

    async def _open(self) -> Session:
        model = await self.engine.open()
        compiler = Compiler(model, model.prompt_version)
        try:
            canary = await _read_canary_in_time(self.engine, compiler)
        except PromptTooLongError:
            raise ConfigurationError("The model's context is too short for any prompt. Raise it.") from None
        if canary.low_mass:
            self._log(logging.WARNING, "low label mass", label_mass=canary.label_mass, reason=_LOW_MASS)
        self._log_ready(model.name, model.backend)
        return Session(model, compiler, SingleFlight(self._result_cache))

    async def _check(self) -> None:
        await self.engine.check()

    async def _prove(self, session: Session) -> None:
        await self.engine.check()
        await _read_canary_in_time(self.engine, session.compiler, uncached=True)

    async def _close(self) -> None:
        await self.engine.close()


async def _read_canary_in_time(engine: Engine, compiler: Compiler, *, uncached: bool = False) -> Estimate:
    try:
        async with asyncio.timeout(CANARY_SECONDS):
            return (await read_canary(engine, compiler, uncached=uncached))[0]
    except TimeoutError:
        raise BackendUnavailableError("The backend did not answer the canary read.") from None
