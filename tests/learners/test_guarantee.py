"""The whole procedure, on made-up vectors whose true error can be counted."""

from contextlib import nullcontext
from dataclasses import replace

import numpy
import pytest

from gateway.core.decision import Option, Question, ScoringConfig
from gateway.learn.learning import Goal, learn, split
from gateway.learn.methods import METHODS
from gateway.learn.threshold import Budget
from gateway.learners import DEFAULT_ENCODER
from gateway.learners.encoders.encoder import Encoder, unit
from gateway.learners.encoders.files import find_encoder
from gateway.learners.head import softmax
from gateway.learners.near_copies import group_near_copies
from gateway.learners.training import Rows

QUESTION = Question("choice", None, tuple(map(Option, "abc")))
CENTRES = numpy.eye(3, 8, dtype=numpy.float32)
BUDGET = Budget(0.15, 0.2)


def draw(random, count):
    """Rows, and an overconfident model's reads of them."""
    labels = random.integers(3, size=count)
    vectors = unit(CENTRES[labels] + random.normal(0, 0.6, (count, 8)))
    texts = [f"row {number}" for number in random.integers(10**12, size=count)]
    reads = softmax(3 * (numpy.eye(3)[labels] + random.normal(0, 0.7, (count, 3))))
    return Rows(QUESTION, texts, labels, vectors, numpy.arange(count), CENTRES, numpy.arange(3)), reads


def learned(rows, reads, methods=METHODS):
    def read(purpose, chosen, scorings, examples):
        return [dict.fromkeys(scorings, tuple(reads[row].tolist())) for row in chosen]

    read.scorings = [ScoringConfig()]
    goal = Goal(methods, BUDGET, 100)
    return learn(rows, goal, None if methods == ["head"] else read, lambda: nullcontext(lambda: None))


@pytest.mark.parametrize(("methods", "runs"), [(["head"], 50), (METHODS, 25)])
def test_the_whole_procedure_keeps_the_bound(methods, runs):
    random = numpy.random.default_rng(1)
    errors = []
    for _ in range(runs):
        # Drawn afresh, or the luck of one population would count against every run.
        population, reads = draw(random, 4000)
        fit, head, *_ = learned(*draw(random, 240), methods)
        if fit.threshold is None:
            continue
        verdicts = [
            fit.verdict(tuple(read) if fit.needs_read(output) else None, output)
            for read, output in zip(reads, head.outputs(population.vectors), strict=True)
        ]
        wrong = [
            numpy.argmax(verdict.probabilities) != label
            for verdict, label in zip(verdicts, population.labels, strict=True)
            if not fit.needs_review(verdict.probabilities, verdict.novel)
        ]
        errors.append(numpy.mean(wrong))
    assert len(errors) >= runs / 2
    assert sum(error > BUDGET.max_error for error in errors) <= runs * BUDGET.risk
    # The budget is put to use.
    assert max(errors) > 0.8 * BUDGET.max_error


def test_the_certifying_rows_shape_nothing():
    random = numpy.random.default_rng(2)
    (rows, reads), (other, other_reads) = draw(random, 400), draw(random, 400)
    swapped = numpy.isin(numpy.arange(400), split(rows, BUDGET)[1])
    changed = replace(
        rows,
        labels=numpy.where(swapped, other.labels, rows.labels),
        vectors=numpy.where(swapped[:, None], other.vectors, rows.vectors),
    )
    first, second = learned(rows, reads), learned(changed, numpy.where(swapped[:, None], other_reads, reads))
    assert first.fit.threshold is not None and second.fit.threshold is not None
    assert replace(first.fit, threshold=None) == replace(second.fit, threshold=None)
    assert first.head.stored(True) == second.head.stored(True)
    assert first.evidence["trial"] != second.evidence["trial"]


@pytest.mark.parametrize(("count", "certifying"), [(100, 0), (600, 300), (10_000, 1500), (100_000, 5000)])
def test_a_large_file_gives_up_a_small_share(count, certifying):
    rows, _ = draw(numpy.random.default_rng(3), count)
    assert list(map(len, split(rows, Budget(0.05, 0.05)))) == [count - certifying, certifying]
    assert len(split(rows, None)[0]) == count


def test_a_group_stays_on_one_side_and_is_tested_once():
    rows, _ = draw(numpy.random.default_rng(4), 900)
    rows = replace(rows, groups=numpy.arange(900) // 3 * 3)
    learning, certifying = (rows.groups[side].tolist() for side in split(rows, BUDGET))
    assert len(certifying) == len(set(certifying)) == 150
    assert set(learning).isdisjoint(certifying) and len(learning) == 450


def test_edits_are_near_copies_and_other_words_for_one_thing_are_not():
    texts = [
        "I was charged twice for order 1182, please refund one of the payments.",
        "The app crashes whenever I open the settings page on my phone.",
        "i was charged twice for order 99307 please refund one of the payments!!",
        "Hi, the app crashes whenever I open the settings page on my phone. Thx",
        "You billed me two times for a single order. Can I get the money back?",
        "Could you send a quote for fifty seats?",
        "How do I reset my password?",
    ]
    encoder = Encoder(find_encoder(DEFAULT_ENCODER))
    vectors = encoder.embed([window for text in texts for window in encoder.windows(text)])
    assert group_near_copies(texts, vectors).tolist() == [0, 1, 0, 1, 4, 5, 6]
