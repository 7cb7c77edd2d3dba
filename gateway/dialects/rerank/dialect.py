"""Reranking, as one yes-or-no question about each document. The query comes first, so the backend reads it once."""

import os
from collections.abc import Sequence
from functools import partial

from gateway.config.aliases import is_alias
from gateway.core import prompts
from gateway.core.decision import TROUBLE, YES, Estimate, Item, Outcome
from gateway.core.errors import GatewayError, InvalidRequestError, PromptTooLongError, WindowTooLongError
from gateway.dialects.rerank.documents import as_returned, query_of, states_of
from gateway.dialects.rerank.models import RerankRequest
from gateway.dialects.shared.batches import LEAST_STATE, ParsedBatch, check_state_count
from gateway.dialects.shared.diagnostics import diagnostics_of, flags_of
from gateway.dialects.shared.extensions import UNIMPLEMENTED, build_decision, refuse_unimplemented
from gateway.dialects.shared.questions import question_of
from gateway.dialects.shared.requests import Json, ParsedRequest, RawRequest
from gateway.dialects.shared.unknown_fields import IgnoredFields, fields_of
from gateway.dialects.shared.wire import optional_text, validate

_KEY = "relevant"
_KNOWN = fields_of(RerankRequest, *UNIMPLEMENTED, "use_activation")
# Some clients always send one of these, so they are named as ignored and not refused.
_CUTTING = ("max_tokens_per_doc", "max_chunks_per_doc", "max_tokens_per_query", "truncate_prompt_tokens")
_TOO_LONG = "max_tokens_exceeded"


def parse(raw: RawRequest) -> ParsedBatch:
    _refuse_other_scores(raw.document)
    check_state_count(raw.document.get("documents"), "documents", raw.settings)
    request = validate(RerankRequest, raw.document)
    query = query_of(request.query)
    if optional_text(query) is None:
        raise InvalidRequestError(("query",), "it is empty. Say what to search for.")
    if request.instruction and request.instructions:
        raise InvalidRequestError(("instruction",), "it is another name for `instructions`. Send only one.")
    states = states_of(request.documents, request.rank_fields)
    ignored = IgnoredFields()
    ignored.check(raw.document, _KNOWN)
    asked = prompts.is_relevant(query, optional_text(request.instructions or request.instruction))
    items = (Item(_KEY, question_of("noul", asked, None, ())),)
    media = request.media(raw.document, raw.settings, ignored)
    decision = build_decision(request, raw, LEAST_STATE, items, prompts.QUERY.format(query), media)
    model = None if not request.model or is_alias(request.model) else request.model
    shared = ParsedRequest(
        decision, partial(_score, request), request.cache_salt, request.low_priority, model
    )
    decisions = [decision.with_state(state) for state in states]
    render = partial(_render, request, ignored)
    return ParsedBatch("documents", shared, decisions, render, _blame, prefix=query)


def _refuse_other_scores(document: Json) -> None:
    """vLLM's options that would change what a score means."""
    if document.get("use_activation") not in (None, True):
        raise InvalidRequestError(
            ("use_activation",), "scores are always probabilities. Leave it out.", "unsupported"
        )
    if isinstance(template := document.get("chat_template_kwargs"), dict) and "instruction" in template:
        raise InvalidRequestError(
            ("chat_template_kwargs",), "the chat template is fixed. Send `instructions`.", "unsupported"
        )
    refuse_unimplemented(document)


def _score(request: RerankRequest, outcome: Outcome) -> Json:
    (estimate,) = outcome.answers
    assert isinstance(estimate, Estimate)
    score: Json = {"relevance_score": estimate.probabilities[YES], **flags_of(estimate)}
    if request.diagnostics:
        score["x_diagnostics"] = diagnostics_of(outcome, [_KEY])
    return {"score": score, "usage": outcome.usage}


def _render(
    request: RerankRequest,
    ignored: IgnoredFields,
    model: str,
    scored: Sequence[Json | GatewayError],
) -> Json:
    results, read, written = [], 0, 0
    for index, (document, one) in enumerate(zip(request.documents, scored, strict=True)):
        assert not isinstance(one, GatewayError)
        shown = {} if request.return_documents is False else {"document": as_returned(document)}
        results.append({"index": index, **one["score"], **shown})
        read, written = read + one["usage"].input_tokens, written + one["usage"].output_tokens
    results.sort(key=lambda result: -result["relevance_score"])
    reply = ignored.named_in(
        {
            "id": f"rerank_{os.urandom(12).hex()}",
            "model": model,
            "results": results[: request.top_n or None],
            "usage": {"prompt_tokens": read, "total_tokens": read + written},
            "meta": {"tokens": {"input_tokens": read, "output_tokens": written}},
        }
    )
    if warnings := _warnings(reply.get("x_ignored", []), results):
        reply["meta"]["warnings"] = warnings
    return reply


def _warnings(ignored: Sequence[str], results: Sequence[Json]) -> list[str]:
    """Cohere's clients show these and no `x_` field, and `top_n` may hide the results that have one."""
    warnings = []
    if ignored:
        uncut = " Queries and documents are read whole, and never cut." if {*ignored} & {*_CUTTING} else ""
        warnings.append(f"These fields had no effect: {', '.join(ignored)}.{uncut}")
    if doubts := [result["x_review_reason"] for result in results if result.get("x_review_code") in TROUBLE]:
        warnings.append(f"The scores of {len(doubts)} of the documents are in doubt. {doubts[0]}")
    if count := sum("x_low_mass" in result for result in results):
        warnings.append(f"For {count} of the documents, the model wanted to say neither yes nor no.")
    return warnings


def _blame(index: int | None, error: GatewayError) -> GatewayError:
    """A ranking that left a document out would look whole, so any fault fails the call."""
    if index is None:
        raise _in_query(error)
    if isinstance(error, WindowTooLongError):
        reason = "a window of it doesn't fit beside the query. Shorten the query, or lower `window_tokens`."
        raise InvalidRequestError(("documents", index), reason, _TOO_LONG)
    if isinstance(error, PromptTooLongError):
        reason = (
            f"with the query it is longer than {_context(error)}, and nothing is cut. Shorten it, or send "
            '"overflow": "windows" to have it scored by its best part.'
        )
        raise InvalidRequestError(("documents", index), reason, _TOO_LONG)
    assert isinstance(error, InvalidRequestError)
    raise InvalidRequestError(("documents", index), error.reason, error.code)


def _in_query(error: GatewayError) -> GatewayError:
    """The caller sent no state and no questions, so the error must name what they did send."""
    if isinstance(error, PromptTooLongError):
        reason = f"with any instructions, it leaves no room for a document in {_context(error)}. Shorten it."
        return InvalidRequestError(("query",), reason, _TOO_LONG)
    assert isinstance(error, InvalidRequestError)
    if error.code == "no_head":
        reason = "reranking needs a language model, since a head can't be shown the query. Name or serve one."
        return InvalidRequestError(("model",), reason, error.code)
    if error.location[:1] in ((), ("questions",)):
        return InvalidRequestError(("query",), error.reason, error.code)
    return error


def _context(error: PromptTooLongError) -> str:
    return f"the model's context of {error.limit} tokens" if error.limit else "the model's context"
