"""A stored head at work. Serving and certifying both answer through this, so they can't differ."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy

from gateway.core.decision import Estimate, Question
from gateway.learners import learner_named
from gateway.learners.encoders.tokenizer import check_length
from gateway.learners.learner import Vectors
from gateway.learners.scope import checked_for_scope
from gateway.policy.passages import checked_against, passages_of
from gateway.policy.profile import StoredArray, StoredHead

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder
    from gateway.learners.encoders.transformer import Adapter


class Head:
    """Raises KeyError or ValueError if the stored one is not whole. `encoder` is the one that it pins."""

    def __init__(self, stored: StoredHead, question: Question, encoder: "Encoder | None") -> None:
        self.stored = stored
        self._classifier = learner_named(stored.learner).load(stored, question)
        self._scope = stored.arrays["scope"].load() if "scope" in stored.arrays else None
        self._base = encoder if stored.encoder else None
        # The one whose layers it needs run, if any.
        self.encoder = None if stored.reads_tokens else self._base
        if self.encoder and stored.adapter:
            self.encoder = self.encoder.tuned(adapter_of(stored.adapter))
        # Both learned the same rows, so the texts are stored once.
        first = stored.first and stored.first.model_copy(update={"texts": stored.texts})
        self._first = first and Head(first, question, encoder)

    def begin(self, states: Sequence[str]) -> "Reading":
        """Does all that needs no layer of the encoder."""
        for state in states if self._base else ():
            check_length(state)
        passages = list(map(passages_of, states)) if self.stored.checks_passages else []
        parts = [*states, *(one for own in passages for one in own)]
        answers: list[Estimate | None] = [None] * len(parts)
        if self._first and parts:
            least = self.stored.escalate_below
            answers = [one if stands(one, least) else None for one in self._first.classify(parts, None)]
        return Reading(self, parts, passages, answers)

    def answer(self, states: Sequence[str]) -> list[Estimate]:
        reading = self.begin(states)
        return reading.finish(self.encoder.encode(reading.texts) if self.encoder and reading.texts else None)

    def vectors_of(self, states: Sequence[str]) -> Vectors | None:
        texts = list(map(self.stored.text_of, states))
        return (
            self.encoder.encode(texts)
            if self.encoder
            else self._base.token_vectors(texts)
            if self._base
            else None
        )

    def classify(self, states: Sequence[str], vectors: Vectors | None) -> list[Estimate]:
        """By this head alone, with no first one and no passages."""
        vectors = self.vectors_of(states) if vectors is None else vectors
        answers = self._classifier.classify(states, vectors)
        return (
            answers
            if self._scope is None or vectors is None
            else checked_for_scope(answers, self._scope, vectors)
        )


class Reading:
    """Some states, half-way. Between the two halves a server encodes the texts of many callers together."""

    def __init__(
        self, head: Head, parts: list[str], passages: list[list[str]], answers: list[Estimate | None]
    ) -> None:
        self._head = head
        self._passages = passages
        self._answers = answers
        self._open = [part for part, answer in zip(parts, answers, strict=True) if answer is None]
        # For the head's encoder.
        self.texts = list(map(head.stored.text_of, self._open)) if head.encoder else []

    def finish(self, vectors: Vectors | None) -> list[Estimate]:
        found = iter(self._head.classify(self._open, vectors) if self._open else ())
        answers = [answer or next(found) for answer in self._answers]
        if not any(self._passages):
            return answers
        others = iter(answers[len(self._passages) :])
        return [
            checked_against(whole, [next(others) for _ in own])
            for whole, own in zip(answers, self._passages, strict=False)
        ]


def stands(first_answer: Estimate, least: float) -> bool:
    return first_answer.doubt is None and first_answer.top_probability >= least


def adapter_of(stored: Mapping[str, tuple[StoredArray, StoredArray]]) -> "Adapter":
    return {
        part: (up.load().astype(numpy.float32), down.load().astype(numpy.float32))
        for part, (up, down) in stored.items()
    }
