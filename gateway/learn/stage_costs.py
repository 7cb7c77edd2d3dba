"""What one answer of each stage costs: as the config file says, or else in measured seconds."""

import secrets
from collections.abc import Sequence
from statistics import median
from time import perf_counter
from typing import NamedTuple

from gateway.core.decision import Item, ScoringConfig
from gateway.learn.dataset import Dataset
from gateway.learn.reading import answer_case
from gateway.learn.worker import Worker
from gateway.models.base import Runtime

_TIMED_ROWS = 7


class Costs(NamedTuple):
    head: float
    models: list[float]
    in_seconds: bool


def costs_of(
    worker: Worker, dataset: Dataset, stages: Sequence[tuple[Runtime, ScoringConfig | None]]
) -> Costs:
    stated = [stage.settings.cost for stage, _ in stages if stage.settings.cost is not None]
    if stated:
        return Costs(0.0, stated, False)
    return Costs(
        _head_seconds(worker, dataset), [_seconds(worker, dataset, *stage) for stage in stages], True
    )


def _head_seconds(worker: Worker, dataset: Dataset) -> float:
    def timed(state: str) -> float:
        started = perf_counter()
        worker.encoder.embed(worker.encoder.windows(state))
        return perf_counter() - started

    return median(timed(case.state) for case in dataset.cases[:_TIMED_ROWS])


def _seconds(worker: Worker, dataset: Dataset, stage: Runtime, scoring: ScoringConfig | None) -> float:
    async def timed(row: int) -> float:
        # Marked as new, so that no cache answers.
        case = dataset.cases[row]._replace(state=f"{secrets.randbelow(10**4)} {dataset.cases[row].state}")
        started = perf_counter()
        await answer_case(stage, case, (Item(dataset.id, dataset.question, scoring=scoring),))
        return perf_counter() - started

    return median(worker.for_each(f"Timing {stage.name} on", dataset, _TIMED_ROWS, timed, concurrency=1))
