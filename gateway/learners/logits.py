"""From a head's logits to probabilities. scipy's functions would cost a server a quarter of a second to import."""

from typing import Any

import numpy
from numpy.typing import NDArray

from gateway.learners.learner import Labels

Floats = NDArray[numpy.float64]

# A server that rounds can give the right answer a probability of zero.
_LEAST_PROBABILITY = 1e-15


def probabilities_of(logits: NDArray[Any], of_tags: bool = False) -> Floats:
    logits = logits.astype(numpy.float64)
    if of_tags:
        return numpy.asarray(numpy.exp(-numpy.logaddexp(0, -logits)))
    weights = numpy.exp(logits - logits.max(-1, keepdims=True))
    return numpy.asarray(weights / weights.sum(-1, keepdims=True))


def losses(probabilities: Floats, labels: Labels) -> Floats:
    """Each row's log loss."""
    if labels.ndim == 2:
        right = numpy.where(labels, probabilities, 1 - probabilities)
    else:
        right = probabilities[numpy.arange(len(labels)), labels, None]
    return numpy.asarray(-numpy.log(numpy.maximum(right, _LEAST_PROBABILITY)).sum(1))


def squared_errors(probabilities: Floats, labels: Labels) -> Floats:
    """Each row's Brier score."""
    return numpy.asarray(((probabilities - targets_of(labels, probabilities.shape[1])) ** 2).sum(1))


def targets_of(labels: Labels, options: int) -> Floats:
    return labels.astype(numpy.float64) if labels.ndim == 2 else numpy.eye(options)[labels]


def doubtful_targets(logits: Floats, labels: Labels) -> Floats:
    """As if one more row had its runner-up right. Rows that are all answered rightly would make a head certain."""
    targets, rows = targets_of(labels, logits.shape[1]), numpy.arange(len(labels))
    if labels.ndim == 2:
        closest = rows, abs(logits).argmin(1)
        targets[closest] += (1 - 2 * targets[closest]) / (len(rows) + 1)
        return targets
    targets[rows, logits.argsort(1)[:, -2]] += 1 / len(rows)
    return targets / (1 + 1 / len(rows))


def cross_entropy(logits: Floats, targets: Floats, of_tags: bool) -> tuple[float, Floats]:
    """Summed over the rows, and its slope in each logit."""
    if of_tags:
        return float((numpy.logaddexp(0, logits) - targets * logits).sum()), probabilities_of(
            logits, True
        ) - targets
    logits = logits - logits.max(1, keepdims=True)
    totals = (weights := numpy.exp(logits)).sum(1, keepdims=True)
    return float(numpy.log(totals).sum() - (targets * logits).sum()), weights / totals - targets


def standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / numpy.sqrt(len(values)))
