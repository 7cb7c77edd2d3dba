"""The fit and the bound, on seeded data whose truth is known."""

import math
import random
from fractions import Fraction

import pytest

from gateway.core.decision import ScoringConfig
from gateway.core.layers.calibration import smooth
from gateway.core.scoring import softmax
from gateway.jobs.evaluation.metrics import Prediction, calibration_error, log_loss
from gateway.learn import procedure
from gateway.learn.binomial import at_most, errors_allowed, fewest_rows
from gateway.learn.procedure import calibrate, fewest_rows_to_certify, fit_and_certify
from gateway.learn.scaling import fit_scaling
from gateway.learn.selection import Sample, choose, out_of_fold, predict, unfitted
from gateway.learn.threshold import Budget, certify

DEFAULT, OTHER = ScoringConfig("name"), ScoringConfig("label")
BUDGET = Budget(0.05, 0.05)


def draw(chance, rows, *, skill=1.5, temperature=1.0, bias=(0.0, 0.0, 0.0), scoring=DEFAULT):
    """`temperature` and `bias` are what would put `style` right. The other style is noise."""
    samples = []
    for _ in range(rows):
        label = chance.randrange(len(bias))
        truth = [skill * chance.gauss(skill * (option == label), 1) for option in range(len(bias))]
        noise = softmax([chance.gauss(0, 1) for _ in bias])
        told = softmax([(score - own) * temperature for score, own in zip(truth, bias, strict=True)])
        samples.append(Sample({DEFAULT: noise, OTHER: noise} | {scoring: told}, label))
    return samples


def test_the_binomial_is_exact():
    rate = Fraction(1, 20)
    exact = sum(math.comb(150, k) * rate**k * (1 - rate) ** (150 - k) for k in range(4))
    assert at_most(3, 150, 0.05) == pytest.approx(float(exact), rel=1e-9)
    assert fewest_rows(*BUDGET) == 59
    assert [errors_allowed(rows, *BUDGET) for rows in (0, 58, 59, 92, 93, 124)] == [-1, -1, 0, 0, 1, 2]


def test_a_known_temperature_and_bias_are_recovered():
    samples = draw(random.Random(1), 3000, temperature=2.5, bias=(1.0, -1.0, 0.0))
    fit = fit_scaling(
        DEFAULT, [one.readings[DEFAULT] for one in samples], [one.label for one in samples], 3.0
    )
    assert fit.temperature == pytest.approx(2.5, rel=0.08)
    assert fit.bias == pytest.approx((1.0, -1.0, 0.0), abs=0.15)


@pytest.mark.parametrize("labels", [[0, 1] * 10, [1, 0] * 10, [0] * 20])
def test_certain_answers_give_a_finite_fit(labels):
    fit = fit_scaling(DEFAULT, [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0)] * 10, labels, 3.0)
    assert 0.01 < fit.temperature < 1e6 and max(map(abs, fit.bias)) < 10


def test_the_informed_style_is_chosen_and_is_calibrated_on_new_rows():
    chance = random.Random(2)
    world = {"temperature": 3.0, "bias": (1.0, -1.0, 0.0), "scoring": OTHER}
    found = calibrate(draw(chance, 200, **world), [DEFAULT, OTHER], BUDGET)
    assert found.fit.scoring == OTHER and log_loss(found.after) < log_loss(found.before)
    assert calibration_error(predict(found.fit, draw(chance, 2000, **world))) < 0.08


def test_answers_that_are_already_calibrated_are_mostly_left_alone():
    chance = random.Random(3)
    found = [calibrate(draw(chance, 60), [DEFAULT], BUDGET) for _ in range(12)]
    assert sum(one.fitted for one in found) <= 2
    assert all(log_loss(one.after) <= log_loss(one.before) for one in found)


def test_smoothing_moves_mass_one_level_and_keeps_it_on_the_scale():
    assert smooth((0.0, 0.0, 1.0, 0.0, 0.0), 0.4) == pytest.approx((0.0, 0.2, 0.6, 0.2, 0.0))
    assert smooth((0.5, 0.0, 0.0, 0.5), 0.4) == pytest.approx((0.4, 0.1, 0.1, 0.4))


def test_a_scale_that_is_often_one_level_off_is_smoothed_and_a_choice_is_not():
    chance = random.Random(7)

    def one_off(rows):
        for _ in range(rows):
            told = chance.randrange(5)
            sure = softmax([chance.gauss(8 * (level == told), 1) for level in range(5)])
            yield Sample({DEFAULT: sure}, min(max(told + chance.choice((-1, 0, 0, 1)), 0), 4))

    samples, new = list(one_off(100)), list(one_off(1000))
    scale, choice = (calibrate(samples, [DEFAULT], BUDGET, ordered).fit for ordered in (True, False))
    assert scale.smoothing > 0 == choice.smoothing
    assert log_loss(predict(scale, new)) < log_loss(predict(choice, new)) - 0.2


def test_a_scale_whose_mistakes_fall_anywhere_is_not_smoothed():
    samples = draw(random.Random(8), 200, temperature=3.0, bias=(0.0,) * 5)
    fit = choose(samples, [DEFAULT], ordered=True).fit
    assert fit.temperature > 2 and fit.smoothing == 0


def test_a_fit_that_the_unseen_rows_reject_is_dropped():
    chance = random.Random(4)
    fitting, certifying = draw(chance, 150, skill=4, bias=(9.0, -9.0, 0.0)), draw(chance, 150, skill=4)
    assert any(choose(fitting, [DEFAULT]).fit.bias)
    assert not any(fit_and_certify(fitting + certifying, [DEFAULT], BUDGET).fit.bias)


def test_no_row_is_predicted_by_a_fit_that_saw_it():
    samples, unseen = draw(random.Random(5), 23), []

    def train(rows):
        unseen.extend(sample for sample in samples if sample not in rows)
        return unfitted(rows)

    assert out_of_fold(samples, train) == predict(unfitted(samples), samples)
    assert sorted(map(id, unseen)) == sorted(map(id, samples))


def test_certifying_rows_shape_neither_the_fit_nor_the_plan(monkeypatch):
    chance, plans = random.Random(6), []
    monkeypatch.setattr(procedure, "certify", lambda plan, *rest: plans.append(plan) or certify(plan, *rest))
    world = {"skill": 3.5, "temperature": 3.0, "bias": (4.0, -4.0, 0.0)}
    fitting = draw(chance, 150, **world)
    first, second = (
        calibrate(fitting + draw(chance, 150, **world), [DEFAULT, OTHER], BUDGET).fit for _ in range(2)
    )
    assert first.threshold is not None and any(first.bias)
    assert (first.temperature, first.bias) == (second.temperature, second.bias)
    assert plans[0] == plans[1]


def simulate(error_at, budget, runs, rows=150):
    """Confidence is uniform on (0.5, 1), so a threshold's true error is an integral. One entry a threshold."""
    chance = random.Random(7)

    def sample():
        confidences = [chance.uniform(0.5, 1) for _ in range(rows)]
        return [Prediction((p, 1 - p), 0, int(chance.random() < error_at(p))) for p in confidences]

    errors = []
    for _ in range(runs):
        trial, passed = certify(sample(), sample(), budget)
        if passed:
            low = max(trial.threshold, 0.5)
            errors.append(sum(error_at(low + (1 - low) * (step + 0.5) / 200) for step in range(200)) / 200)
    return errors


@pytest.mark.parametrize(
    "error_at",
    [lambda p: 0.101, lambda p: 0.6 * (1 - p), lambda p: 0.2 if p > 0.9 else 0.08],
    ids=["always just over", "falling", "worst where surest"],
)
def test_the_bound_fails_no_more_often_than_it_says(error_at):
    runs, budget = 200, Budget(0.1, 0.2)
    failures = sum(error > budget.max_error for error in simulate(error_at, budget, runs))
    # Some failures show that the simulation presses on the bound.
    assert 0 < failures <= runs * budget.risk


def test_the_bound_has_power_on_150_rows():
    assert len(simulate(lambda p: 0.3 if p < 0.6 else 0.005, BUDGET, 100)) >= 65


def test_the_whole_procedure_keeps_the_bound():
    chance, budget = random.Random(8), Budget(0.15, 0.2)
    world = {"skill": 1.5, "temperature": 2.0, "bias": (1.0, -1.0)}
    population = draw(chance, 2500, **world)
    errors = []
    for _ in range(40):
        fit = fit_and_certify(draw(chance, 100, **world), [DEFAULT, OTHER], budget).fit
        if fit.threshold is not None:
            accepted = [one for one in predict(fit, population) if not fit.needs_review(one.probabilities)]
            errors.append(sum(not one.right for one in accepted) / len(accepted))
    assert len(errors) >= 20
    assert sum(error > budget.max_error for error in errors) <= 40 * budget.risk


def test_the_stated_fewest_rows_are_enough_for_a_perfect_model():
    def threshold(rows):
        samples = draw(random.Random(9), rows, skill=9, temperature=0.01)
        return calibrate(samples, [DEFAULT], BUDGET).fit.threshold

    least = fewest_rows_to_certify(BUDGET)
    assert threshold(least) == 0 and threshold(least - 2) is None


def test_the_rows_said_to_be_needed_do_certify():
    chance = random.Random(10)
    short = calibrate(draw(chance, 100, skill=2.2), [DEFAULT], BUDGET)
    assert short.fit.threshold is None and 200 < short.rows_needed < 6000
    larger = (
        fit_and_certify(draw(chance, short.rows_needed, skill=2.2), [DEFAULT], BUDGET) for _ in range(5)
    )
    assert sum(one.fit.threshold is not None for one in larger) >= 3
    assert calibrate(draw(chance, 100, skill=0.3), [DEFAULT], BUDGET).rows_needed is None
