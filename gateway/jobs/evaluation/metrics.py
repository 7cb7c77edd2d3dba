"""How good a set of predictions is."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import ROUND_FLOOR, Decimal
from itertools import groupby
from statistics import NormalDist, fmean
from typing import NamedTuple

from gateway.core.decision import Picked, likely_tags, options_in, probability_of

CALIBRATION_BINS = 5
# A server that rounds can give the right answer a probability of zero.
_LEAST_PROBABILITY = 1e-15
# Probabilities that agree to so many places are tied, as 1 - 0.07 and 0.93 must be.
_TIED_PLACES = 12
_Z = NormalDist().inv_cdf(0.975)


class Prediction(NamedTuple):
    probabilities: Sequence[float]
    picked: Picked
    label: Picked

    @classmethod
    def of(cls, probabilities: Sequence[float], label: Picked) -> "Prediction":
        picked = (
            probabilities.index(max(probabilities)) if isinstance(label, int) else likely_tags(probabilities)
        )
        return cls(probabilities, picked, label)

    @property
    def right(self) -> bool:
        return self.picked == self.label

    @property
    def confidence(self) -> float:
        return probability_of(self.picked, self.probabilities)

    @property
    def loss(self) -> float:
        return abs(math.log(max(probability_of(self.label, self.probabilities), _LEAST_PROBABILITY)))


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


def macro_f1(pairs: Iterable[tuple[Picked, Picked]]) -> float:
    """Of (label, answer) pairs, over the options that occur as either."""
    seen, agreed = _overlaps(pairs)
    return fmean(2 * agreed[option] / count for option, count in seen.items()) if seen else 1.0


def micro_f1(predictions: Sequence[Prediction]) -> float:
    """Over every tag of every row."""
    seen, agreed = _overlaps((one.label, one.picked) for one in predictions)
    return 2 * agreed.total() / seen.total() if seen else 1.0


def _overlaps(pairs: Iterable[tuple[Picked, Picked]]) -> tuple[Counter[int], Counter[int]]:
    seen: Counter[int] = Counter()
    agreed: Counter[int] = Counter()
    for label, answer in pairs:
        seen.update([*options_in(label), *options_in(answer)])
        agreed.update(options_in(label) & options_in(answer))
    return seen, agreed


def log_loss(predictions: Sequence[Prediction]) -> float:
    return fmean(prediction.loss for prediction in predictions)


def brier_score(predictions: Sequence[Prediction]) -> float:
    """Summed over the options, so from 0 to 2 unless they are tags."""
    return fmean(
        math.fsum((p - (index in label)) ** 2 for index, p in enumerate(prediction.probabilities))
        for prediction in predictions
        for label in [options_in(prediction.label)]
    )


def mean_level_error(predictions: Sequence[Prediction]) -> float:
    return fmean(
        abs(math.fsum(level * p for level, p in enumerate(prediction.probabilities)) - label)
        for prediction in predictions
        for label in options_in(prediction.label)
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
