"""Two runs on the same rows, and the gate."""

import random

import pytest

from gateway.jobs.evaluation.advice import on_comparison
from gateway.jobs.evaluation.comparison import compare
from gateway.jobs.evaluation.gate import check_gate
from gateway.jobs.evaluation.metrics import paired_interval
from tests.jobs.evaluation.reports import Run, row


def compared(pairs):
    ours, theirs = (Run([row(0, pair[side]) for pair in pairs]) for side in (0, 1))
    ours.question["comparison"] = compare(*ours.groups, *theirs.groups)
    return ours


@pytest.mark.parametrize(
    ("rows", "gain", "loss"),
    [(20, 0.1, 0.1), (50, 0.3, 0.05), (100, 0.02, 0), (300, 0.05, 0.03), (300, 0.2, 0.2)],
)
def test_the_paired_interval_covers_the_true_difference(rows, gain, loss):
    chance, covered = random.Random(rows), 0
    for _ in range(2000):
        drawn = chance.choices("+-=", (gain, loss, 1 - gain - loss), k=rows)
        low, high = paired_interval(drawn.count("+"), drawn.count("-"), rows)
        covered += low <= gain - loss <= high
    # With few changed rows it errs on the wide side.
    assert 0.935 <= covered / 2000 <= (0.97 if rows * (gain + loss) > 15 else 1)


def test_pairing_shows_a_gain_that_two_intervals_would_hide():
    run = compared([(0, 0)] * 100 + [(1, 1)] * 88 + [(0, 1)] * 11 + [(1, 0), (None, 0), (0, None)])
    found = run.question["comparison"]
    assert (found["rows"], found["unpaired"], found["agreement"]) == (200, 2, 0.94)
    assert (found["accuracy"]["this"], found["accuracy"]["other"]) == (111 / 200, 101 / 200)
    assert found["accuracy"]["difference_interval"] == pytest.approx((0.0138, 0.0852), abs=1e-3)
    assert [one["line"] for one in found["changed"]] == [200, *range(189, 200)]
    assert on_comparison(run.question, "old").headline == "This model is more accurate than old."


@pytest.mark.parametrize(
    ("pairs", "verdict"),
    [
        ([(1, 0)] * 12, "less accurate"),
        ([(0, 1), (0, 0)], "no clear difference"),
        ([(None, 0), (0, None)], "No row"),
    ],
)
def test_other_verdicts(pairs, verdict):
    assert verdict in on_comparison(compared(pairs).question, "old").headline


def test_rows_that_failed_count_against_every_figure_of_the_gate():
    run = Run([row(0, 0, x_review=False)] * 8 + [row(0, None)] * 2)
    run.question["comparison"] = compare(*run.groups, *Run([row(0, 0)] * 9 + [row(0, None)]).groups)
    assert run.question["accuracy"] == run.question["comparison"]["agreement"] == 1
    for figure in ("accuracy", "automated", "agreement"):
        assert check_gate(run.summary, run.groups, {figure: 0.8})["passed"]
        assert not check_gate(run.summary, run.groups, {figure: 0.81})["passed"]
    nothing = Run([row(0, None)])
    assert not check_gate(nothing.summary, nothing.groups, {"accuracy": 0.01})["passed"]
