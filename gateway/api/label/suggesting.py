"""Suggestions from a language model, for as long as it is right more often than the head that is learning."""

import asyncio
import threading
from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from gateway.api.gateway import AsyncGateway
from gateway.core.decision import Estimate, Picked, Question
from gateway.core.errors import GatewayError
from gateway.core.state.places import text_of
from gateway.jobs.evaluation.examples import Example
from gateway.learn.active.coach import Suggestion
from gateway.records.spelling import share_names
from gateway.strict_json import encode
from gateway.system_one import probabilities_in, question_json

Questions = Mapping[str, Question]

# It keeps so many rows ready, since nobody is to wait for it.
_AHEAD = 8
# The two are compared on the latest so many labels. By so many labels an option, a head needs no comparing.
_COMPARED, _LABELS_AN_OPTION = 40, 50
_IDLE_SECONDS, _RETRY_SECONDS = 0.05, 2.0


class _Ready(NamedTuple):
    questions: Questions
    suggestion: Suggestion


class ModelSuggestions:
    def __init__(self, gateway: AsyncGateway, model: str | None) -> None:
        self._gateway = gateway
        self._model = model
        self._lock = threading.Lock()
        self._ready: list[_Ready] = []
        # By a row's text and the question's id: the model's answer, and the head's.
        self._answers: dict[str, dict[str, tuple[Picked, Picked]]] = {}
        self._is_better = True
        self.has_tried = asyncio.Event()

    def take(self, questions: Questions, taken: Container[str]) -> Suggestion | None:
        with self._lock:
            self._ready = [
                one
                for one in self._ready
                if one.questions == questions and text_of(one.suggestion.state) not in taken
            ]
            return self._ready.pop(0).suggestion if self._ready and self._is_better else None

    def note(self, examples: Sequence[Example], teaching: int) -> None:
        leads = [
            (pair[0] == label.option) - (pair[1] == label.option)
            for one in examples
            for name, label in one.labels.items()
            if not label.random and (pair := self._answers.get(text_of(one.request["state"]), {}).get(name))
        ][-_COMPARED:]
        options = max(
            (len(label.question.options) for one in examples[:1] for label in one.labels.values()), default=1
        )
        if (len(leads) == _COMPARED and sum(leads) <= 0) or (
            not leads and teaching >= _LABELS_AN_OPTION * options
        ):
            self._is_better = False

    async def run(self, upcoming: Callable[[int], tuple[Questions, list[Suggestion]]]) -> None:
        while self._is_better:
            questions, rows = upcoming(2 * _AHEAD)
            rows = [one for one in rows if text_of(one.state) not in self._answers][
                : _AHEAD - len(self._ready)
            ]
            answered = await asyncio.gather(*(self._ask(questions, row) for row in rows))
            self.has_tried.set()
            if not any(answered):
                await asyncio.sleep(_RETRY_SECONDS if rows else _IDLE_SECONDS)
        self.has_tried.set()

    async def _ask(self, questions: Questions, row: Suggestion) -> bool:
        wires = {name: question_json(question) for name, question in questions.items()}
        try:
            reply = await self._gateway.decide_json(
                encode({"state": row.state, "questions": wires, "model": self._model})
            )
        except GatewayError:
            # The head's suggestion will do.
            return False
        found = {
            name: probabilities_in(reply["answers"][name], one.kind, share_names(one))
            or list(row.probabilities[name])
            for name, one in questions.items()
        }
        self._answers[text_of(row.state)] = {
            name: (picked_by(one, found[name]), picked_by(one, row.probabilities[name]))
            for name, one in questions.items()
        }
        with self._lock:
            self._ready.append(_Ready(questions, Suggestion(row.state, found)))
        return True


def picked_by(question: Question, probabilities: Sequence[float]) -> Picked:
    return Estimate(tuple(probabilities), None, "head", of_tags=question.kind == "tags").picked
