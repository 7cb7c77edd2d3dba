"""The example bodies of the OpenAPI document. A test sends each one."""

from collections.abc import Mapping, Sequence
from typing import Any

from gateway.dialects.shared.references import ProfileQuestions
from gateway.dialects.shared.requests import Json

_MESSAGE = "I was charged twice. I want my money back!"

SYSTEM_ONE: Json = {
    "state": {"message": _MESSAGE},
    "questions": {
        "team": {
            "type": "choice",
            "instructions": "Which team should handle this?",
            "criteria": {
                "billing": "Charges and refunds",
                "shipping": "Deliveries",
                "technical": "The product",
            },
        },
        "refund": {"type": "noul", "instructions": "Does the customer ask for money back?"},
        "mood": {
            "type": "score",
            "instructions": "How does the customer feel?",
            "criteria": ["happy", "neutral", "upset"],
        },
    },
}

BATCH: Json = {
    "states": [SYSTEM_ONE["state"], {"message": "When will my parcel arrive?"}],
    "questions": SYSTEM_ONE["questions"],
}

RERANK: Json = {
    "query": "How do I get my money back?",
    "documents": ["Parcels take three days.", "Refunds go to the card that you paid with."],
    "top_n": 1,
}

DECISIONS: Json = {
    "input": _MESSAGE,
    "questions": [
        {"type": "predicate", "name": "refund", "instructions": "Does the customer ask for money back?"},
        {
            "type": "choice",
            "instructions": "Which team?",
            "choices": [{"value": "billing"}, {"value": "shipping"}],
        },
    ],
}

RAW_CHAT: Json = {"messages": [{"role": "user", "content": _MESSAGE}], "max_tokens": 16}

STRUCTURED: Json = {
    "messages": RAW_CHAT["messages"],
    "response_format": {
        "type": "json_schema",
        "json_schema": {
            "name": "ticket",
            "schema": {
                "type": "object",
                "properties": {"team": {"enum": ["billing", "shipping"]}, "refund": {"type": "boolean"}},
            },
        },
    },
}


def alone(key: str) -> Json:
    return _alone(SYSTEM_ONE["state"], SYSTEM_ONE["questions"][key])


def for_profiles(questions: ProfileQuestions, columns: Sequence[str]) -> dict[str, Json]:
    """By path, for a model that would refuse the usual examples. `columns` are those of its states."""
    if not (usable := {name: question for name, question in questions.items() if question}):
        return {}
    states = [_state(one["message"], columns) for one in BATCH["states"]]
    asked = {name: {"use": name} for name in usable}
    return {
        "/v1/systemone": {"state": states[0], "questions": asked},
        "/v1/systemone/batch": {"states": states, "questions": asked},
        **{f"/v1/systemone/{one['type']}": _alone(states[0], one) for one in reversed(usable.values())},
    }


def _state(message: str, columns: Sequence[str]) -> str | Json:
    return dict.fromkeys(columns, "") | {columns[0]: message} if len(columns) > 1 else message


def _alone(state: str | Json, question: Mapping[str, Any]) -> Json:
    return {"state": state, **{name: value for name, value in question.items() if name != "type"}}
