"""A run on a cluster, from the parts that its output lacks."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gateway.api.worker import Assignment
from gateway.cluster.input_files import InputFiles
from gateway.cluster.output_folder import VERSION, Failures, OutputFolder, Span, covers
from gateway.cluster.places import Place
from gateway.cluster.ray_data import Session
from gateway.cluster.survey import InputTable, Stretch, survey, table_of
from gateway.data import ReadOptions
from gateway.jobs.batch.job import describe
from gateway.progress import Progress


class ClusterRun:
    """Making one makes every check, and begins the output."""

    def __init__(
        self,
        session: Session,
        inputs: InputFiles,
        reading: ReadOptions,
        assignment: Assignment,
        place: Place,
        begun: OutputFolder | None,
    ) -> None:
        self._session = session
        if assignment.media:
            # A worker has another current folder.
            folders = [one.absolute() for one in assignment.media.folders] or [
                Path(inputs.folder.path).absolute()
            ]
            assignment = replace(assignment, media=replace(assignment.media, folders=folders))
        answerer = session.ask_who_answers(assignment)
        self.table = table = _surveyed(session, inputs, reading, assignment, answerer)
        job = answerer() | describe(
            table.sha256,
            table.rows,
            table.layout.columns or (),
            reading,
            assignment.request,
            table.state,
            assignment.media,
            f"parquet folder {VERSION}",
        )
        self._out = replace(begun or OutputFolder.begin(place, job, table.rows), private=inputs.is_private)
        self._out.check(job)
        self._written = self._out.written()
        self.saved_rows = sum(span.rows for span in self._written)
        # The backend has answered once, so from now on its silence is an outage and not a wrong address.
        waiting = replace(assignment.retry_policy, first_contact=assignment.retry_policy.outage)
        self._assignment = replace(assignment, state=table.state, retry_policy=waiting)

    def label(self, retry_failed: bool) -> Failures:
        """Returns the failures of the whole output."""
        table, out = self.table, self._out
        retried = {
            span for span, failed in self._written.items() if retry_failed and failed.keys() - {"input"}
        }
        done = self._written.keys() - retried
        if left := _left(table.stretches, done):
            out.mark_unfinished()
            saved = sum(span.rows for span in done)
            with Progress("Labelling", table.rows, done=saved) as progress:
                written = self._session.label(left, table.layout, self._assignment, out, retried)
                # The workers' start-up would spoil the rate.
                progress.restart(saved + next(written, 0))
                for rows in written:
                    progress.advance(rows)
        return out.finish(table.rows)


def _surveyed(
    session: Session,
    inputs: InputFiles,
    reading: ReadOptions,
    assignment: Assignment,
    answerer: Callable[[], object],
) -> InputTable:
    surveys = []
    found = session.survey(
        inputs.files, partial(survey, reading=reading, state=assignment.state, media=assignment.media)
    )
    # A wrong setting is told before a long wait.
    answerer()
    with Progress("Reading", len(inputs.files), unit="files") as progress:
        for one in found:
            surveys += [one] if one else []
            progress.advance()
    return table_of(inputs.name, surveys, reading)


def _left(stretches: Sequence[Stretch], done: Collection[Span]) -> list[tuple[Stretch, Collection[Span]]]:
    """The files that aren't done, each with its parts that are."""
    starts = [one.rows_before for one in stretches]
    own: list[set[Span]] = [set() for _ in stretches]
    for span in done:
        own[bisect_right(starts, span.first - 1) - 1].add(span)
    return [
        (one, spans)
        for one, spans in zip(stretches, own, strict=True)
        if not covers(spans, Span(one.rows_before + 1, one.rows_before + one.rows))
    ]
