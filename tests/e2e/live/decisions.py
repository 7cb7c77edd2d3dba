"""One decision with all three types of question, and a way to have it answered."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import httpx

from gateway.config.settings import Settings
from gateway.core.decision import Decision, Item, Option, Outcome, Question
from gateway.engines.base import Call
from tests.support.serving import ready_model


def _item(kind: Any, instructions: str, *names: str) -> Item:
    return Item(kind, Question(kind, instructions, tuple(map(Option, names))))


TICKET = Decision(
    "I was charged twice for my card and nobody answers. Please refund me today!",
    (
        # Names that start alike take a second round.
        _item("choice", "What is this about?", "card", "card_fee", "card_fee_refund", "shipping"),
        _item("noul", "Is it urgent?", "yes", "no"),
        _item("score", "How angry is the customer?", "calm", "annoyed", "furious"),
    ),
)
EXPLAINED_IN_WINDOWS = {
    "state": "I live in Leeds. It has rained all week. My sister told me about your shop. " + TICKET.state,
    "items": TICKET.items[1:2],
    "windows": True,
    "window_tokens": 24,
    "explain": True,
}
# Everything that a call can carry, so that vLLM is shown to take it.
CALL = Call("0123abcd", "session", "request", "00-" + "1" * 32 + "-" + "2" * 16 + "-01", low_priority=True)


async def decide(settings: Settings, *variations: dict[str, Any]) -> list[Outcome]:
    async with ready_model(settings) as served:
        outcomes = [await served.answer(replace(TICKET, **changes), CALL) for changes in variations]
        await served.supervisor.engine.check()
        return outcomes


def probabilities(*outcomes: Outcome) -> list[float]:
    """With the effects of any explanation."""
    answers = [answer for outcome in outcomes for answer in outcome.answers]
    parts = [part for answer in answers if answer.evidence for part in sorted(answer.evidence.parts)]
    return [
        *(value for answer in answers for value in answer.probabilities),
        *(part.effect for part in parts),
    ]


def shares_by_word(row: dict[str, float], words: Sequence[str]) -> list[float]:
    """From a row that vLLM keyed by text, with none of the gateway's code. Spellings count together."""
    weights = [
        sum(math.exp(score) for text, score in row.items() if text.strip().lower() == word) for word in words
    ]
    return [weight / sum(weights) for weight in weights]


def assert_answers_over_http(client: httpx.Client, **fields: Any) -> None:
    """Takes a client of a whole gateway."""
    questions = {
        "team": {
            "type": "choice",
            "instructions": "Which team?",
            "criteria": {"billing": None, "sales": None},
        },
        "urgent": {"type": "noul", "instructions": "Is it urgent?"},
        "anger": {"type": "score", "instructions": "How angry?", "criteria": ["calm", "annoyed", "furious"]},
    }
    body = {"model": "jev-latest", "state": {"text": TICKET.state}, "questions": questions, **fields}
    response = client.post("/v1/systemone", json=body)
    assert response.status_code == 200, response.text
    answers = response.json()["answers"]
    assert answers["team"]["choice"] in ("billing", "sales")
    assert 0 < answers["urgent"]["noul"] < 1
    assert 0 < answers["anger"]["score"] < 2
