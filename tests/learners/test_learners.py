"""What every learner must do. A new one is checked as soon as `LEARNERS` names it."""

import contextlib
import functools
import sys

import numpy
import pytest

from gateway import Gateway
from gateway.core.decision import Option, Question
from gateway.learners import DEFAULT_ENCODER, LEARNERS, learner_named
from gateway.learners.encoders.encoder import Encoder
from gateway.learners.encoders.files import find_encoder
from gateway.learners.learner import TrainingSet
from gateway.policy.profile import StoredHead
from tests.learners import word_counts
from tests.support.topics import TEAMS, topic_rows

QUESTION = Question("choice", "Which team?", tuple(map(Option, TEAMS)))
ROWS, NEW = topic_rows(90), topic_rows(30, seed=1)


def states_of(rows):
    return [row["state"] for row in rows]


def labels_of(rows):
    return numpy.array([TEAMS.index(row["labels"]["team"]) for row in rows])


@functools.cache
def encoder():
    return Encoder(find_encoder(DEFAULT_ENCODER))


@pytest.fixture(params=[*LEARNERS, "word_counts"])
def name(request, monkeypatch):
    """Each in turn is the only learner."""
    monkeypatch.setitem(sys.modules, "gateway.learners.word_counts", word_counts)
    monkeypatch.setattr("gateway.learners.LEARNERS", (request.param,))
    return request.param


def fit(name, rows=ROWS, labels=None, groups=None, question=QUESTION, advance=lambda: None):
    learner = learner_named(name)
    taught = TrainingSet(
        question,
        states_of(rows),
        labels_of(rows) if labels is None else labels,
        numpy.arange(len(rows)) if groups is None else groups,
    )
    return learner.fit(
        taught, encoder() if learner.uses_encoder else None, lambda _: contextlib.nullcontext(advance)
    )


def classify(head, states, question=QUESTION):
    stored = StoredHead.model_validate_json(head.model_dump_json())
    vectors = encoder().encode(states) if head.encoder else None
    return learner_named(head.learner).load(stored, question).classify(states, vectors)


def test_it_learns_and_the_same_rows_give_the_same_head(name):
    head, out_of_fold = fit(name)
    assert head == fit(name).head and head.learner == name
    for answers, rows in ((classify(head, states_of(NEW)), NEW), (out_of_fold, ROWS)):
        assert (labels_of(rows) == [answer.best for answer in answers]).mean() > 0.9
        assert sum(answer.doubt is None for answer in answers) > 0.8 * len(rows)


def test_an_answer_depends_on_its_state_alone_and_not_on_kept_texts(name):
    head = fit(name).head
    together = classify(head, states_of(NEW))
    for state, answer in zip(states_of(NEW), together, strict=True):
        (alone,) = classify(head.model_copy(update={"texts": None}), [state])
        assert (alone.probabilities, alone.doubt) == (
            pytest.approx(answer.probabilities, abs=1e-4),
            answer.doubt,
        )
        assert not alone.nearest


def test_out_of_fold_answers_know_nothing_of_their_own_group(name):
    labels = numpy.tile(numpy.random.default_rng(0).integers(3, size=60), 3)
    answers = fit(name, ROWS[:60] * 3, labels, numpy.tile(numpy.arange(60), 3)).out_of_fold
    assert (labels == [answer.best for answer in answers]).mean() < 0.55


@pytest.mark.parametrize("options", [2, 3, 40])
def test_any_state_gets_a_probability_for_each_option_and_a_foreign_one_a_doubt(name, options):
    question = Question("choice", None, tuple(Option(f"option {number}") for number in range(options)))
    states = ["Lorem ipsum dolor", "", "\0", "🙂 ขอบคุณ", "refund " * 2000]
    answers = classify(fit(name, labels=labels_of(ROWS) % 2, question=question).head, states, question)
    for answer in answers:
        assert len(answer.probabilities) == options and min(answer.probabilities) >= 0
        assert sum(answer.probabilities) == pytest.approx(1)
    assert answers[0].doubt.code == "unfamiliar"


def test_a_head_that_is_not_whole_does_not_load(name):
    head = fit(name).head
    for left_out in head.arrays:
        arrays = {key: array for key, array in head.arrays.items() if key != left_out}
        with pytest.raises((KeyError, ValueError)):
            classify(head.model_copy(update={"arrays": arrays}), [""])
    with pytest.raises((KeyError, ValueError)):
        classify(head, [""], Question("choice", None, QUESTION.options[:2]))


def test_it_can_be_stopped(name):
    def stop():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        fit(name, advance=stop)


def test_it_is_certified_and_served_and_keeps_no_text(name, tmp_path):
    with Gateway(backend="none") as gateway:
        table = [{"text": row["state"], "team": row["labels"]["team"]} for row in topic_rows(160)]
        gateway.fit(table, label="team", max_error=0.15, out=tmp_path / "profile", progress=False)
    stored = (tmp_path / "profile").read_text()
    assert f'"learner": "{name}"' in stored and "ticket" not in stored
    with Gateway(backend="none", profile=tmp_path / "profile") as gateway:
        new = [{"text": row["state"], "team": row["labels"]["team"]} for row in NEW]
        (found,) = gateway.evaluate(new, progress=False).questions
    assert found.automated.share > 0.7 and found.automated.error <= found.bound == 0.15
