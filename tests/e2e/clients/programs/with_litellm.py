"""LiteLLM's two providers, each in both request formats."""

import os
from unittest import TestCase

import litellm

litellm.telemetry = False
expect = TestCase()

QUESTIONS = {
    "team": {
        "type": "choice",
        "instructions": "Which team?",
        "criteria": {"billing": "Charges", "other": None},
    },
    "refund": {"type": "noul", "instructions": "Is a refund due?"},
    "mood": {"type": "score", "instructions": "How upset?", "criteria": ["calm", "angry"]},
}
DECISIONS = [
    {"type": "choice", "instructions": "Is it fair?", "choices": [{"value": True}, {"value": False}]},
    {"type": "predicate", "instructions": "Is a refund due?"},
    {"type": "score", "instructions": "How upset?", "levels": [{"label": "calm"}, {"label": "angry"}]},
]

for provider in ("typesafe", "hosted_vllm"):
    to = {
        "model": f"{provider}/jev-latest",
        "api_base": os.environ["GATEWAY_URL"],
        "api_key": os.environ["API_KEY"],
    }
    reply = litellm.systemone(**to, state={"message": "I was charged twice."}, questions=QUESTIONS)
    assert [answer.type for answer in reply.answers.values()] == ["choice", "noul", "score"]
    decided = litellm.decisions(**to, input="I was charged twice.", questions=DECISIONS)
    assert [answer.type for answer in decided.answers] == ["choice", "predicate", "score"]
    assert isinstance(decided.answers[0].choice, bool)
    with expect.assertRaisesRegex(litellm.BadRequestError, "max_tokens_exceeded"):
        litellm.systemone(**to, state="Please help. " * 5000, questions=QUESTIONS)
    with expect.assertRaises(litellm.AuthenticationError):
        litellm.systemone(**to | {"api_key": "wrong"}, state="Hello.", questions=QUESTIONS)
print("checked")
