"""Logprobs to distributions."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from gateway.core.decision import Estimate
from gateway.core.errors import BackendError
from gateway.core.reads import Read, Reading, Row, Tokens

# vLLM sends this for minus infinity.
FLOOR = -9999.0


def softmax(scores: Sequence[float]) -> tuple[float, ...]:
    top = max(scores)
    return normalise([math.exp(score - top) for score in scores])


def normalise(weights: Sequence[float]) -> tuple[float, ...]:
    total = math.fsum(weights)
    return tuple([weight / total for weight in weights])


def safe_log(probability: float) -> float:
    return math.log(max(probability, 1e-300))


def entropy(probabilities: Iterable[float]) -> float:
    return abs(math.fsum(p * math.log(p) for p in probabilities if p > 0))


def mean_distribution(distributions: Sequence[Sequence[float]]) -> tuple[float, ...]:
    return normalise([math.fsum(column) for column in zip(*distributions, strict=True)])


def mean_level(probabilities: Sequence[float]) -> float:
    return math.fsum([level * p for level, p in enumerate(probabilities)])


def mean_mass(estimates: Iterable[Estimate]) -> float | None:
    masses = [estimate.label_mass for estimate in estimates if estimate.label_mass is not None]
    return math.fsum(masses) / len(masses) if masses else None


def shares(row: Row, tokens: Tokens) -> tuple[tuple[float, ...], float]:
    """Each token's share among `tokens`, and the probability of them all together."""
    scores = list(map(row.scores.__getitem__, tokens))
    top = max(scores)
    if top <= FLOOR:
        raise BackendError("The backend gave every candidate a probability of zero.")
    weights = [math.exp(score - top) for score in scores]
    total = math.fsum(weights)
    return tuple([weight / total for weight in weights]), min(1.0, total * math.exp(min(top, 0.0)))


def score_labels(read: Read, reading: Reading, labels: Sequence[Tokens], row_index: int = 0) -> Estimate:
    """`labels` holds each option's spellings, which count together."""
    row = reading.rows[row_index]
    tokens = tuple(chain(*labels))
    token_shares, mass = shares(row, tokens)
    remaining = iter(token_shares)
    return Estimate(
        normalise([sum(islice(remaining, len(spellings))) for spellings in labels]),
        mass if reading.normalised else None,
        "canvas" if read.canvas else "label",
        read=read,
        slot=read.canvas.slots[row_index] if read.canvas else None,
        argmax_is_label=None if row.top is None else row.top in tokens,
    )
