"""The routes that answer a decision."""

from functools import partial

from fastapi import APIRouter, Request, Response

from gateway.api.answering import Parse
from gateway.dialects.openai import decisions
from gateway.dialects.openai.structured import dialect as structured
from gateway.dialects.shared.chat import ChatRequest, ChatResponse
from gateway.dialects.shared.requests import ParsedRequest, RawRequest
from gateway.dialects.systemone import dialect as systemone
from gateway.dialects.systemone import models
from gateway.dialects.vllm_example import chat as example_chat
from gateway.http.disconnect import WhileConnected
from gateway.http.openapi import examples
from gateway.http.openapi.operations import OPENAI_TAG, posts
from gateway.http.responses import json_response
from gateway.http.routes.access import receive, service_of
from gateway.strict_json import encode

router = APIRouter()


@router.post("/v1/systemone", **posts(models.SystemOneRequest, models.SystemOneResponse, examples.SYSTEM_ONE))
async def decide(request: Request) -> Response:
    """Answer questions about a state"""
    return await _answer(request, systemone.parse)


@router.post(
    "/v1/systemone/choice", **posts(models.ChoiceRequest, models.ChoiceResponse, examples.alone("team"))
)
async def decide_choice(request: Request) -> Response:
    """Answer one Choice"""
    return await _answer(request, partial(systemone.parse_one, "choice"))


@router.post("/v1/systemone/noul", **posts(models.NoulRequest, models.NoulResponse, examples.alone("refund")))
async def decide_noul(request: Request) -> Response:
    """Answer one yes-or-no question"""
    return await _answer(request, partial(systemone.parse_one, "noul"))


@router.post(
    "/v1/systemone/score", **posts(models.ScoreRequest, models.ScoreResponse, examples.alone("mood"))
)
async def decide_score(request: Request) -> Response:
    """Answer one Score"""
    return await _answer(request, partial(systemone.parse_one, "score"))


@router.post(
    "/v1/decisions",
    **posts(decisions.DecisionsRequest, decisions.DecisionsResponse, examples.DECISIONS, tag=OPENAI_TAG),
)
async def create_decision(request: Request) -> Response:
    """Answer questions in OpenAI's Decisions format"""
    return await _answer(request, decisions.parse)


@router.post(
    "/v1/chat/completions",
    **posts(ChatRequest, ChatResponse, examples.STRUCTURED, tag=OPENAI_TAG, streams=True),
)
async def create_chat_completion(request: Request) -> Response:
    """Fill a closed JSON schema, or answer the chat form of vLLM's example gateway"""
    return await _answer(request, _parse_chat)


async def _answer(request: Request, parse: Parse) -> Response:
    submission = await receive(request)
    with WhileConnected(request.receive):
        parsed, reply = await service_of(request).gateway.answer(submission, parse)
    if parsed.as_events is None:
        return json_response(reply)
    events = [*map(encode, parsed.as_events(reply)), b"[DONE]"]
    body = b"".join(b"data: %b\n\n" % event for event in events)
    return Response(body, headers={"content-type": "text/event-stream"})


def _parse_chat(raw: RawRequest) -> ParsedRequest:
    return (structured.parse if structured.is_constrained(raw.document) else example_chat.parse)(raw)
