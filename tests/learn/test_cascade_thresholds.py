"""One bound over several stages, in simulation."""

import numpy
import pytest

from gateway.learn.binomial import at_most
from gateway.learn.cascade_thresholds import Observed, certify, plan, route
from gateway.learn.threshold import Budget

COSTS = (0.01, 1.0, 10.0)


def population(rows, seed, skills=(1.0, 1.6, 2.4), boldness=1.5):
    """Stages that find the same rows hard, err together on them, and all overstate their certainty."""
    chance = numpy.random.default_rng(seed)
    hardness, luck = chance.normal(size=(2, rows))
    stages = []
    for skill in skills:
        margin = skill - 1.2 * hardness + 0.5 * chance.normal(size=rows)
        wrong = margin + 0.9 * luck + 0.4 * chance.normal(size=rows) < 0
        stages.append(Observed(1 / (1 + numpy.exp(-boldness * numpy.logaddexp(0, margin))), wrong))
    return stages


def observer(stages):
    return lambda stage, rows: stages[stage].of(rows)


def fitted(seed, budget, costs=COSTS, planning=300, testing=800, **kind):
    steps = plan(population(planning, (seed, 0), **kind), costs, budget, testing)
    observe = observer(population(testing, (seed, 1), **kind))
    return certify(steps, numpy.arange(testing), observe, budget, [1])


def in_truth(thresholds, truth):
    return route(thresholds, numpy.arange(len(truth[0].wrong)), observer(truth))


def simulate(runs, budget):
    """For the runs that certify: the true error, the share automated, the cost, and the error with a stage down."""
    truth, results = population(100_000, 12345), []
    for seed in range(runs):
        if (found := fitted(seed, budget)).passed:
            first, _, last = found.routing.thresholds
            whole, degraded = in_truth(found.routing.thresholds, truth), in_truth((first, None, last), truth)
            cost = numpy.dot(whole.asked, COSTS) / 100_000
            without = degraded.errors / degraded.automated if found.holds_without else 0.0
            results.append((whole.errors / whole.automated, whole.automated / 100_000, cost, without))
    return numpy.array(results).T


def test_the_bound_is_broken_no_more_often_than_its_confidence_allows():
    runs, budget = 200, Budget(0.08, 0.1)
    errors, automated, costs, without = simulate(runs, budget)
    for found in (errors, without):
        assert 1 - at_most(int((found > budget.max_error).sum()) - 1, runs, budget.risk) > 0.05
    # A procedure that certified nothing, or sent all to the last stage, would pass that too.
    assert len(errors) > 0.9 * runs
    assert automated.mean() > 0.85
    assert costs.mean() < 0.8 * COSTS[-1]


def test_a_stage_that_saves_nothing_is_left_out():
    found = fitted(0, Budget(0.15, 0.1), costs=(0.01, 9.0, 10.0), skills=(1.0, 1.0, 3.0))
    assert found.passed and found.routing.thresholds[1] is None


def test_a_looser_budget_costs_less():
    costs = [numpy.dot(fitted(1, Budget(error, 0.1)).routing.asked, COSTS) for error in (0.08, 0.15, 0.4)]
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] == pytest.approx(800 * COSTS[0], abs=20)


def test_nothing_is_certified_for_stages_that_guess():
    assert not fitted(2, Budget(0.02, 0.1), skills=(-2, -2, -2)).passed


def test_a_part_of_equally_risky_rows_can_stand():
    chance = numpy.random.default_rng(0)

    def head_and_teacher():
        head = Observed(chance.uniform(0.899, 0.901, 2000), chance.random(2000) < 0.1)
        return [head, Observed(numpy.ones(2000), numpy.zeros(2000, bool))]

    budget = Budget(0.05, 0.05)
    sequence = plan(head_and_teacher(), (0, 1), budget, 2000)
    found = certify(sequence, numpy.arange(2000), observer(head_and_teacher()), budget)
    assert 0.3 < (found.routing.stages == 0).mean() < 0.5
