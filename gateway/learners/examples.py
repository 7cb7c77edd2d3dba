"""The rows that a head has seen, as vectors. They tell how familiar a state is, and which rows it resembles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy
from numpy.typing import NDArray

from gateway.core.decision import Estimate, Neighbour, Question
from gateway.learners.cores import dot_products
from gateway.learners.learner import Indices, Labels, TrainingSet, Vectors
from gateway.learners.logits import Floats, probabilities_of
from gateway.policy import doubts
from gateway.policy.pins import EncoderPin
from gateway.policy.policy import EXAMPLES_SHOWN
from gateway.policy.profile import StoredArray, StoredHead

# The share of ordinary states that count as unfamiliar, which is the price of catching the foreign ones.
UNFAMILIAR_SHARE = 0.03
# One close example may be a fluke, so a state's familiarity is its mean similarity to a few.
_FAMILIARITY_NEIGHBOURS = 5
# Among many options, one stands out for an ordinary state and none for a foreign one. That counts so much beside
# the similarity, each in its own spread. Among few, a foreign state may well be a clear "no".
_PEAK_WEIGHT, _OPTIONS_FOR_PEAKS = 1.25, 10
# Where all the texts repeat, the rounding of stored vectors must not make them unfamiliar.
_ALWAYS_FAMILIAR = 0.99
# So that a profile's size and a look-up's time stay bounded.
MOST_EXAMPLES = 30_000
_CHUNK_ROWS = 256

# For each vector: the closest examples and their similarities, the nearest first. A missing one has -inf.
Nearest = tuple[Indices, Vectors]


@dataclass(frozen=True)
class Examples:
    question: Question
    vectors: Vectors
    labels: Labels
    texts: Sequence[str] | None
    # A state is familiar if its similarity reaches the first, less the second times its peak.
    least_similarity: float
    peak_weight: float

    @classmethod
    def of(
        cls, rows: TrainingSet, vectors: Vectors, logits: Floats, unfamiliar_share: float = UNFAMILIAR_SHARE
    ) -> tuple["Examples", list[Estimate]]:
        """Also makes answers of the logits, which are of the first rows, as if each row's group were no example."""
        kept, tried = slice(MOST_EXAMPLES), slice(len(logits))
        found = _nearest(
            vectors[tried], vectors[kept], EXAMPLES_SHOWN, (rows.groups[tried], rows.groups[kept])
        )
        firsts = rows.judged(len(logits))
        similarities, peaks, weight = _familiarity(found[1]), _peaks(logits), 0.0
        if counts_peaks(rows.question):
            weight = _PEAK_WEIGHT * float(similarities[firsts].std() / max(peaks[firsts].std(), 1e-6))
        least = float(numpy.quantile((similarities + weight * peaks)[firsts], unfamiliar_share))
        examples = cls(rows.question, vectors[kept], rows.labels[kept], rows.states[kept], least, weight)
        return examples, examples._estimates(logits, similarities >= examples._needed(logits), found)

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
        least, weight = float(head.settings["least_similarity"]), float(head.settings.get("peak_weight", 0))
        return cls(question, vectors, labels, head.texts, least, weight)

    def stored(self, learner: str, encoder: EncoderPin, arrays: dict[str, StoredArray]) -> StoredHead:
        """With the learner's own `arrays`."""
        labels = numpy.packbits(self.labels, axis=1) if self.question.kind == "tags" else self.labels
        return StoredHead(
            learner=learner,
            encoder=encoder,
            settings={"least_similarity": self.least_similarity, "peak_weight": self.peak_weight},
            arrays=arrays
            | {"examples": StoredArray.of(self.vectors, "<f2"), "labels": StoredArray.of(labels, "u1")},
            texts=list(self.texts or ()),
        )

    def estimates(self, logits: NDArray[Any], vectors: Vectors) -> list[Estimate]:
        needed = self._needed(logits)
        if self.texts:
            found = _nearest(vectors, self.vectors, EXAMPLES_SHOWN)
            return self._estimates(logits, _familiarity(found[1]) >= needed, found)
        # More examples only make a state more familiar. So most need a look at only those of their own answer.
        is_familiar, answers = numpy.zeros(len(vectors), bool), logits.argmax(1)
        for option in set(answers.tolist()) & self._by_option.keys():
            own = numpy.flatnonzero(answers == option)
            is_familiar[own] = _similarity(vectors[own], self._by_option[option]) >= needed[own]
        if len(rest := numpy.flatnonzero(~is_familiar)):
            is_familiar[rest] = _similarity(vectors[rest], self.vectors) >= needed[rest]
        return self._estimates(logits, is_familiar, None)

    @cached_property
    def _by_option(self) -> dict[int, Vectors]:
        counts = [] if self.question.kind == "tags" else numpy.bincount(self.labels).tolist()
        return {
            option: self.vectors[self.labels == option]
            for option, count in enumerate(counts)
            if count >= _FAMILIARITY_NEIGHBOURS
        }

    def _needed(self, logits: NDArray[Any]) -> Floats:
        return numpy.minimum(self.least_similarity - self.peak_weight * _peaks(logits), _ALWAYS_FAMILIAR)

    def _estimates(
        self, logits: NDArray[Any], is_familiar: NDArray[Any], found: Nearest | None
    ) -> list[Estimate]:
        of_tags = self.question.kind == "tags"
        nearest = map(self._neighbours, found[0].tolist(), found[1].tolist()) if found else [()] * len(logits)
        return [
            Estimate(
                tuple(own),
                None,
                "head",
                doubt=None if known else doubts.UNFAMILIAR,
                nearest=near,
                of_tags=of_tags,
            )
            for own, known, near in zip(
                probabilities_of(logits, of_tags).tolist(), is_familiar.tolist(), nearest, strict=True
            )
        ]

    def _neighbours(self, indices: list[int], similarities: list[float]) -> tuple[Neighbour, ...]:
        # By text, since a frequent message is among the examples several times.
        neighbours: dict[str, Neighbour] = {}
        for index, similarity in zip(indices, similarities, strict=True):
            if self.texts and similarity > -numpy.inf and (text := self.texts[index]) not in neighbours:
                neighbours[text] = Neighbour(text, self._answer(index), similarity)
        return tuple(neighbours.values())

    def _answer(self, index: int) -> str:
        label = self.labels[index]
        picked = numpy.flatnonzero(label) if self.question.kind == "tags" else [label]
        return "; ".join(self.question.options[option].name for option in picked)


def counts_peaks(question: Question) -> bool:
    return question.kind != "tags" and len(question.options) >= _OPTIONS_FOR_PEAKS


def option_texts(question: Question) -> list[tuple[str, int]]:
    """Each option's name and description, which count as examples of it."""
    return [
        (text, index)
        for index, option in enumerate(question.options)
        for text in (re.sub(r"[_\-/.]+|(?<=[a-z])(?=[A-Z])", " ", option.name), option.description)
        if text is not None
    ]


def _peaks(logits: NDArray[Any]) -> Floats:
    """How far the answer stands out."""
    return numpy.asarray(logits.max(1) - logits.mean(1), numpy.float64)


def _similarity(vectors: Vectors, examples: Vectors) -> Floats:
    return _familiarity(_nearest(vectors, examples, _FAMILIARITY_NEIGHBOURS)[1])


def _familiarity(similarities: Vectors) -> Floats:
    closest = similarities[:, :_FAMILIARITY_NEIGHBOURS]
    is_there = closest > -numpy.inf
    return numpy.where(
        is_there[:, 0], closest.sum(1, where=is_there) / numpy.maximum(is_there.sum(1), 1), -1.0
    )


def _nearest(
    vectors: Vectors, examples: Vectors, count: int, groups: tuple[Indices, Indices] | None = None
) -> Nearest:
    """With `groups`, the vectors' and the examples', those of a vector's own group are left out."""
    count = min(count, len(examples))
    indices, found = (
        numpy.empty((len(vectors), count), numpy.intp),
        numpy.empty((len(vectors), count), numpy.float32),
    )
    for start in range(0, len(vectors), _CHUNK_ROWS):
        chunk = vectors[rows := slice(start, start + _CHUNK_ROWS)]
        rough = dot_products(chunk, examples)
        if groups:
            rough[groups[0][rows, None] == groups[1]] = -numpy.inf
        top, each = rough.argpartition(-count)[:, -count:], numpy.arange(len(chunk))[:, None]
        # Again, since BLAS rounds a row differently in another batch.
        exact = numpy.einsum("nd,nkd->nk", chunk, examples[top])
        exact[rough[each, top] == -numpy.inf] = -numpy.inf
        order = numpy.lexsort((top, -exact))
        indices[rows], found[rows] = top[each, order], exact[each, order]
    return indices, found
