"""A logistic head on an encoder's vectors, with the examples that say what it has seen."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Neighbour, Question
from gateway.core.layers.calibration import EXAMPLES_SHOWN, HeadOutput
from gateway.learners.encoder import Vectors
from gateway.policy.format import ProfileHead

Indices = NDArray[numpy.intp]

# One close example may be a fluke, so a state's familiarity is its mean similarity to a few.
_FAMILIARITY_NEIGHBOURS = 5
_CHUNK_ROWS = 512


@dataclass(frozen=True)
class Head:
    # A row for each option: its weights, and then its bias.
    weights: Vectors
    examples: Vectors
    labels: Indices
    texts: Sequence[str] | None
    names: Sequence[str]
    least_similarity: float

    @classmethod
    def load(cls, stored: ProfileHead, question: Question, dimensions: int) -> "Head":
        """Raises ValueError."""
        names = [option.name for option in question.options]
        labels = _decode(stored.labels, "u1").astype(numpy.intp)
        weights = _decode(stored.weights, "<f4").reshape(len(names), dimensions + 1)
        examples = _decode(stored.examples, "<f2").reshape(len(labels), dimensions).astype(numpy.float32)
        finite = numpy.isfinite(weights).all() and numpy.isfinite(examples).all()
        if (
            not finite
            or labels.max() >= len(names)
            or len(labels if stored.texts is None else stored.texts) != len(labels)
        ):
            raise ValueError
        return cls(weights, examples, labels, stored.texts, names, stored.least_similarity)

    def stored(self, keep_text: bool) -> ProfileHead:
        return ProfileHead(
            weights=_encode(self.weights, "<f4"),
            examples=_encode(self.examples, "<f2"),
            labels=_encode(self.labels, "u1"),
            texts=list(self.texts) if keep_text and self.texts else None,
            least_similarity=self.least_similarity,
        )

    def outputs(self, vectors: Vectors) -> list[HeadOutput]:
        probabilities = softmax(
            numpy.einsum("nd,kd->nk", vectors, self.weights[:, :-1]) + self.weights[:, -1]
        )
        return list(map(self.output, probabilities, nearest(vectors, self.examples)))

    def output(self, probabilities: NDArray[Any], found: tuple[Indices, Vectors]) -> HeadOutput:
        indices, similarities = found
        neighbours = [
            Neighbour(self.texts[index], self.names[self.labels[index]], float(similarity))
            for index, similarity in zip(indices, similarities, strict=True)
            if self.texts
        ]
        novel = familiarity(similarities) < self.least_similarity
        return HeadOutput(tuple(probabilities.tolist()), novel, tuple(neighbours))


def nearest(
    vectors: Vectors, examples: Vectors, groups: tuple[Indices, Indices] | None = None
) -> Iterator[tuple[Indices, Vectors]]:
    """For each vector, the closest examples and their similarities, the nearest first.

    With `groups`, the vectors' and the examples', those of a vector's own group are left out.
    """
    for start in range(0, len(vectors), _CHUNK_ROWS):
        chunk = vectors[start : start + _CHUNK_ROWS]
        # For one vector, BLAS would only wake threads that then spin.
        similarities = numpy.einsum("nd,ed->ne", chunk, examples) if len(chunk) == 1 else chunk @ examples.T
        if groups:
            similarities[groups[0][start : start + _CHUNK_ROWS, None] == groups[1]] = -numpy.inf
        for row in similarities:
            top = numpy.argpartition(-row, min(EXAMPLES_SHOWN, len(row) - 1))[:EXAMPLES_SHOWN]
            top = top[numpy.argsort(-row[top], kind="stable")]
            top = top[numpy.isfinite(row[top])]
            yield top, row[top]


def familiarity(similarities: Vectors) -> float:
    return float(similarities[:_FAMILIARITY_NEIGHBOURS].mean()) if len(similarities) else -1.0


def softmax(logits: NDArray[Any]) -> NDArray[numpy.float64]:
    weights = numpy.exp(logits.astype(numpy.float64) - logits.max(-1, keepdims=True))
    shares: NDArray[numpy.float64] = weights / weights.sum(-1, keepdims=True)
    return shares


def _encode(array: NDArray[Any], kind: str) -> str:
    return base64.b64encode(array.astype(kind).tobytes()).decode()


def _decode(text: str, kind: str) -> NDArray[Any]:
    return numpy.frombuffer(base64.b64decode(text, validate=True), kind)
