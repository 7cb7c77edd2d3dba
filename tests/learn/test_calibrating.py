"""Calibration, on seeded data whose truth is known."""

import numpy
import pytest
from scipy.special import softmax

from gateway.core.decision import ScoringConfig
from gateway.learn.calibrating import calibrate, fit_blend, fit_scaling, losses
from gateway.policy.calibration import Calibration, smooth

USUAL, OTHER = ScoringConfig("name"), ScoringConfig("label")


def draw(chance, rows, temperature=1.0, bias=(0.0, 0.0, 0.0)):
    """Reads and labels. `temperature` and `bias` are what would put the reads right."""
    labels = chance.integers(len(bias), size=rows)
    truth = 1.5 * chance.normal(1.5 * numpy.eye(len(bias))[labels])
    return softmax((truth - bias) * temperature, axis=1), labels


def loss(calibration, reads, labels):
    return losses(numpy.array([calibration.adjust(read) for read in reads.tolist()]), labels).mean()


def test_a_known_temperature_and_bias_are_recovered():
    reads, labels = draw(numpy.random.default_rng(1), 3000, 2.5, (1.0, -1.0, 0.0))
    temperature, bias = fit_scaling(numpy.log(reads), labels, 3.0)
    assert temperature == pytest.approx(2.5, rel=0.08)
    assert bias == pytest.approx((1.0, -1.0, 0.0), abs=0.15)


@pytest.mark.parametrize("labels", [[0, 1] * 10, [1, 0] * 10, [0] * 20])
def test_certain_answers_give_a_finite_fit(labels):
    fit, out_of_fold = calibrate({USUAL: numpy.eye(3)[[0, 1] * 10]}, numpy.array(labels))
    assert 0.01 < fit.temperature < 1e6 and max(map(abs, fit.bias)) < 10
    assert numpy.isfinite(out_of_fold).all()


def test_the_informed_reading_is_chosen_and_is_calibrated_on_new_rows():
    chance, wrong_by = numpy.random.default_rng(2), (3.0, (1.0, -1.0, 0.0))
    reads, labels = draw(chance, 200, *wrong_by)
    fit = calibrate({USUAL: chance.dirichlet([1] * 3, 200), OTHER: reads}, labels).calibration
    new = draw(chance, 2000, *wrong_by)
    assert fit.scoring == OTHER
    assert loss(fit, *new) < loss(Calibration(OTHER, *wrong_by), *new) + 0.03


def test_answers_that_are_already_calibrated_are_mostly_left_alone():
    chance = numpy.random.default_rng(3)
    fits = [calibrate({USUAL: reads}, labels) for reads, labels in (draw(chance, 60) for _ in range(12))]
    assert sum(fit.calibration != Calibration.neutral(USUAL, 3) for fit in fits) <= 2


def test_smoothing_moves_mass_one_level_and_keeps_it_on_the_scale():
    assert smooth((0.0, 0.0, 1.0, 0.0, 0.0), 0.4) == pytest.approx((0.0, 0.2, 0.6, 0.2, 0.0))
    assert smooth((0.5, 0.0, 0.0, 0.5), 0.4) == pytest.approx((0.4, 0.1, 0.1, 0.4))


def test_a_scale_that_is_often_one_level_off_is_smoothed_and_a_choice_is_not():
    chance = numpy.random.default_rng(7)

    def one_off(rows):
        told = chance.integers(5, size=rows)
        labels = numpy.clip(told + chance.choice((-1, 0, 0, 1), rows), 0, 4)
        return softmax(chance.normal(8 * numpy.eye(5)[told]), axis=1), labels

    (reads, labels), new = one_off(100), one_off(1000)
    scale, choice = (calibrate({USUAL: reads}, labels, ordered).calibration for ordered in (True, False))
    assert scale.smoothing > 0 == choice.smoothing
    assert loss(scale, *new) < loss(choice, *new) - 0.2


def test_a_scale_whose_mistakes_fall_anywhere_is_not_smoothed():
    reads, labels = draw(numpy.random.default_rng(8), 200, 3.0, (0.0,) * 5)
    fit = calibrate({USUAL: reads}, labels, ordered=True).calibration
    assert fit.temperature > 2 and fit.smoothing == 0


def test_a_blend_weighs_the_informed_part_and_predicts_no_row_from_its_own_label():
    chance = numpy.random.default_rng(5)
    (informed, labels), noise = draw(chance, 400), chance.dirichlet([1] * 3, 400)
    weights, before = fit_blend(informed, noise, labels)
    assert weights == pytest.approx((1, 0), abs=0.2)
    labels[0] = (labels[0] + 1) % 3
    after = fit_blend(informed, noise, labels)[1]
    assert (before[0] == after[0]).all() and (before[1] != after[1]).all()
