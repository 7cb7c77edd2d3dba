"""A batch run, from the first row that its output lacks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from gateway.batch.formats import CASCADE_VERSION, Csv, Failure, Format, JsonLines, Record
from gateway.batch.job import describe
from gateway.batch.journal import Journal, open_journal
from gateway.batch.labeller import DEFAULT_CONCURRENCY, Labeller, Observer
from gateway.batch.pipeline import in_order
from gateway.client.retrying import DEFAULT_MODEL, RetryPolicy
from gateway.client.server import Server
from gateway.files import FileError, ReadOptions, Row, RowFile, open_rows

_OTHER_FORMATS = (".tsv", ".xlsx", ".xls", ".parquet", ".gz", ".json")


@dataclass(frozen=True)
class BatchOptions:
    file: str
    questions: Mapping[str, Mapping[str, Any]]
    out: Path
    state: Sequence[str] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    model: str = DEFAULT_MODEL
    concurrency: int = DEFAULT_CONCURRENCY
    retry_policy: RetryPolicy = field(default_factory=RetryPolicy)
    retry_failed: bool = False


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
        # An output keeps the columns that it began with.
        self.format = self._format((journal.job or {}).get("output") == f"csv {CASCADE_VERSION}")
        self.job = describe(rows, options.reading, options.questions, self.state, self.format.name)
        journal.check(self.job)

    async def run(self, server: Server, observer: Observer) -> None:
        """Afterwards `journal.done` has the counts."""
        journal, options = self.journal, self.options
        request = {"model": options.model, "questions": options.questions}
        labeller = Labeller(server, request, self.state, observer, options.concurrency, options.retry_policy)
        self.job |= await labeller.start()
        if journal.job is None:
            self.format = self._format(labeller.is_cascade)
            self.job["output"] = self.format.name
        journal.begin(self.job)
        if journal.done.rows < self.rows.count:
            observer.restart(journal.done.rows)
            await self._write(labeller, journal, islice(self.rows, journal.done.rows, None))
        journal.finish()
        if options.retry_failed and journal.done.failed.keys() - {"input"}:
            await self._retry(labeller, observer)

    def _format(self, cascade: bool) -> Format:
        is_csv = self.options.out.suffix.lower() == ".csv"
        return Csv(self.rows, self.options.questions, cascade) if is_csv else JsonLines()

    async def _retry(self, labeller: Labeller, observer: Observer) -> None:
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
            observer.restart(self.rows.count - left)
            await self._write(labeller, new, items)
            old.replace_with(new)

    async def _write(self, labeller: Labeller, journal: Journal, items: Iterator[Row | Record]) -> None:
        async def answer(row: Row) -> Record:
            result = await labeller.label(row)
            return Record(
                self.format.render(row, result), result.kind if isinstance(result, Failure) else None
            )

        async def commit(records: list[Record]) -> None:
            # Checked first, so that nothing in an output ever has to be taken back.
            await labeller.check_server()
            self.rows.source.check_unchanged()
            journal.append(records, self.format.header)

        await in_order(items, answer, commit, labeller.concurrency)
