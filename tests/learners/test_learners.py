"""What every learner must do. A new one needs a line in TASKS."""

import contextlib
import functools
import sys
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

import numpy
import pytest

from gateway import Gateway
from gateway.core.decision import Option, Question
from gateway.core.state.places import text_of
from gateway.learn.shapes import shape_of
from gateway.learners import DEFAULT_ENCODER, LEARNERS, learner_named
from gateway.learners.encoders.encoder import Encoder
from gateway.learners.encoders.files import find_encoder
from gateway.learners.head import Head
from gateway.learners.learner import TrainingSet, label_array
from gateway.policy.profile import StoredHead
from tests.learners import word_counts
from tests.support.encoders import two_layers
from tests.support.topics import TEAMS, topic_rows


class Task(NamedTuple):
    """Rows of the kind that a learner takes."""

    kind: str = "choice"
    has_fields: bool = False

    def question(self, names=TEAMS):
        return Question(self.kind, "Which team?", tuple(map(Option, names)))

    def table(self, count, seed=0):
        rows = [{"text": row["state"], "team": row["labels"]["team"]} for row in topic_rows(count, seed)]
        return [row | {"size": number % 7} for number, row in enumerate(rows)] if self.has_fields else rows

    def state(self, row):
        return {"text": row["text"], "size": row.get("size", 1)} if self.has_fields else row["text"]

    def states(self, rows):
        return [text_of(self.state(row)) for row in rows]

    def picked(self, options):
        return [frozenset([option]) if self.kind == "tags" else option for option in options]


TASKS = {
    "logistic": ("logistic", Task()),
    "tokens": ("tokens", Task()),
    "ngrams": ("ngrams", Task("tags")),
    "tuned": ("tuned", Task(), two_layers),
    "fields": ("fields", Task(has_fields=True)),
    "fields and tags": ("fields", Task("tags", has_fields=True)),
    "word_counts": ("word_counts", Task()),
}


def options_of(rows):
    return [TEAMS.index(row["team"]) for row in rows]


@functools.cache
def encoder_at(source):
    return Encoder(find_encoder(source))


class Trial(NamedTuple):
    name: str
    task: Task
    source: Callable[[], str] = lambda: DEFAULT_ENCODER

    @property
    def encoder(self):
        return encoder_at(self.source()) if learner_named(self.name).uses_encoder else None

    def fit(self, rows=None, options=None, groups=None, question=None, advance=lambda: None):
        task, learner = self.task, learner_named(self.name)
        rows, question = rows or task.table(90), question or task.question()
        taught = TrainingSet(
            question,
            task.states(rows),
            label_array(task.picked(options or options_of(rows)), question),
            numpy.arange(len(rows)) if groups is None else groups,
            shape_of(list(map(task.state, rows)), None, {}, []),
        )
        assert learner.takes(taught, self.encoder)
        return learner.fit(taught, self.encoder, lambda *_: contextlib.nullcontext(advance))

    def classify(self, head, rows, question=None):
        stored, states = StoredHead.model_validate_json(head.model_dump_json()), self.task.states(rows)
        return Head(stored, question or self.task.question(), self.encoder).answer(states)

    def accuracy(self, answers, options):
        return fmean(
            answer.picked == label for answer, label in zip(answers, self.task.picked(options), strict=True)
        )


@pytest.fixture(params=TASKS)
def trial(request, monkeypatch):
    if request.param == "word_counts":
        monkeypatch.setitem(sys.modules, "gateway.learners.word_counts", word_counts)
        monkeypatch.setattr("gateway.learners.LEARNERS", ("word_counts",))
    monkeypatch.setattr("gateway.learners.encoders.tuning._PASSES", (1, 1))
    return Trial(*TASKS[request.param])


def test_each_learner_has_a_task():
    assert {name for name, *_ in TASKS.values()} >= set(LEARNERS)


def test_it_learns_and_the_same_rows_give_the_same_head(trial):
    (head, out_of_fold), new = trial.fit(), trial.task.table(30, seed=1)
    assert head == trial.fit().head and head.learner == trial.name
    for answers, rows in (
        (trial.classify(head, new), new),
        (out_of_fold, trial.task.table(len(out_of_fold))),
    ):
        assert trial.accuracy(answers, options_of(rows)) > 0.9
        assert sum(answer.doubt is None for answer in answers) > 0.8 * len(rows)


def test_an_answer_depends_on_its_state_alone_and_not_on_kept_texts(trial):
    head, new = trial.fit().head, trial.task.table(30, seed=1)
    assert head.texts in (None, trial.task.states(trial.task.table(90)))
    for row, answer in zip(new, trial.classify(head, new), strict=True):
        (alone,) = trial.classify(head.model_copy(update={"texts": None}), [row])
        assert (alone.probabilities, alone.doubt) == (
            pytest.approx(answer.probabilities, abs=1e-4),
            answer.doubt,
        )
        assert not alone.nearest


def test_out_of_fold_answers_know_nothing_of_their_own_group(trial):
    options = numpy.random.default_rng(0).integers(3, size=60).tolist() * 3
    answers = trial.fit(trial.task.table(60) * 3, options, numpy.tile(numpy.arange(60), 3)).out_of_fold
    assert trial.accuracy(answers, options[: len(answers)]) < 0.55 + 5 / len(answers)


@pytest.mark.parametrize("count", [2, 40])
def test_any_state_gets_a_probability_for_each_option_and_a_foreign_one_a_doubt(trial, count):
    question = trial.task.question([f"option {number}" for number in range(count)])
    rows = [{"text": text} for text in ("Lorem ipsum dolor", "", "\0", "🙂 ขอบคุณ", "refund " * 2000)]
    options = [one % 2 for one in options_of(trial.task.table(90))]
    if trial.name in ("tokens", "tuned"):
        # These need a row of every option.
        options[:count] = range(count)
    head = trial.fit(options=options, question=question).head
    answers = trial.classify(head, rows, question)
    for answer in answers:
        assert (
            len(answer.probabilities) == count
            and 0 <= min(answer.probabilities) <= max(answer.probabilities) <= 1
        )
        assert answer.of_tags == (question.kind == "tags")
        assert answer.of_tags or sum(answer.probabilities) == pytest.approx(1)
    assert answers[0].doubt.code == "unfamiliar"


def test_a_head_that_is_not_whole_does_not_load(trial):
    head = trial.fit().head
    for left_out in head.arrays:
        arrays = {key: array for key, array in head.arrays.items() if key != left_out}
        with pytest.raises((KeyError, ValueError)):
            trial.classify(head.model_copy(update={"arrays": arrays}), [{"text": ""}])
    with pytest.raises((KeyError, ValueError)):
        trial.classify(head, [{"text": ""}], trial.task.question(TEAMS[:2]))


def test_it_can_be_stopped(trial):
    def stop():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        trial.fit(advance=stop)


def test_it_is_certified_and_served_and_keeps_no_text(trial, tmp_path):
    with Gateway(backend="none", encoder=trial.source()) as gateway:
        column = {"tags" if trial.task.kind == "tags" else "label": "team"}
        gateway.fit(
            trial.task.table(160),
            **column,
            learners=[trial.name] * (trial.name in LEARNERS),
            max_error=0.15,
            out=tmp_path / "profile",
            progress=False,
        )
    stored = (tmp_path / "profile").read_text()
    assert f'"learner": "{trial.name}"' in stored and "ticket" not in stored
    with Gateway(backend="none", profile=tmp_path / "profile") as gateway:
        (found,) = gateway.evaluate(trial.task.table(30, seed=1), progress=False).questions
    assert found.automated.share > 0.7 and found.automated.error <= found.bound == 0.15
