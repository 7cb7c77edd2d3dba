"""The whole procedure, on made-up traffic whose true error is known. `benchmarks/guarantee.py` is the long version."""

import functools
import math
from dataclasses import replace
from fractions import Fraction
from statistics import fmean

import numpy
import pytest

from gateway.learn.binomial import at_most, errors_allowed, fewest_rows
from gateway.learn.near_copies import group_near_copies
from gateway.learn.options import Budget
from gateway.learn.split import split_rows
from gateway.policy.risks import Answered, Risk
from tests.support.profiles import watch_certifying
from tests.support.simulation import COSTS, KINDS, Traffic, simulate

CASCADE = tuple(COSTS)


@functools.cache
def traffic(kind):
    return Traffic(kind, 8000)


def sample(kind, rows, seed=0):
    return traffic(kind).sample(numpy.random.default_rng(seed), rows)


def test_the_binomial_is_exact():
    rate = Fraction(1, 20)
    exact = sum(math.comb(150, k) * rate**k * (1 - rate) ** (150 - k) for k in range(4))
    assert at_most(3, 150, 0.05) == pytest.approx(float(exact), rel=1e-9)
    assert fewest_rows(0.05, 0.05) == 59
    assert [errors_allowed(rows, 0.05, 0.05) for rows in (0, 58, 59, 92, 93, 124)] == [-1, -1, 0, 0, 1, 2]


@pytest.mark.parametrize(
    ("risk", "counted", "missed"),
    [(Risk(0.1), 4, 2), (Risk(0.1, "precision", 1), 3, 2), (Risk(0.1, "recall", 0), 4, 2)],
    ids=["error", "precision", "recall"],
)
def test_a_risk_says_which_rows_count(risk, counted, missed):
    labels, answers, automated = [0, 0, 0, 0, 1], [0, 1, 1, 1, 1], [True, True, True, False, True]
    assert risk.tally(map(Answered, labels, answers, automated)) == (counted, missed)
    as_tags = ([frozenset([option, 7]) for option in own] for own in (labels, answers))
    assert risk.tally(map(Answered, *as_tags, automated)) == (counted, missed)


@pytest.mark.parametrize("models", [(), CASCADE], ids=["head", "cascade"])
@pytest.mark.parametrize("kind", KINDS)
async def test_the_bound_is_seldom_broken_and_much_is_automated(kind, models):
    truths = [await simulate(traffic(kind), seed, models, 700, 1500, max_error=0.15) for seed in range(5)]
    assert sum((truth.error or 0) > 0.15 for truth in truths) <= 1
    # Never certifying would keep the bound too, and so would asking the dearest model everything.
    assert fmean(truth.automated for truth in truths) > 0.45
    assert fmean(truth.cost for truth in truths) < 0.9 * COSTS["strong"]


OPTION_RISKS = (Risk(0.08, "precision", 1, "b"), Risk(0.06, "recall", 0, "a"))


@pytest.mark.parametrize("models", [(), CASCADE], ids=["head", "cascade"])
async def test_bounds_on_options_hold_where_the_overall_one_alone_would_break_them(models):
    options = {"max_error": 0.25, "option_risks": OPTION_RISKS}
    truths = [await simulate(traffic("clean"), seed, models, 1500, 2000, **options) for seed in range(4)]
    pairs = [zip(truth.option_risks, OPTION_RISKS, strict=True) for truth in truths]
    assert sum(any((share or 0) > risk.bound for share, risk in own) for own in pairs) <= 1
    assert fmean(truth.automated for truth in truths) > 0.4
    plain = await traffic("clean").fit(sample("clean", 1500), models, max_error=0.25)
    for risk in OPTION_RISKS:
        counted, missed = risk.tally(plain.routed.outcomes)
        assert missed / counted > risk.bound


async def test_a_lower_confidence_breaks_it_at_times_and_no_more_often_than_it_says():
    options = {"methods": ["model"], "max_error": 0.08, "confidence": 0.6}
    truths = [await simulate(traffic("clean"), seed, ["fast"], 300, 3000, **options) for seed in range(25)]
    assert 0 < sum((truth.error or 0) > 0.08 for truth in truths) <= 0.4 * 25


@pytest.mark.parametrize(
    "risks", [(), [Risk(0.3, "precision", 1, "b"), Risk(0.3, "recall", 0, "a")]], ids=["one", "three"]
)
@pytest.mark.parametrize("models", [(), CASCADE], ids=["head", "cascade"])
async def test_the_labels_of_the_certifying_rows_shape_nothing(models, risks, monkeypatch):
    tests, dataset = watch_certifying(monkeypatch), replace(sample("repeated", 600), option_risks=risks)
    groups = group_near_copies([dataset.shape.wording(case.state) for case in dataset.cases]).tolist()
    learning = set(split_rows(dataset.cases, groups, Budget(0.2, 0.05), risks).learning)
    cases = [
        case if row in learning or row % 50 else case._replace(label=(case.label + 1) % 3)
        for row, case in enumerate(dataset.cases)
    ]
    first = await traffic("repeated").fit(dataset, models, max_error=0.2)
    second = await traffic("repeated").fit(replace(dataset, cases=cases), models, max_error=0.2)
    assert first.evidence.trial.passed and first.evidence.trial != second.evidence.trial
    assert tests[0] == tests[1] and first.head == second.head


@pytest.mark.parametrize("kind", ["repeated", "templated"])
async def test_only_the_frequent_message_that_is_often_wrong_is_withheld(kind):
    fitted = await traffic(kind).fit(sample(kind, 1500), max_error=0.15)
    # The first is labelled alike 55% of the time, and the second 98%.
    ambiguous, plain = (traffic(kind).cases[row].wording for row in (0, 2000))
    assert fitted.policy.is_certified
    assert ambiguous in fitted.policy.withheld and plain not in fitted.policy.withheld


async def test_rows_that_are_learned_by_heart_carry_no_threshold():
    """Each message is there 20 times, so a head can be right about nearly all of them, and yet bad at new ones."""
    dataset = sample("clean", 150)
    hard = [case._replace(label=row % 3) if row % 2 else case for row, case in enumerate(dataset.cases)]
    memorising = Traffic("clean", 8000)
    noise = numpy.random.default_rng(0).normal(0, 0.1, (8000, 400))
    memorising.vectors = numpy.hstack([memorising.vectors, noise]).astype(numpy.float32)
    memorising.vectors /= numpy.linalg.norm(memorising.vectors, axis=1, keepdims=True)
    fitted = await memorising.fit(replace(dataset, cases=hard * 20), max_error=0.25)
    assert not fitted.evidence.trial_on_messages.passed and not fitted.policy.is_certified


async def test_a_file_of_repeats_still_certifies():
    dataset = sample("clean", 300)
    fitted = await traffic("clean").fit(replace(dataset, cases=dataset.cases * 20), max_error=0.2)
    assert traffic("clean").truth(fitted, numpy.random.default_rng(1), 2000).automated > 0.7


async def test_a_looser_bound_costs_less_and_a_stage_that_saves_nothing_is_left_out():
    fits = [await traffic("clean").fit(sample("clean", 800), CASCADE, max_error=one) for one in (0.08, 0.4)]
    strict, loose = (traffic("clean").truth(fit, numpy.random.default_rng(1), 1000) for fit in fits)
    assert strict.cost > 1 > loose.cost and loose.automated > 0.95


async def test_a_stage_may_be_down_only_if_the_bound_holds_without_it():
    errors = []
    for seed in range(6):
        fitted = await traffic("clean").fit(sample("clean", 800, seed), CASCADE, max_error=0.12)
        for name in fitted.policy.holds_without:
            errors.append(traffic("clean").truth(fitted, numpy.random.default_rng(1), 2000, [name]).error)
    assert len(errors) >= 3 and sum(error > 0.12 for error in errors) <= 1


async def test_the_rows_said_to_be_needed_do_certify():
    async def fit(rows, seed, max_error=0.12):
        return await traffic("clean").fit(sample("clean", rows, seed), max_error=max_error)

    short = await fit(80, 1)
    assert not short.policy.is_certified and 120 < short.evidence.rows_needed < 3000
    larger = [await fit(short.evidence.rows_needed, seed) for seed in range(5)]
    assert sum(one.policy.is_certified for one in larger) >= 3
