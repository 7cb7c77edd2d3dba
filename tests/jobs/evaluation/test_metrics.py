"""The figures, against values worked out by hand."""

import math

import pytest

from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.metrics import Prediction

FOUR = [
    Prediction.of((0.7, 0.2, 0.1), 0),
    Prediction.of((0.6, 0.3, 0.1), 1),
    Prediction.of((0.1, 0.8, 0.1), 1),
    Prediction.of((0.0, 0.1, 0.9), 2),
]


def test_losses():
    assert metrics.accuracy(FOUR) == 0.75
    assert metrics.log_loss(FOUR) == pytest.approx(-math.log(0.7 * 0.3 * 0.8 * 0.9) / 4)
    assert metrics.brier_score(FOUR) == pytest.approx((0.14 + 0.86 + 0.06 + 0.02) / 4)
    assert metrics.mean_level_error(FOUR) == pytest.approx((0.4 + 0.5 + 0 + 0.1) / 4)
    assert metrics.log_loss([Prediction.of((1.0, 0.0), 1)]) == pytest.approx(34.54, abs=0.01)


def test_macro_f1_counts_a_class_that_is_only_ever_answered():
    assert metrics.macro_f1([(0, 0), (0, 1), (1, 1), (1, 2)]) == pytest.approx((2 / 3 + 1 / 2 + 0) / 3)


def test_tags_are_right_as_whole_sets_and_micro_f1_counts_each():
    rows = [([0.9, 0.8, 0.5], {0, 1}), ([0.9, 0.1, 0.6], {0, 1}), ([0.1, 0.2, 0.3], set())]
    predictions = [metrics.Prediction.of(probabilities, frozenset(label)) for probabilities, label in rows]
    assert [one.right for one in predictions] == [True, False, True]
    assert metrics.micro_f1(predictions) == pytest.approx(2 * 3 / (4 + 4))
    assert predictions[1].confidence == pytest.approx(0.9 * 0.9 * 0.6)
    assert predictions[1].loss == pytest.approx(-math.log(0.9 * 0.1 * 0.4))


def test_wilson_interval():
    assert metrics.wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert metrics.wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_calibration_error_takes_five_bins_of_equal_count():
    labels = [0, 1, 0, 0, 1, 1, 0, 0, 0, 0]
    rows = [Prediction.of((p := 0.55 + 0.05 * n, 1 - p), label) for n, label in enumerate(labels)]
    assert [one.rows for one in metrics.reliability(rows)] == [2] * 5
    assert metrics.calibration_error(rows[::-1]) == pytest.approx((0.075 + 0.325 + 0.775 + 0.125 + 0.025) / 5)


def test_tied_confidences_are_never_split():
    rows = [Prediction.of((0.8, 0.2), label) for label in [0] * 8 + [1] * 2]
    assert metrics.calibration_error(rows) == pytest.approx(0)
    assert metrics.risk_coverage(rows) == [(0.8, 10, 2)]


def test_risk_coverage_starts_with_the_surest():
    assert metrics.risk_coverage(FOUR) == [(0.9, 1, 0), (0.8, 2, 0), (0.7, 3, 0), (0.6, 4, 1)]
