"""Choosing rows, estimating progress, and the bound under repeated tests, as in `benchmarks/repeated_tests.py`."""

from statistics import fmean

import numpy
import pytest

from gateway.learn.active.choosing import ranked, suspects
from gateway.learn.active.outlook import Outlook, Point, gain_from_teaching
from gateway.learn.active.progress import Progress
from gateway.learn.options import Budget
from gateway.learn.repeated_tests import share_for
from gateway.learn.split import split_rows
from gateway.policy.risks import Risk
from tests.support.impatient import labelled_actively, until_it_passes
from tests.support.simulation import Traffic

BUDGET = Budget(0.1, 0.05)


@pytest.fixture(scope="module")
def traffic():
    return Traffic("clean", 8000)


def two_options(second):
    return numpy.column_stack([1 - second, second])


def test_rows_like_those_already_asked_wait():
    vectors = numpy.eye(3, dtype=numpy.float32)[[0, 0, 0, 1, 1, 2]]
    even = two_options(numpy.full(6, 0.5))
    assert ranked(even, vectors, vectors[:0], False, [])[:3] == [0, 3, 5]
    assert ranked(even, vectors, vectors[:1], False, [])[:2] == [3, 5]


def test_the_first_rows_are_doubtful_and_unlike_each_other():
    # The most doubtful hundred are all but the same.
    vectors = numpy.eye(64, dtype=numpy.float32)[numpy.r_[[0] * 100, 1 + numpy.arange(900) % 63]]
    order = ranked(two_options(numpy.linspace(0.5, 1, 1000)), vectors, vectors[:0], False, [])
    assert order[:64] == [0, *range(100, 163)]
    assert sorted(order) == list(range(1000))


def test_no_rows_are_left_to_rank():
    assert ranked(numpy.empty((0, 2)), numpy.empty((0, 4)), numpy.eye(4), False, [1]) == []


def test_every_other_row_probably_has_the_option_whose_recall_is_bounded():
    chances = numpy.linspace(0, 1, 400)
    vectors = numpy.random.default_rng(0).normal(size=(400, 8))
    order = ranked(two_options(chances), vectors, vectors[:0], False, [1])
    assert chances[order[1:20:2]].min() > 0.95 > chances[order[:20:2]].max()


def test_only_a_label_that_a_sure_head_contradicts_is_suspect():
    assert suspects(two_options(numpy.array([0.999, 0.7, 0.999, 0.99])), numpy.array([0, 0, 1, 0])) == [0, 3]
    assert suspects(
        numpy.array([[0.999, 0.5], [0.999, 0.5]]), numpy.array([[True, False], [False, True]])
    ) == [1]


def outlook(random, rare=0, risks=()):
    return Outlook(
        two_options(numpy.linspace(0, 0.5, 500)), False, risks, BUDGET, random, [random - rare, rare]
    )


def test_the_outlook_is_what_the_probabilities_imply_less_a_margin_for_few_random_labels():
    # The surest 40% are wrong a tenth of the time.
    assert (outlook(0).accuracy, outlook(0).automated(None)) == pytest.approx((0.75, 0.4 * 0.97), abs=0.01)
    assert 0 == outlook(0).automated(20) < outlook(0).automated(1000) < outlook(0).automated(10_000) < 0.39


def test_a_rare_options_bound_needs_random_labels_by_how_rare_it_is():
    recall = Risk(0.1, "recall", 1, "rare")
    # One miss is allowed from 46 of its rows on.
    assert outlook(998, 19, [recall]).random_labels_needed()[recall] == pytest.approx(46 * 50 - 998, abs=2)
    assert outlook(998, 50, [recall]).random_labels_needed()[recall] == 0


def test_the_gain_from_more_labels_follows_the_curve_so_far():
    def point(labels):
        return Point(labels, labels, 1 - 4 * labels**-0.5, 0, 0.97 - 8 * labels**-0.5)

    gain = gain_from_teaching(list(map(point, range(100, 401, 20))))
    assert gain == pytest.approx(
        (point(500).accuracy - point(400).accuracy, point(500).potential - point(400).potential)
    )
    assert gain_from_teaching([point(100), point(120)]) is None


def test_effort_goes_to_random_rows_while_a_bound_lacks_them_and_the_advice_says_when_to_stop():
    def progress(random):
        found, sure = Progress({}), two_options(numpy.full(500, 0.02))
        for teaching in range(100, 200, 20):
            found.note({"q": Outlook(sure, False, (), BUDGET, random, [random, 0])}, {"q": teaching})
        return found.random_share, *found.advice(["q"])

    assert progress(20) == (
        0.6,
        False,
        "Go on. The bound on the error still needs about 26 more random labels.",
    )
    assert progress(400)[:2] == (0.2, True)


def test_any_number_of_tests_together_stay_within_the_confidence():
    assert 0.999 < sum(map(share_for, range(5000))) < 1


def test_every_reserved_row_certifies_and_none_teaches(traffic):
    dataset = labelled_actively(traffic, numpy.random.default_rng(0), 100)(900)
    split = split_rows(dataset.cases, dataset.groups, BUDGET, are_reserved=True)
    assert len(split.traffic) == 900 and not any(dataset.cases[row].random for row in split.learning)


async def test_rows_that_were_chosen_for_being_hard_still_certify_and_the_bound_holds(traffic):
    truths = [await until_it_passes(traffic, seed, 0.15, [150, 200, 250]) for seed in range(12)]
    assert fmean(truth.automated for truth in truths) > 0.55
    assert sum((truth.error or 0) > 0.15 for truth in truths) <= 1
