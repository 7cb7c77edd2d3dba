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


def standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / numpy.sqrt(len(values)))
