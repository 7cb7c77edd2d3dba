"""Weighs the logits of a head's parts, on rows that they did not learn, so that their sum is well calibrated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy

from gateway.learners.learner import Indices, TrainingSet
from gateway.learners.logits import Floats, cross_entropy, doubtful_targets, losses, probabilities_of

_JUDGED_ANSWERS = 500_000
# How far a head may lean towards rare options, as powers of their shares, and what that may cost in log loss.
_LEANINGS, _LEANING_COST = numpy.linspace(0, 0.3, 16), 0.005
_ROWS_TO_LEAN = 500


class Blend(NamedTuple):
    # Of each part.
    weights: Sequence[float]
    # For each option.
    bias: Floats

    def logits(self, parts: Sequence[Floats]) -> Floats:
        return numpy.asarray(numpy.stack(parts, -1) @ self.weights + self.bias)


def blend(parts: Sequence[Floats], rows: TrainingSet) -> Blend:
    """The parts are for the first so many rows. Most options have too few for a bias of their own."""
    # Imported late: serving doesn't need it.
    from scipy.optimize import minimize

    options = len(rows.question.options)
    judged = rows.judged(len(parts[0]))[: _JUDGED_ANSWERS // options]
    labels = rows.labels[judged]
    # Tags share one bias. Options get one that grows with their share of the rows.
    usual = numpy.ones(options) if rows.of_tags else _log_shares(rows.labels, options)
    scores = numpy.stack([*(part[judged] for part in parts), numpy.tile(usual, (len(judged), 1))], -1)
    targets = doubtful_targets(scores[..., :-1].sum(-1), labels)

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, slopes = cross_entropy(scores @ point, targets, rows.of_tags)
        return loss + point[-1] ** 2 / 2, numpy.einsum("nk,nks->s", slopes, scores) + point * is_bias

    is_bias = numpy.arange(len(parts) + 1) == len(parts)
    bounds = [*[(0, None)] * len(parts), (None, None)]
    point = minimize(objective, 1.0 * ~is_bias, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    if rows.question.kind == "choice" and len(judged) >= _ROWS_TO_LEAN:
        point[-1] -= _leaning(scores @ point, labels, usual)
    return Blend(point[:-1].tolist(), point[-1] * usual)


def _log_shares(labels: Indices, options: int) -> Floats:
    shares = numpy.log(numpy.bincount(labels, minlength=options) + 1)
    return numpy.asarray(shares - shares.mean())


def _leaning(logits: Floats, labels: Indices, log_shares: Floats) -> float:
    """A rare option seldom comes first, even where it is nearly as likely as the answer.

    A slight lean wins it many of those rows, at about no cost in accuracy.
    """
    from sklearn.metrics import f1_score

    def loss(leaning: float) -> float:
        return float(losses(probabilities_of(logits - leaning * log_shares), labels).mean())

    def macro_f1(leaning: float) -> float:
        return float(f1_score(labels, (logits - leaning * log_shares).argmax(1), average="macro"))

    limit = loss(0) + _LEANING_COST
    most = max(float(one) for one in _LEANINGS if loss(one) <= limit)
    return most if macro_f1(most) > macro_f1(0) else 0.0
