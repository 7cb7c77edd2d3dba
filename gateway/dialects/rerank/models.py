"""The bodies of the rerank routes, which Cohere's clients and vLLM's both read."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from gateway.dialects.shared.diagnostics import Diagnostics, Flagged
from gateway.dialects.shared.extensions import RequestOptions
from gateway.dialects.shared.wire import Wire


def _listed(documents: Any) -> Any:
    """vLLM takes a lone document too."""
    return [documents] if isinstance(documents, str | dict) else documents


_TextOrObject = Annotated[
    Any, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object", "additionalProperties": True}]})
]


class RerankRequest(RequestOptions):
    query: _TextOrObject = Field(description="A text, or an object whose `content` lists text parts.")
    documents: Annotated[list[_TextOrObject], Field(fail_fast=True), BeforeValidator(_listed)] = Field(
        description="Texts, or objects with a `text`, with text parts in `content`, or with `rank_fields`. Each is "
        "scored alone, and never cut."
    )
    model: str | None = Field(None, description="A model of `/v1/models`. `jev-latest` is the default one.")
    top_n: Annotated[int, Field(ge=0)] | None = Field(None, description="How many to return. 0 is all.")
    instructions: str | None = Field(None, description="What relevant means.")
    instruction: str | None = Field(None, description="vLLM's name for `instructions`.")
    rank_fields: Annotated[list[str], Field(min_length=1, fail_fast=True)] | None = Field(
        None, description="The fields of each object that the model sees, in this order. By default, `text`."
    )
    return_documents: bool | None = Field(
        None, description="Whether each result has its document. By default it does."
    )


class RerankResult(Flagged):
    index: int = Field(description="The document's position in the request, from 0.")
    relevance_score: float = Field(ge=0, le=1, description="The model's probability that it is relevant.")
    document: dict[str, Any] | None = Field(
        None, description="As it was sent. A string is put under `text`, and parts under `multi_modal`."
    )
    x_diagnostics: Diagnostics | None = None


class RerankUsage(Wire):
    prompt_tokens: int = Field(description="The query counts again for each document, cached or not.")
    total_tokens: int


class RerankTokens(Wire):
    input_tokens: int
    output_tokens: int


class RerankMeta(Wire):
    tokens: RerankTokens
    warnings: list[str] | None = Field(None, description="Ignored fields, and scores that may mean little.")


class RerankResponse(Wire):
    id: str
    model: str
    results: list[RerankResult] = Field(description="The most relevant first. Ties keep the request's order.")
    usage: RerankUsage
    meta: RerankMeta
    x_ignored: list[str] | None = Field(None, description="The request's fields that had no effect.")
