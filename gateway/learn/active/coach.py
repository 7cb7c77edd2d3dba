"""Turns the labels so far into the rows to ask about next, an outlook, and the labels to look at again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy
from threadpoolctl import threadpool_limits

from gateway.core.decision import Question, options_in
from gateway.core.state.places import text_of
from gateway.jobs.evaluation.examples import NO_LABEL, Example
from gateway.learn.active.choosing import in_turn, ranked, suspects
from gateway.learn.active.outlook import Outlook
from gateway.learn.active.student import Student
from gateway.learn.options import Budget
from gateway.learners.learner import TrainingSet, Vectors, label_array
from gateway.learners.logits import Floats
from gateway.policy.risks import Risk

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

# The latest so many labels teach here, so that a refit stays quick.
_MOST_TEACHING = 5000
_ORDINARY_AHEAD, _FEWEST_TO_ESTIMATE = 50, 10

# By a record's id and a question's: the probabilities that a student suggested before the row had a label.
Guesses = Mapping[tuple[str | None, str], Sequence[float]]


class Suggestion(NamedTuple):
    state: Any
    # By the question's id.
    probabilities: Mapping[str, Sequence[float]]


class Suspect(NamedTuple):
    record: str
    question: str
    probabilities: Sequence[float]


class Advice(NamedTuple):
    # The most useful first.
    doubtful: list[Suggestion]
    # In a random order.
    ordinary: list[Suggestion]
    # By id, for the questions that have labels enough.
    outlooks: dict[str, Outlook]
    suspects: list[Suspect]


@dataclass
class Coach:
    """For one thread."""

    encoder: "Encoder"
    # States in a random order: those that may be asked about, and those to estimate on.
    candidates: Sequence[Any]
    unlabelled: Sequence[Any]
    risks: Mapping[str, Sequence[Risk]]
    _vectors: dict[str, Vectors] = field(default_factory=dict)
    # Those of the candidates that are encoded by now, each once, by their text.
    _pool: dict[str, Any] = field(default_factory=dict)
    _encoded: int = 0

    @property
    def has_more_to_encode(self) -> bool:
        return self._encoded < len(self.candidates)

    def encode_more(self, characters: int) -> None:
        new = {}
        while self.has_more_to_encode and characters > 0:
            state = self.candidates[self._encoded]
            new[text := text_of(state)] = state
            self._encoded, characters = self._encoded + 1, characters - len(text)
        self._vectors_of(list(new))
        self._pool |= new

    def advise(
        self,
        questions: Mapping[str, Question],
        examples: Sequence[Example],
        guesses: Guesses,
        taken_now: Callable[[], frozenset[str]],
        budget: Budget | None,
        finds_suspects: bool,
    ) -> Advice:
        """`taken_now` gives the texts of the rows that have been asked about. With no budget it estimates nothing."""
        taken = taken_now()
        pool = {text: state for text, state in self._pool.items() if text not in taken}
        unseen = [(text, state) for state in self.unlabelled if (text := text_of(state)) not in taken]
        # Half of them are kept to estimate on, until nothing else is left.
        ordinary = dict(unseen[: min(_ORDINARY_AHEAD, max(0, len(unseen) - len(self.unlabelled) // 2))])
        if not (pool or self.has_more_to_encode):
            pool = dict(unseen)
        texts, states = [*pool, *ordinary], [*pool.values(), *ordinary.values()]
        vectors, advice = self._vectors_of(texts), Advice([], [], {}, [])
        probabilities: dict[str, Floats] = {}
        for name, question in questions.items():
            teaching, student = self._student(name, question, examples, guesses)
            # BLAS's other threads would spin on the core that reviewers' requests need.
            with threadpool_limits(1):
                probabilities[name] = student.guess(vectors)
                if budget and student.can_calibrate and len(unseen) >= _FEWEST_TO_ESTIMATE:
                    found = student.calibrated(self._vectors_of([text for text, _ in unseen]))
                    advice.outlooks[name] = self._outlook(name, student, found, examples, budget)
                if finds_suspects and student.can_calibrate:
                    found = student.out_of_fold()
                    advice.suspects.extend(
                        Suspect(str(teaching[row].record), name, found[row].tolist())
                        for row in suspects(found, student.rows.labels)
                    )
        # Ranked last, so as not to ask for the like of rows that were dealt during the fits.
        order = self._order(questions, probabilities, vectors[: len(pool)], taken_now())
        for rows, places in ((advice.doubtful, order), (advice.ordinary, range(len(pool), len(texts)))):
            rows.extend(
                Suggestion(states[at], {name: own[at].tolist() for name, own in probabilities.items()})
                for at in places
            )
        return advice

    def _order(
        self,
        questions: Mapping[str, Question],
        probabilities: Mapping[str, Floats],
        vectors: Vectors,
        taken: frozenset[str],
    ) -> list[int]:
        asked, orders = self._vectors_of([text for text in taken if text in self._vectors]), []
        for name, own in probabilities.items():
            wanted = [risk.option for risk in self.risks.get(name, ()) if risk.measure == "recall"]
            with threadpool_limits(1):
                orders.append(
                    ranked(own[: len(vectors)], vectors, asked, questions[name].kind == "tags", wanted)
                )
        return in_turn(orders)

    def _student(
        self, name: str, question: Question, examples: Sequence[Example], guesses: Guesses
    ) -> tuple[list[Example], Student]:
        teaching = [one for one in examples if (label := one.labels.get(name)) and not label.random][
            -_MOST_TEACHING:
        ]
        states = [text_of(one.request["state"]) for one in teaching]
        labels = label_array([one.labels[name].option for one in teaching], question)
        rows = TrainingSet(question, states, labels, numpy.arange(len(states)))
        own = {row: guess for row, one in enumerate(teaching) if (guess := guesses.get((one.record, name)))}
        return teaching, Student(rows, self._vectors_of(states), self.encoder, own)

    def _outlook(
        self, name: str, student: Student, probabilities: Floats, examples: Sequence[Example], budget: Budget
    ) -> Outlook:
        # Only their labels are counted, which says nothing of the head.
        random = [label.option for one in examples if (label := one.labels.get(name)) and label.random]
        options = [option for picked in random for option in options_in(picked) - {NO_LABEL}]
        return Outlook(
            probabilities,
            student.rows.of_tags,
            self.risks.get(name, ()),
            budget,
            len(random),
            numpy.bincount(options, minlength=len(student.rows.question.options)).tolist(),
        )

    def _vectors_of(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self.encoder.encode(new), strict=True))
        return numpy.array([self._vectors[text] for text in texts], numpy.float32).reshape(
            -1, self.encoder.dimensions
        )
