"""How good a set of predictions is."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import ROUND_FLOOR, Decimal
from itertools import groupby
from statistics import NormalDist, fmean
from typing import NamedTuple

CALIBRATION_BINS = 5
# A server that rounds can give the right answer a probability of zero.
_LEAST_PROBABILITY = 1e-15
# Probabilities that agree to so many places are tied, as 1 - 0.07 and 0.93 must be.
_TIED_PLACES = 12
_Z = NormalDist().inv_cdf(0.975)


class Prediction(NamedTuple):
    probabilities: Sequence[float]
    picked: int
    label: int

    @classmethod
    def of(cls, probabilities: Sequence[float], label: int) -> "Prediction":
        return cls(probabilities, probabilities.index(max(probabilities)), label)

    @property
    def right(self) -> bool:
        return self.picked == self.label

    @property
    def confidence(self) -> float:
        return self.probabilities[self.picked]

    @property
    def loss(self) -> float:
        return abs(math.log(max(self.probabilities[self.label], _LEAST_PROBABILITY)))


class Bin(NamedTuple):
    rows: int
    confidence: float
    accuracy: float


class Cut(NamedTuple):
    """What accepting every answer of at least this confidence gives."""

    threshold: float
    rows: int
    wrong: int

    @property
    def error(self) -> float:
        return self.wrong / self.rows

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.wrong, self.rows)


def accuracy(predictions: Sequence[Prediction]) -> float:
    return fmean(prediction.right for prediction in predictions)


def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    # Imported late: it takes most of a second, and a server seldom needs it.
    from scipy.stats import binomtest

    low, high = binomtest(hits, count).proportion_ci(method="wilson")
    return float(low), float(high)


def paired_interval(gained: int, lost: int, count: int) -> tuple[float, float]:
    """For the difference of two shares of the same rows (Bonett and Price, 2012)."""
    up, down = (gained + 1) / (count + 2), (lost + 1) / (count + 2)
    reach = _Z * math.sqrt((up + down - (up - down) ** 2) / (count + 2))
    return max(-1.0, up - down - reach), min(1.0, up - down + reach)


def macro_f1(pairs: Iterable[tuple[str, str]]) -> float:
    """Of (label, answer) pairs, over the classes that occur as either."""
    seen: Counter[str] = Counter()
    agreed: Counter[str] = Counter()
    for label, answer in pairs:
        seen.update((label, answer))
        agreed[label] += label == answer
    return fmean(2 * agreed[name] / count for name, count in seen.items())


def log_loss(predictions: Sequence[Prediction]) -> float:
    return fmean(prediction.loss for prediction in predictions)


def brier_score(predictions: Sequence[Prediction]) -> float:
    """Summed over the options, so from 0 to 2."""
    return fmean(
        math.fsum((p - (index == prediction.label)) ** 2 for index, p in enumerate(prediction.probabilities))
        for prediction in predictions
    )


def mean_level_error(predictions: Sequence[Prediction]) -> float:
    return fmean(
        abs(math.fsum(level * p for level, p in enumerate(prediction.probabilities)) - prediction.label)
        for prediction in predictions
    )


def reliability(predictions: Sequence[Prediction], count: int = CALIBRATION_BINS) -> list[Bin]:
    """Bins of equal count. Ties stay together, or the file's order would decide the result."""
    bins: dict[int, list[Prediction]] = {}
    before = 0
    for tied in _by_confidence(predictions):
        bins.setdefault((2 * before + len(tied)) * count // (2 * len(predictions)), []).extend(tied)
        before += len(tied)
    return [Bin(len(own), fmean(one.confidence for one in own), accuracy(own)) for own in bins.values()]


def calibration_error(predictions: Sequence[Prediction]) -> float:
    gaps = (rows * abs(confidence - right) for rows, confidence, right in reliability(predictions))
    return math.fsum(gaps) / len(predictions)


def risk_coverage(predictions: Sequence[Prediction]) -> list[Cut]:
    """From the surest answers down. Each threshold accepts exactly its rows, as it is printed."""
    cuts = []
    accepted = wrong = 0
    ties = _by_confidence(predictions)
    while ties:
        tied = ties.pop()
        accepted += len(tied)
        wrong += sum(not prediction.right for prediction in tied)
        below = ties[-1][-1].confidence if ties else -1.0
        cuts.append(Cut(_shortest_between(below, tied[0].confidence), accepted, wrong))
    return cuts


def round_down(value: float, places: int) -> float:
    return float(Decimal(repr(value)).quantize(Decimal(10) ** -places, ROUND_FLOOR))


def _shortest_between(below: float, most: float) -> float:
    shortened = (round_down(most, places) for places in range(2, 17))
    return next((value for value in shortened if value > below), most)


def _by_confidence(predictions: Sequence[Prediction]) -> list[list[Prediction]]:
    ordered = sorted(predictions, key=lambda prediction: prediction.confidence)
    return [list(tied) for _, tied in groupby(ordered, key=lambda one: round(one.confidence, _TIED_PLACES))]
