"""Simulated audits, for the sequential test."""

import numpy as np

from gateway.records.change_detection import HORIZON, find_breach


def false_alarms(bound, trials):
    """In how many runs of HORIZON audits, wrong at exactly the bound."""
    chance = np.random.default_rng(1)
    return sum(bool(find_breach((chance.random(HORIZON) < bound).tolist(), bound)) for _ in range(trials))


def delays(bound, rate, trials):
    """The audits from a rise to its alarm. The HORIZON before it are wrong at the bound, and raised none."""
    chance = np.random.default_rng(2)
    rates, found = np.repeat([bound, rate], HORIZON), []
    while len(found) < trials:
        breach = find_breach((chance.random(len(rates)) < rates).tolist(), bound)
        if breach is None or breach.after > HORIZON:
            found.append(breach.after - HORIZON if breach else np.inf)
    return found
