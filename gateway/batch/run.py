"""A batch run, from the first row that its output lacks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import httpx

from gateway.batch.adaptive_concurrency import AdaptiveConcurrency
from gateway.batch.formats import Csv, Failure, Format, JsonLines, Record
from gateway.batch.job import describe
from gateway.batch.journal import Journal, open_journal
from gateway.batch.labeller import Labeller
from gateway.batch.pipeline import in_order
from gateway.client.retrying import DEFAULT_MODEL, RetryingClient, RetryPolicy
from gateway.core.errors import shorten
from gateway.files import FileError, ReadOptions, Row, RowFile, open_rows

_FAILURES_SHOWN = 10
_OTHER_FORMATS = (".tsv", ".xlsx", ".xls", ".parquet", ".gz", ".json")


@dataclass(frozen=True)
class BatchOptions:
    file: str
    questions: Mapping[str, Mapping[str, Any]]
    out: Path
    state: Sequence[str] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    model: str = DEFAULT_MODEL
    concurrency: int = 64
    retry_policy: RetryPolicy = field(default_factory=RetryPolicy)
    retry_failed: bool = False


class Observer(Protocol):
    def restart(self, done: int) -> None: ...

    def advance(self, count: int = 1) -> None: ...

    def say(self, message: str) -> None: ...

    def waiting(self, reason: str) -> None: ...


@contextmanager
def open_batch(options: BatchOptions) -> Iterator["BatchRun"]:
    """Makes every check that needs no server, since a model can take minutes to load."""
    if options.out.suffix.lower() in _OTHER_FORMATS or str(options.out) == "-":
        raise FileError(str(options.out), "batch writes a file of JSON Lines or CSV. Name it .jsonl or .csv.")
    with (
        open_journal(options.out) as journal,
        # Beside the output, because the temporary folder is often in memory.
        open_rows(options.file, options.reading, spool_folder=journal.path.parent) as rows,
    ):
        yield BatchRun(options, rows, journal)


class BatchRun:
    def __init__(self, options: BatchOptions, rows: RowFile, journal: Journal) -> None:
        self.options = options
        self.rows = rows
        self.journal = journal
        self.state = rows.select(options.state)
        self.format: Format = (
            Csv(rows, options.questions) if options.out.suffix.lower() == ".csv" else JsonLines()
        )
        self.job = describe(rows, options.reading, options.questions, self.state, self.format.name)
        journal.check(self.job)

    async def run(self, client: httpx.AsyncClient, observer: Observer) -> None:
        """Afterwards `journal.done` has the counts."""
        journal = self.journal
        worker = _Worker(self, client, observer)
        self.job |= await worker.labeller.start()
        journal.begin(self.job)
        if journal.done.rows < self.rows.count:
            await worker.write(journal, islice(self.rows, journal.done.rows, None), journal.done.rows)
        journal.finish()
        if self.options.retry_failed and journal.done.failed.keys() - {"input"}:
            await self._retry(worker, observer)

    async def _retry(self, worker: "_Worker", observer: Observer) -> None:
        """Writes a second output beside the first, as resumable as that was, and then swaps them."""
        old = self.journal
        job = self.job | {"retries": old.done.sha256}
        with open_journal(old.path.with_name(f"{old.path.name}.retry")) as new, old.path.open("rb") as file:
            if new.job != job:
                new.discard()
            new.begin(job)
            pairs = zip(self.rows, self.format.records(file), strict=True)
            passed = sum(bool(record.failure) for _, record in islice(pairs, new.done.rows))
            left = sum(old.done.failed.values()) - passed
            observer.say(f"Failed rows to try again: {left:,}.")
            items = (row if record.failure else record for row, record in pairs)
            await worker.write(new, items, self.rows.count - left)
            old.replace_with(new)


class _Worker:
    def __init__(self, batch: BatchRun, client: httpx.AsyncClient, observer: Observer) -> None:
        options = batch.options
        self._batch = batch
        self._observer = observer
        self._concurrency = AdaptiveConcurrency(options.concurrency)
        self._failures = 0
        self._low_mass: set[str] = set()
        caller = RetryingClient(client, retry_policy=options.retry_policy, on_wait=self._wait)
        self.labeller = Labeller(caller, options.model, options.questions, batch.state)

    async def write(self, journal: Journal, items: Iterator[Row | Record], done: int) -> None:
        async def commit(records: list[Record]) -> None:
            # Checked first, so that nothing in an output ever has to be taken back.
            await self.labeller.check_server()
            self._batch.rows.source.check_unchanged()
            journal.append(records, self._batch.format.header)

        self._observer.restart(done)
        await in_order(items, self._answer, commit, self._concurrency)

    async def _answer(self, row: Row) -> Record:
        result = await self.labeller.label(row)
        self._observer.advance()
        data = self._batch.format.render(row, result)
        if not isinstance(result, Failure):
            self._concurrency.answered(result.seconds)
            self._warn_of_low_mass(row, result.answers)
            return Record(data, None)
        self._failures += 1
        if self._failures <= _FAILURES_SHOWN:
            self._observer.say(f"Row {row.number} (line {row.line}) failed: {result.message}")
        return Record(data, result.kind)

    def _warn_of_low_mass(self, row: Row, answers: Mapping[str, Any]) -> None:
        """Once for each question. A CSV has no column for it."""
        for key, answer in answers.items():
            if answer.get("x_low_mass") and key not in self._low_mass:
                self._low_mass.add(key)
                self._observer.say(
                    f"Row {row.number}, {shorten(key)}: the model wanted to write none of the options, so the "
                    "answer may mean little. In JSON Lines, every such answer has x_low_mass."
                )

    def _wait(self, reason: str) -> None:
        self._concurrency.held_back()
        self._observer.waiting(reason)
