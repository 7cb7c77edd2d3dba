"""Fits a temperature, and a bias for each option."""

import math
from collections.abc import Sequence
from dataclasses import replace
from operator import mul

from gateway.core.decision import ScoringConfig
from gateway.core.layers.calibration import Fit
from gateway.core.scoring import safe_log
from gateway.learn.minimise import Vector, minimise
from gateway.learn.reading import Distribution

# Of the temperature's logarithm. Rows that are all answered rightly would otherwise drive it to zero.
_TEMPERATURE_SPREAD = 1.0


def fit_scaling(
    scoring: ScoringConfig, distributions: Sequence[Distribution], labels: Sequence[int], spread: float
) -> Fit:
    """The likeliest fit if biases are normal with the deviation `spread`. At 0 there are none."""
    # The rows say nothing of an option that none of them has. Fitted, its bias would rule it out for good.
    seen = sorted(set(labels))
    if len(seen) < len(distributions[0]):
        bias = [0.0] * len(distributions[0])
        if len(seen) < 2:
            return Fit(scoring, 1.0, tuple(bias), None)
        among = [tuple(row[option] for option in seen) for row in distributions]
        fit = fit_scaling(scoring, among, list(map(seen.index, labels)), spread)
        for option, own in zip(seen, fit.bias, strict=True):
            bias[option] = own
        return replace(fit, bias=tuple(bias))
    size = len(seen)
    # By option rather than by row, which keeps the loops inside `map`.
    columns = [[safe_log(p) for p in column] for column in zip(*distributions, strict=True)]
    tops = list(map(max, zip(*columns, strict=True)))
    columns = [[score - top for score, top in zip(column, tops, strict=True)] for column in columns]
    label_scores = sum(columns[label][row] for row, label in enumerate(labels))
    counts = [labels.count(option) for option in range(size)]

    def objective(point: Vector) -> tuple[float, Vector]:
        sharpness, biases = math.exp(point[0]), point[1:] or [0.0] * size
        weights = [
            [math.exp(sharpness * score + bias) for score in column]
            for column, bias in zip(columns, biases, strict=True)
        ]
        scales = [1 / total for total in map(sum, zip(*weights, strict=True))]
        shares = [list(map(mul, column, scales)) for column in weights]
        expected = sum(sum(map(mul, own, column)) for own, column in zip(shares, columns, strict=True))
        loss = -sum(map(math.log, scales)) - sharpness * label_scores - sum(map(mul, counts, biases))
        loss += (point[0] / _TEMPERATURE_SPREAD) ** 2 / 2
        gradient = [sharpness * (expected - label_scores) + point[0] / _TEMPERATURE_SPREAD**2]
        if spread:
            loss += sum(map(mul, biases, biases)) / spread**2 / 2
            gradient += [
                sum(own) - count + bias / spread**2
                for own, count, bias in zip(shares, counts, biases, strict=True)
            ]
        return loss, gradient

    curvature = [len(labels) / 2 + 1] + ([count / 2 + spread**-2 for count in counts] if spread else [])
    point = minimise(objective, [0.0] * len(curvature), curvature)
    return Fit(scoring, math.exp(-point[0]), tuple(point[1:] or [0.0] * size), None)
