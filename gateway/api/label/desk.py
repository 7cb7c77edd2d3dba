"""What a server needs to label a file: the source of its rows, and the fit at the end."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from gateway.api.fitting import Fit
from gateway.api.gateway import AsyncGateway
from gateway.api.label.opening import Opened
from gateway.api.label.source import LabelSource
from gateway.api.label.suggesting import ModelSuggestions
from gateway.core.errors import GatewayError
from gateway.core.state.places import text_of
from gateway.data import FileError
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.examples import Columns
from gateway.jobs.evaluation.recorded import labelled_of
from gateway.learn.active.coach import Coach
from gateway.learn.options import FitOptions
from gateway.learn.preparing import prepare_datasets
from gateway.learners.encoders.devices import device_for
from gateway.learners.encoders.encoder import Encoder
from gateway.learners.encoders.files import find_encoder
from gateway.policy.risks import Risk
from gateway.records.database import Database
from gateway.records.reader import read_records

log = logging.getLogger("gateway")

# A model that is up has the first suggestions by then. One that is loading joins in later.
_HEAD_START_SECONDS = 3.0


class LabelDesk:
    def __init__(
        self,
        gateway: AsyncGateway,
        source: LabelSource,
        options: FitOptions,
        out: Path,
        show: Callable[[list[str]], None],
    ) -> None:
        """`show` is given the report of each fit."""
        self.source = source
        self.result: Json | None = None
        self._gateway = gateway
        self._options = options
        self._out = out
        self._show = show
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self, database: Database) -> None:
        await asyncio.to_thread(self.source.start, database)
        if suggestions := self.source.suggestions:
            self._tasks.append(asyncio.create_task(suggestions.run(self.source.upcoming)))
            with suppress(TimeoutError):
                await asyncio.wait_for(suggestions.has_tried.wait(), _HEAD_START_SECONDS)

    async def close(self) -> None:
        await asyncio.to_thread(self.source.stop)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def finish(self) -> None:
        """Starts the fit, unless one is running."""
        if not (self.result and self.result["state"] == "fitting"):
            self.result = _result("fitting", [])
            self._tasks.append(asyncio.create_task(self._fit()))

    async def _fit(self) -> None:
        try:
            fit = await asyncio.to_thread(self._prepared)
            finished = await self._gateway.run_fit(fit)
        except GatewayError as error:
            self.result = _result("failed", [error.message])
        except Exception as error:
            # Its message may quote a row.
            log.error("fit failed", extra={"fields": {"reason": type(error).__name__}})
            self.result = _result("failed", ["The fit failed. Run `fit --records` to see why."])
        else:
            is_certified = all(question.certified for question in finished.report.questions)
            lines = [*fit.labelled.notes, *finished.lines]
            self.result = _result("certified" if is_certified else "uncertified", lines, finished.commands)
        self._show([*self.result["lines"], *self.result["commands"]])

    def _prepared(self) -> Fit:
        assert self._gateway.settings.records is not None
        labelled = labelled_of(read_records(self._gateway.settings.records), Columns())
        if not labelled.examples:
            raise FileError(labelled.name, "there is no label to learn from yet.")
        datasets, left_out = prepare_datasets(labelled, self._options, self._out)
        labelled.notes += left_out
        return Fit(labelled, datasets, self._options, self._out)


def open_desk(
    gateway: AsyncGateway,
    opened: Opened,
    risks: Mapping[str, Sequence[Risk]],
    options: FitOptions,
    out: Path,
    teacher: str | None,
    show: Callable[[list[str]], None],
) -> LabelDesk:
    settings = gateway.registry.default.settings
    assert settings.encoder is not None and options.budget is not None
    encoder = Encoder(find_encoder(settings.encoder), device_for(settings))

    def readable(states: Sequence[Any]) -> list[Any]:
        """A head refuses the others, so they are never automated."""
        return [state for state in states if encoder.tokenizer.takes(text_of(state))]

    sample = replace(opened.sample, reserved=readable(opened.sample.reserved))
    coach = Coach(encoder, readable(sample.candidates), readable(sample.unlabelled), risks)
    suggestions = (
        ModelSuggestions(gateway, teacher) if gateway.registry.select(teacher).language_models else None
    )
    source = LabelSource(opened._replace(sample=sample), coach, options.budget, suggestions)
    return LabelDesk(gateway, source, options, out, show)


def _result(state: str, lines: list[str], commands: list[str] | None = None) -> Json:
    return {"state": state, "lines": lines, "commands": commands or []}
