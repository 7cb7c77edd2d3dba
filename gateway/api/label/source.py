"""Deals a file's rows into the review queue, one at a time, while a thread keeps their order up to date."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice

from sqlalchemy import Connection

from gateway.api.label.opening import Opened, no_answers, question_set, record_of
from gateway.api.label.suggesting import ModelSuggestions, picked_by
from gateway.core.decision import Question
from gateway.core.errors import HttpError, shorten
from gateway.core.state.places import text_of
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.examples import Columns, Example
from gateway.jobs.evaluation.recorded import ORDINARY, labelled_of, questions_now
from gateway.learn.active.coach import Coach, Guesses, Suggestion, Suspect
from gateway.learn.active.outlook import Point
from gateway.learn.active.progress import Progress
from gateway.learn.options import Budget
from gateway.learn.repeated_tests import share_for
from gateway.records import labelling, queue
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.reader import RecordedRow, read_from
from gateway.records.record import Answer

log = logging.getLogger("gateway")

# The first rows are chosen among few, so that nobody waits. Each later step takes about a second.
_FIRST_CHARACTERS, _STEP_CHARACTERS = 20_000, 60_000
# A refit is due after so many changes, or so many seconds after any.
_CHANGES, _SECONDS = 10, 2.0
# Labels between two searches for mistakes, and for each second look.
_LABELS_A_SEARCH, _LABELS_A_LOOK = 100, 25
# A random row that was skipped comes back after so many others.
_ROWS_BEFORE_SKIPPED = 50
# Of so many rows that teach, one is picked by chance. The fit plans its thresholds on those.
_ROWS_AN_ORDINARY = 5
_RETRY_SECONDS = 2.0


class LabelSource:
    def __init__(
        self, opened: Opened, coach: Coach, budget: Budget, suggestions: ModelSuggestions | None
    ) -> None:
        self.opened = opened
        self.suggestions = suggestions
        self._coach = coach
        self._budget = budget
        # It guards what is dealt from.
        self._lock = threading.Lock()
        self._questions: Mapping[str, Question] = {}
        self._doubtful: deque[Suggestion] = deque()
        self._ordinary: deque[Suggestion] = deque()
        # The texts of the rows that teach, or have been dealt to.
        self._taken: set[str] = set()
        self._dealt = self._chosen = 0
        # A random row is due when this reaches 1.
        self._owed = 0.0
        self._random_share = 0.0
        self._progress = Progress({})
        self._report: Json = {}
        self._changes = self._searched_at = 0
        self._wake = threading.Event()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._keep_refitting, name="label-refits", daemon=True)

    def start(self, database: Database) -> None:
        """Returns once the first rows are ready."""
        self._database = database
        with database.reading() as connection:
            stored = labelling.read_column(connection, "points")
        self._progress = Progress({name: [Point(*one) for one in points] for name, points in stored.items()})
        self._coach.encode_more(_FIRST_CHARACTERS)
        self._refit(estimates=False)
        self._changes = _CHANGES
        self._thread.start()

    def stop(self) -> None:
        """Waits for the thread, since Python may crash if it ends while one is inside the encoder."""
        self._is_stopping = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join()

    def changed(self) -> None:
        self._changes += 1
        self._wake.set()

    def progress(self, connection: Connection) -> Json:
        """The counts are those of this moment, and the estimates those of the last refit."""
        project = self.opened.project
        about = {"file": project.file, "rows": self.opened.rows, "max_error": self._budget.max_error}
        return about | labelling.counts(connection) | self._report

    def deal(self, connection: Connection, session: str) -> None:
        """Call it in the transaction that leases the session's next item."""
        if queue.has_item_for(connection, session):
            return
        with self._lock:
            self._dealt += 1
            if self._dealt % _ROWS_BEFORE_SKIPPED == 0 and queue.lease_skipped_draw(connection, session):
                return
            self._owed += self._random_share
            ways = (
                (self._deal_random, self._deal_chosen)
                if self._owed >= 1
                else (self._deal_chosen, self._deal_random)
            )
            if not any(deal(connection) for deal in ways):
                self._wake.set()

    def upcoming(self, count: int) -> tuple[Mapping[str, Question], list[Suggestion]]:
        with self._lock:
            free = (one for one in self._doubtful if text_of(one.state) not in self._taken)
            return self._questions, list(islice(free, count))

    def _deal_random(self, connection: Connection) -> bool:
        reserved = self.opened.sample.reserved
        self._owed %= 1
        if (position := labelling.take_reserved(connection, len(reserved))) is None:
            return False
        questions = question_set(self._questions)
        labelling.add(connection, record_of(reserved[position], questions, no_answers(questions, drawn=True)))
        return True

    def _deal_chosen(self, connection: Connection) -> bool:
        self._chosen += 1
        row, stage = (
            self._first_free(self._ordinary) if self._chosen % _ROWS_AN_ORDINARY == 0 else None,
            ORDINARY,
        )
        if row is None and self.suggestions:
            row, stage = self.suggestions.take(self._questions, self._taken), "model"
        if row is None:
            row, stage = self._first_free(self._doubtful), "head"
        if row is None:
            return False
        self._taken.add(text_of(row.state))
        answers = [_answer(one, row.probabilities[name], stage) for name, one in self._questions.items()]
        labelling.add(connection, record_of(row.state, question_set(self._questions), answers))
        return True

    def _first_free(self, rows: deque[Suggestion]) -> Suggestion | None:
        while rows and text_of(rows[0].state) in self._taken:
            rows.popleft()
        return rows.popleft() if rows else None

    def _keep_refitting(self) -> None:
        refitted = time.monotonic()
        while not self._is_stopping:
            try:
                if is_encoding := self._coach.has_more_to_encode:
                    self._coach.encode_more(_STEP_CHARACTERS)
                is_late = time.monotonic() - refitted > _SECONDS
                has_all_rows = is_encoding and not self._coach.has_more_to_encode
                is_dry = not self._doubtful and self._changes
                if (
                    self._changes >= _CHANGES
                    or has_all_rows
                    or is_dry
                    or (is_late and (self._changes or is_encoding))
                ):
                    self._changes = 0
                    self._refit(estimates=True)
                    refitted = time.monotonic()
                elif not is_encoding:
                    self._wake.wait(_SECONDS if self._changes else None)
                    self._wake.clear()
            except Exception as error:
                # Its message may quote a row. People go on with the rows that are ranked already.
                reason = error.reason if isinstance(error, RecordsUnavailableError) else type(error).__name__
                log.error("refit failed", extra={"fields": {"reason": reason}})
                self._changes += 1
                time.sleep(_RETRY_SECONDS)

    def _refit(self, estimates: bool) -> None:
        with self._database.reading() as connection:
            found = read_from(connection, self._database.name, labelled_only=False)
            tests = len(labelling.read_column(connection, "tests"))
        questions, examples = (
            questions_now(found.rows, self.opened.project),
            labelled_of(found, Columns()).examples,
        )
        teaching = Counter(name for one in examples for name, label in one.labels.items() if not label.random)
        count = max(teaching.values(), default=0)
        if searches := estimates and count >= self._searched_at + _LABELS_A_SEARCH:
            self._searched_at = count
        # A row whose label no longer applies may be asked about again.
        applies = {one.record for one in examples}
        asked = (row for row in found.rows if not row.is_drawn and (row.id in applies or not row.labels))
        with self._lock:
            self._taken.update(text_of(row.request["state"]) for row in asked)
        budget = self._budget._replace(chance=self._budget.chance * share_for(tests)) if estimates else None
        advice = self._coach.advise(
            questions, examples, _guesses(found.rows, questions), self._taken_now, budget, searches
        )
        self._progress.note(advice.outlooks, teaching)
        can_finish, sentence = self._progress.advice(list(questions))
        self._report = {
            "questions": self._progress.questions(list(questions)),
            "advice": sentence,
            "is_enough": can_finish,
        }
        # It takes some work, which no reviewer is to wait for.
        random_share = self._progress.random_share
        with self._lock:
            self._questions = questions
            self._doubtful = deque(advice.doubtful)
            self._ordinary = deque(advice.ordinary)
            self._random_share = random_share
        if self.suggestions:
            self.suggestions.note(examples, count)
        if estimates:
            self._store(advice.suspects, {row.id: row for row in found.rows}, examples, questions)

    def _taken_now(self) -> frozenset[str]:
        with self._lock:
            return frozenset(self._taken)

    def _store(
        self,
        suspects: Sequence[Suspect],
        rows: Mapping[str, RecordedRow],
        examples: Sequence[Example],
        questions: Mapping[str, Question],
    ) -> None:
        labels, looks = {one.record: one.labels for one in examples}, _LABELS_A_SEARCH // _LABELS_A_LOOK
        with self._database.writing() as connection:
            labelling.write_column(connection, "points", self._progress.points)
            for record, name, probabilities in suspects:
                # One that was asked with other options would have no place for this answer.
                if looks and (asked := rows[record].answers.get(name)) and asked.question == questions[name]:
                    given = shorten(
                        ", ".join(asked.question.names_of(labels[record][name].option)) or "no tags", 80
                    )
                    reason = f"This was labelled {given!r}, which the other labels make unlikely. Look again."
                    best, position = (
                        _answer(asked.question, probabilities, "head").best,
                        list(rows[record].answers).index(name),
                    )
                    # It may have been erased meanwhile.
                    with suppress(HttpError):
                        looks -= labelling.ask_again(connection, record, position, best, reason)


def _guesses(rows: Sequence[RecordedRow], questions: Mapping[str, Question]) -> Guesses:
    return {
        (row.id, name): answer.probabilities
        for row in rows
        for name, answer in row.answers.items()
        if answer.answered_by in ("head", ORDINARY) and answer.question == questions.get(name)
    }


def _answer(question: Question, probabilities: Sequence[float], stage: str) -> Answer:
    picked = picked_by(question, probabilities)
    best = picked if isinstance(picked, int) else sorted(picked)
    return Answer(probabilities, best, True, None, stage, None, None, None, False)
