"""The sequential test, in simulation. benchmarks/records.py runs the same with more trials."""

import statistics

import pytest

from gateway.records.change_detection import FALSE_ALARM_RISK, HORIZON, Breach, find_breach
from tests.support.audit_streams import delays, false_alarms


def test_a_sharp_rise_after_a_long_healthy_run_is_caught_within_a_median_of_200():
    assert statistics.median(delays(0.05, 0.15, trials=100)) <= 200


@pytest.mark.parametrize(("bound", "trials"), [(0.05, 300), (0.002, 60), (0.3, 60), (0.9, 60)])
def test_a_rate_at_the_bound_seldom_raises_an_alarm(bound, trials):
    assert false_alarms(bound, trials) <= FALSE_ALARM_RISK * trials


@pytest.mark.parametrize(
    ("bound", "rate", "within"), [(0.05, 0.08, 2500), (0.01, 0.03, 1000), (0.2, 0.4, 200), (0.5, 0.8, 100)]
)
def test_other_bounds_and_milder_rises_are_caught_too(bound, rate, within):
    assert statistics.median(delays(bound, rate, trials=15)) <= within


def test_a_good_past_buys_no_delay():
    assert find_breach([True] * 50, 0.05) == Breach(11, 11, 11)
    assert find_breach([False] * HORIZON + [True] * 50, 0.05) == Breach(HORIZON + 11, 11, 11)
