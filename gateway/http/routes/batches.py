"""The routes that ask the same about many states: batches and reranking."""

from fastapi import APIRouter, Request, Response

from gateway.api.batches import ParseBatch
from gateway.dialects.rerank import dialect as rerank
from gateway.dialects.rerank.models import RerankRequest, RerankResponse
from gateway.dialects.systemone import batch
from gateway.http.disconnect import WhileConnected
from gateway.http.openapi import examples
from gateway.http.openapi.operations import RERANK_TAG, posts
from gateway.http.responses import json_response
from gateway.http.routes.access import receive, service_of

router = APIRouter()

_RERANK = posts(RerankRequest, RerankResponse, examples.RERANK, tag=RERANK_TAG)


@router.post("/v1/systemone/batch", **posts(batch.BatchRequest, batch.BatchResponse, examples.BATCH))
async def decide_many(request: Request) -> Response:
    """Answer the same questions about each of many states"""
    return await _answer(request, batch.parse)


@router.post("/v1/rerank", **_RERANK)
async def rerank_v1(request: Request) -> Response:
    """Order documents by their relevance to a query"""
    return await _answer(request, rerank.parse)


@router.post("/v2/rerank", **_RERANK)
async def rerank_v2(request: Request) -> Response:
    """The same as /v1/rerank, where Cohere's newer clients look for it"""
    return await _answer(request, rerank.parse)


@router.post("/rerank", **_RERANK)
async def rerank_with_documents(request: Request) -> Response:
    """The same, at vLLM's shortest path"""
    return await _answer(request, rerank.parse)


async def _answer(request: Request, parse: ParseBatch) -> Response:
    submission = await receive(request)
    with WhileConnected(request.receive):
        reply, _ = await service_of(request).gateway.answer_batch(submission, parse)
    return json_response(reply)
