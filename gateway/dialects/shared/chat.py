"""The envelope of a chat completion whose content is a decision."""

import time
import uuid
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from gateway.core.decision import Outcome
from gateway.core.errors import InvalidRequestError
from gateway.dialects.shared.diagnostics import Diagnostics
from gateway.dialects.shared.extensions import ReadOptions
from gateway.dialects.shared.replies import DecisionReply
from gateway.dialects.shared.requests import Json
from gateway.dialects.shared.wire import Wire

GUIDED_FIELDS = ("guided_json", "guided_choice", "guided_regex", "guided_grammar", "structural_tag")


class ChatRequest(ReadOptions):
    model_config = ConfigDict(extra="allow")

    model: str | None = None
    messages: Annotated[list[dict[str, Any]], Field(min_length=1, fail_fast=True)]
    response_format: dict[str, Any] | None = Field(None, description="`json_schema`, with a closed schema.")
    structured_outputs: dict[str, Any] | None = Field(None, description="vLLM's `json` or `choice`.")
    stream: bool | None = Field(None, description="The whole answer then comes as one chunk.")
    n: Literal[1] | None = None


class ChatMessage(Wire):
    role: Literal["assistant"]
    content: str


class ChatChoice(Wire):
    index: int
    message: ChatMessage
    finish_reason: Literal["stop"]


class ChatUsage(Wire):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatResponse(DecisionReply):
    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage
    x_probabilities: dict[str, dict[str, float]] | None = Field(
        None, description="With a schema: for each field's path, the probability of each value."
    )
    x_review: dict[str, bool] | None = None
    x_source: dict[str, str] | None = None
    x_near_miss: dict[str, str] | None = None
    x_low_mass: dict[str, bool] | None = Field(
        None, description="The fields whose values got under 1% of the model's probability together."
    )
    x_diagnostics: Diagnostics | None = None


def refuse_tools(document: Json) -> None:
    for field in ("tools", "functions"):
        if document.get(field) and document.get("tool_choice") != "none":
            raise InvalidRequestError(
                (field,), "this route calls no tools. Use /v1/raw/chat/completions.", "unsupported"
            )


def completion(outcome: Outcome, content: str) -> Json:
    usage = outcome.usage
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": outcome.model,
        "choices": [
            {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        ],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
        },
    }


def as_chunks(reply: Json) -> list[Json]:
    shell = {"id": reply["id"], "created": reply["created"], "model": reply["model"]}
    kind = {"object": "chat.completion.chunk"}
    content = {"index": 0, "delta": reply["choices"][0]["message"], "finish_reason": None}
    ending = {"index": 0, "delta": {}, "finish_reason": "stop"}
    return [shell | kind | {"choices": [content]}, reply | kind | {"choices": [ending]}]
