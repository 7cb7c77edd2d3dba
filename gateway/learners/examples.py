"""The rows that a head has seen, as vectors. They tell how familiar a state is, and which rows it resembles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate, Neighbour, Question
from gateway.learners.learner import Indices, Labels, TextEncoder, TrainingSet, Vectors
from gateway.policy import doubts
from gateway.policy.policy import EXAMPLES_SHOWN
from gateway.policy.profile import StoredArray, StoredHead

# One close example may be a fluke, so a state's familiarity is its mean similarity to a few.
_FAMILIARITY_NEIGHBOURS = 5
# The share of ordinary states that count as unfamiliar, which is the price of catching the foreign ones.
_UNFAMILIAR_SHARE = 0.03
# Where all the texts repeat, the rounding of stored vectors must not make them unfamiliar.
_ALWAYS_FAMILIAR = 0.99
# So that a profile's size and a look-up's time stay bounded.
_MOST_EXAMPLES = 30_000
_CHUNK_ROWS = 512

Nearest = tuple[Indices, Vectors]


@dataclass(frozen=True)
class Examples:
    question: Question
    vectors: Vectors
    labels: Labels
    texts: Sequence[str] | None
    least_similarity: float

    @classmethod
    def of(
        cls, rows: TrainingSet, vectors: Vectors, probabilities: NDArray[Any]
    ) -> tuple["Examples", list[Estimate]]:
        """Also makes each row's answer of its probabilities, as if its own group were not among the examples."""
        kept = slice(_MOST_EXAMPLES)
        found = list(_nearest(vectors, vectors[kept], (rows.groups, rows.groups[kept])))
        least = numpy.quantile([_familiarity(found[row][1]) for row in rows.firsts], _UNFAMILIAR_SHARE)
        examples = cls(rows.question, vectors[kept], rows.labels[kept], rows.states[kept], -1.0)
        examples = replace(examples, least_similarity=float(numpy.clip(least, -1, _ALWAYS_FAMILIAR)))
        return examples, list(map(examples._estimate, probabilities, found))

    @classmethod
    def load(cls, head: StoredHead, question: Question) -> "Examples":
        vectors, labels = head.arrays["examples"].load().astype(numpy.float32), head.arrays["labels"].load()
        options = len(question.options)
        if question.kind == "tags":
            labels = numpy.unpackbits(labels, axis=1, count=options).astype(bool)
        is_whole = (
            len(vectors) == len(labels) == len(head.texts or labels)
            and (question.kind == "tags" or labels.max() < options)
            # A profile before version 5 has no checksum, so only this shows that its bytes were overwritten.
            and numpy.allclose(numpy.einsum("ed,ed->e", vectors, vectors), 1, atol=0.01)
        )
        if not is_whole:
            raise ValueError
        return cls(question, vectors, labels, head.texts, float(head.settings["least_similarity"]))

    def stored(self, learner: str, encoder: TextEncoder, arrays: dict[str, StoredArray]) -> StoredHead:
        """With the learner's own `arrays`."""
        labels = numpy.packbits(self.labels, axis=1) if self.question.kind == "tags" else self.labels
        return StoredHead(
            learner=learner,
            encoder=encoder.pin,
            settings={"least_similarity": self.least_similarity},
            arrays=arrays
            | {"examples": StoredArray.of(self.vectors, "<f2"), "labels": StoredArray.of(labels, "u1")},
            texts=list(self.texts or ()),
        )

    def estimates(self, probabilities: NDArray[Any], vectors: Vectors) -> list[Estimate]:
        return list(map(self._estimate, probabilities, _nearest(vectors, self.vectors)))

    def _estimate(self, probabilities: NDArray[Any], found: Nearest) -> Estimate:
        # By text, since a frequent message is among the examples several times.
        neighbours: dict[str, Neighbour] = {}
        for index, similarity in zip(*found, strict=True):
            if self.texts and (text := self.texts[index]) not in neighbours:
                neighbours[text] = Neighbour(text, self._answer(index), float(similarity))
        return Estimate(
            tuple(probabilities.tolist()),
            None,
            "head",
            doubt=doubts.UNFAMILIAR if _familiarity(found[1]) < self.least_similarity else None,
            nearest=tuple(neighbours.values()),
            of_tags=self.question.kind == "tags",
        )

    def _answer(self, index: int) -> str:
        label = self.labels[index]
        picked = numpy.flatnonzero(label) if self.question.kind == "tags" else [label]
        return "; ".join(self.question.options[option].name for option in picked)


def option_texts(question: Question) -> list[tuple[str, int]]:
    """Each option's name and description, which count as examples of it."""
    return [
        (text, index)
        for index, option in enumerate(question.options)
        for text in (re.sub(r"[_\-/.]+|(?<=[a-z])(?=[A-Z])", " ", option.name), option.description)
        if text is not None
    ]


def _nearest(
    vectors: Vectors, examples: Vectors, groups: tuple[Indices, Indices] | None = None
) -> Iterator[Nearest]:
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


def _familiarity(similarities: Vectors) -> float:
    return float(similarities[:_FAMILIARITY_NEIGHBOURS].mean()) if len(similarities) else -1.0
