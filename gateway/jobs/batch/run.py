"""A batch run, from the first row that its output lacks."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from gateway.config.aliases import DEFAULT_MODEL
from gateway.data import FileError, ReadOptions, Row, RowFile, open_rows
from gateway.data.privacy import is_private
from gateway.data.row import listed
from gateway.jobs.batch.asking import DEFAULT_CONCURRENCY, Observer, RowAsker
from gateway.jobs.batch.columns import AnswerColumns, Failure, OutputColumns
from gateway.jobs.batch.formats import (
    EVIDENCE_VERSION,
    VERSION,
    AnswerLines,
    Csv,
    Format,
    JsonLines,
    OutputRow,
)
from gateway.jobs.batch.job import Job, describe
from gateway.jobs.batch.journal import WAY_OUT, Journal, open_journal
from gateway.jobs.batch.tables import output as tables
from gateway.jobs.blank_states import find_blanks, refuse_all_blank
from gateway.jobs.media_columns import MediaColumns
from gateway.jobs.replies import CheckedReply
from gateway.jobs.retrying import RetryPolicy, Server
from gateway.jobs.runner import COMMIT_SECONDS

_OTHER_FORMATS = (".tsv", ".xls", ".xlsm", ".xlsb", ".ods", ".gz", ".json")
# Files count for less than text, or one long recording would be all that is in flight.
_FILE_BYTES_A_CHARACTER = 8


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
    # The longest that an answer waits to be saved.
    commit_seconds: float = COMMIT_SECONDS
    # More of each request, such as `explain`.
    fields: Mapping[str, Any] = field(default_factory=dict)
    media: MediaColumns = field(default_factory=MediaColumns)

    @property
    def request(self) -> dict[str, Any]:
        """All of it but the state."""
        return {"model": self.model, "questions": self.questions, **self.fields}


@contextmanager
def open_batch(options: BatchOptions) -> Iterator["BatchRun"]:
    """Makes every check that needs no server, since a model can take minutes to load."""
    out, suffix = options.out, options.out.suffix.lower()
    if suffix in _OTHER_FORMATS or str(out) == "-":
        reason = "batch writes a file of JSON Lines, CSV, Parquet or Excel. Name it .jsonl, .csv, .parquet or .xlsx."
        raise FileError(str(out), reason)
    if _would_be_input(out, options.file):
        raise FileError(str(out), "it would become a part of the input. Put it in another folder.")
    writer = tables.writer_for(tables.SUFFIXES[suffix]) if suffix in tables.SUFFIXES else None
    with open_journal(out, ".answers" if writer else "", private=is_private(options.file)) as journal:
        table = tables.TableOutput(journal, writer) if writer else None
        # Beside the output, because the temporary folder is often in memory.
        with open_rows(options.file, options.reading, spool_folder=journal.path.parent) as rows:
            yield BatchRun(options, rows, journal, table)


def _would_be_input(out: Path, file: str) -> bool:
    given, place = Path(file).resolve(), out.resolve()
    return any(one == given or ("*" in file and one.match(str(given))) for one in place.parents) or (
        "*" in file and place.match(str(given))
    )


class BatchRun:
    def __init__(
        self, options: BatchOptions, rows: RowFile, journal: Journal, table: tables.TableOutput | None
    ) -> None:
        self.options = options
        self.rows = rows
        self.journal = journal
        self.state = rows.select(options.state)
        self._media = media = options.media.beside(options.file)
        media.check(rows.name, rows.all_columns, rows)
        self.notes = media.notes(rows)
        if not media:
            refuse_all_blank(rows.name, blanks := find_blanks(rows, self.state))
            self.notes += blanks.notes
        if rows.splits:
            self.notes.append(f"It holds the splits {listed(rows.splits)}, and all are labelled.")
        self._table = table
        self._request = options.request
        self._choose_format(journal.job and _identity_of_columns(journal.job))
        self.job = describe(
            rows.source.sha256(),
            rows.count,
            rows.all_columns,
            options.reading,
            self._request,
            self.state,
            media,
            self.format.name,
        )
        journal.check(self.job)
        if media and journal.done.rows:
            self._check_answered_files()
        if table:
            table.check(rows, self._columns)

    async def run(self, server: Server, observer: Observer) -> None:
        """Afterwards `journal.done` has the counts."""
        journal, options = self.journal, self.options
        asker = RowAsker(
            server,
            self._request,
            self.state,
            observer,
            options.concurrency,
            options.retry_policy,
            self._media,
        )
        self.job |= await asker.start()
        if journal.job is None:
            self._choose_format(self.job["identity"])
            self.job["output"] = self.format.name
            if self._table:
                self._table.check(self.rows, self._columns)
        journal.begin(self.job)
        if journal.done.rows < self.rows.count:
            observer.restart(journal.done.rows)
            await self._write(asker, journal, islice(self.rows, journal.done.rows, None))
        journal.finish()
        if options.retry_failed and journal.done.failed.keys() - {"input"}:
            await self._retry(asker, observer)

    def write_table(self, say: Callable[[str], None]) -> None:
        """Follows `run`. It is apart so that the model is let go first, and Ctrl-C is heard at once."""
        if self._table:
            self._table.update(self.rows, self._columns, say)

    def _check_answered_files(self) -> None:
        """Those of failed rows are left out, so that they can be put right and tried again."""
        journal, digest = self.journal, 0
        with journal.path.open("rb") as file:
            for row, record in zip(
                islice(self.rows, journal.done.rows), self.format.read_back(file), strict=False
            ):
                digest ^= 0 if record.failure else self._media.digest(row)
        if digest != journal.done.media:
            reason = "the file of a row that was answered has changed, or is gone"
            raise FileError(str(journal.output), f"can't resume: {reason}. {WAY_OUT}")

    def _with_digest(self, record: OutputRow, row: Row) -> OutputRow:
        return record._replace(media=self._media.digest(row)) if self._media else record

    def _size_of(self, item: Row | OutputRow) -> int:
        if isinstance(item, OutputRow):
            return len(item.data)
        return item.size + (self._media.size(item) // _FILE_BYTES_A_CHARACTER if self._media else 0)

    def _choose_format(self, identity: Mapping[str, Any] | None) -> None:
        self._columns = OutputColumns(self.rows, AnswerColumns(self._request, identity))
        suffix = self.options.out.suffix.lower()
        self.format: Format
        if self._table:
            self.format = AnswerLines(f"{tables.SUFFIXES[suffix]} {tables.VERSION}")
        else:
            self.format = Csv(self._columns) if suffix == ".csv" else JsonLines()

    async def _retry(self, asker: RowAsker, observer: Observer) -> None:
        """Writes a second output beside the first, as resumable as that was, and then swaps them."""
        old = self.journal
        job = self.job | {"retries": old.done.sha256}
        with (
            open_journal(old.path.with_name(f"{old.path.name}.retry"), private=True) as new,
            old.path.open("rb") as file,
        ):
            if new.job != job:
                new.discard()
            new.begin(job)
            pairs = zip(self.rows, self.format.read_back(file), strict=True)
            passed = sum(bool(record.failure) for _, record in islice(pairs, new.done.rows))
            left = sum(old.done.failed.values()) - passed
            observer.say(f"Failed rows to try again: {left:,}.")
            items = (row if record.failure else self._with_digest(record, row) for row, record in pairs)
            observer.restart(self.rows.count - left)
            await self._write(asker, new, items)
            old.replace_with(new)

    async def _write(self, asker: RowAsker, journal: Journal, items: Iterator[Row | OutputRow]) -> None:
        async def answer(row: Row) -> OutputRow:
            # Taken first, so that a file which changes meanwhile stops the next run.
            digest = await asyncio.to_thread(self._media.digest, row) if self._media else 0
            result = await asker.label(row)
            data = self.format.render(row, result)
            return (
                OutputRow(data, result.kind) if isinstance(result, Failure) else OutputRow(data, None, digest)
            )

        async def commit(records: list[OutputRow]) -> None:
            # Checked first, so that nothing in an output ever has to be taken back.
            await asker.check_server()
            self.rows.source.check_unchanged()
            journal.append(records, self.format.header)

        def answered(row: Row, reply: CheckedReply) -> OutputRow:
            return OutputRow(self.format.render(row, reply), None)

        await asker.label_all(items, answer, answered, commit, self._size_of, self.options.commit_seconds)


def _identity_of_columns(begun: Job) -> Mapping[str, Any] | None:
    """A CSV keeps the columns that it began with, which its version says."""
    identity: Mapping[str, Any] | None = begun.get("identity")
    is_cascade = (identity or {}).get("backend") == "cascade"
    is_plain = begun["output"] == f"csv {VERSION}" or (
        begun["output"] == f"csv {EVIDENCE_VERSION}" and not is_cascade
    )
    return None if is_plain else identity
