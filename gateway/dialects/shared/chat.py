"""The envelope of a chat completion whose content is a decision."""

import time
import uuid
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from gateway.core.decision import Decision, Outcome
from gateway.core.errors import InvalidRequestError
from gateway.dialects.shared.diagnostics import Diagnostics
from gateway.dialects.shared.evidence import Evidence
from gateway.dialects.shared.extensions import UNIMPLEMENTED, OpenAIOptions, refuse_unimplemented
from gateway.dialects.shared.replies import DecisionReply
from gateway.dialects.shared.requests import Json, ParsedRequest
from gateway.dialects.shared.unknown_fields import IgnoredFields, fields_of
from gateway.dialects.shared.wire import Wire, validate

GUIDED_FIELDS = ("guided_json", "guided_choice", "guided_regex", "guided_grammar", "structural_tag")


class ChatRequest(OpenAIOptions):
    model_config = ConfigDict(extra="allow")

    model: str | None = None
    messages: Annotated[list[dict[str, Any]], Field(min_length=1, fail_fast=True)]
    response_format: dict[str, Any] | None = Field(None, description="`json_schema`, with a closed schema.")
    structured_outputs: dict[str, Any] | None = Field(None, description="vLLM's `json` or `choice`.")
    tools: Annotated[list[dict[str, Any]], Field(fail_fast=True)] | None = Field(
        None, description="Functions whose parameters are closed schemas. At most one is called."
    )
    tool_choice: str | dict[str, Any] | None = None
    stream: bool | None = Field(None, description="The whole answer then comes as one chunk.")
    n: Literal[1] | None = None


# The last chunk of a stream always has the usage, and a reply never has parallel calls.
_KNOWN = fields_of(ChatRequest, *GUIDED_FIELDS, *UNIMPLEMENTED, "stream_options", "parallel_tool_calls")


class FunctionCall(Wire):
    name: str
    arguments: str


class ToolCall(Wire):
    id: str
    type: Literal["function"]
    function: FunctionCall


class ChatMessage(Wire):
    role: Literal["assistant"]
    content: str | None = Field(description="Null beside a tool call.")
    tool_calls: list[ToolCall] | None = None


class ChatChoice(Wire):
    index: int
    message: ChatMessage
    finish_reason: str = Field(description="`stop` or `tool_calls`.")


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
    x_review_reason: dict[str, str] | None = None
    x_review_code: dict[str, str] | None = None
    x_audit: dict[str, bool] | None = None
    x_answered_by: dict[str, str] | None = None
    x_source: dict[str, str] | None = None
    x_near_miss: dict[str, str] | None = None
    x_low_mass: dict[str, bool] | None = Field(
        None, description="The fields whose values got under 1% of the model's probability together."
    )
    x_evidence: dict[str, Evidence] | None = None
    x_diagnostics: Diagnostics | None = None


def read_chat(document: Json) -> tuple[ChatRequest, IgnoredFields]:
    refuse_unimplemented(document)
    if document.get("functions") and "none" not in (
        document.get("function_call"),
        document.get("tool_choice"),
    ):
        raise InvalidRequestError(("functions",), "send functions in `tools`.", "unsupported")
    request = validate(ChatRequest, document)
    ignored = IgnoredFields()
    ignored.check(document, _KNOWN)
    if document.get("parallel_tool_calls"):
        ignored.add(("parallel_tool_calls",))
    return request, ignored


def parsed_chat(request: ChatRequest, decision: Decision, render: Callable[[Outcome], Json]) -> ParsedRequest:
    return ParsedRequest(
        decision,
        render,
        cache_salt=request.salt,
        low_priority=request.low_priority,
        as_events=_as_chunks if request.stream else None,
    )


def completion(outcome: Outcome, content: str, tool: str | None = None) -> Json:
    """With a `tool`, the content is the arguments of its call."""
    message: Json = {"role": "assistant", "content": content}
    if tool is not None:
        function = {"name": tool, "arguments": content}
        call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    usage = outcome.usage
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": outcome.model,
        "choices": [
            {"index": 0, "message": message, "finish_reason": "stop" if tool is None else "tool_calls"}
        ],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
        },
    }


def _as_chunks(reply: Json) -> list[Json]:
    shell = {"id": reply["id"], "created": reply["created"], "model": reply["model"]}
    kind = {"object": "chat.completion.chunk"}
    (choice,) = reply["choices"]
    delta = choice["message"]
    if "tool_calls" in delta:
        delta = delta | {"tool_calls": [{"index": 0, **delta["tool_calls"][0]}]}
    content = {"index": 0, "delta": delta, "finish_reason": None}
    ending = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    return [shell | kind | {"choices": [content]}, reply | kind | {"choices": [ending]}]
