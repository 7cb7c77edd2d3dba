"""Takes a 200 apart, and trusts none of it: vLLM drops fields that it doesn't know, and says nothing."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from gateway.core.errors import BackendError
from gateway.core.reads import Canvas, Tokens, Write
from gateway.engines.vllm.wire import Body

_PREFIX = "token_id:"
_NUMBERS = frozenset((float, int))
# What picking through JSON of the wrong shape can raise.
_MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError)


class RawRow(NamedTuple):
    top: int
    # Keyed as on the wire. A list of prompts shares its candidates, so most entries are never looked at.
    scores: dict[str, Any]


def mark(reply: Body) -> tuple[str, str] | None:
    """Who answered. The fingerprint holds vLLM's version and a hash of its configuration."""
    model = reply.get("model")
    return (model, str(reply.get("system_fingerprint"))) if isinstance(model, str) else None


def choices(reply: Body, count: int) -> list[Body]:
    """In the order of the prompts."""
    try:
        listed = reply["choices"]
        by_index = {choice["index"]: choice for choice in listed}
        if len(listed) == count:
            return [by_index[index] for index in range(count)]
    except _MALFORMED:
        pass
    raise BackendError("The backend's reply does not hold one choice for each prompt.")


def prompt_tokens(reply: Body) -> int:
    usage = reply.get("usage")
    count = usage.get("prompt_tokens") if isinstance(usage, dict) else None
    if type(count) is not int or count < 1:
        raise BackendError("The backend's reply does not count the prompt's tokens.")
    return count


def require_prompt_end(reply: Body, tokens: Tokens) -> None:
    prompt = reply.get("prompt_token_ids")
    if not isinstance(prompt, list) or tuple(prompt[-len(tokens) :]) != tokens:
        raise BackendError("The backend did not continue the reply from where the gateway left it.")


def rows(choice: Body, canvas: Canvas | None, mask: int | None = None) -> list[RawRow]:
    """One for each slot. With `mask`, every other token of the canvas must have come back unchanged."""
    slots = (0,) if canvas is None else canvas.slots
    try:
        logprobs = choice["logprobs"]
        if "content" in logprobs:
            listed = logprobs["content"]
            emitted = [entry["token"] for entry in listed]
            tables = [_chat_table(listed[slot]) for slot in slots]
        else:
            listed, emitted = logprobs["top_logprobs"], logprobs["tokens"]
            tables = [listed[slot] for slot in slots]
        whole = len(listed) == len(emitted) == max(slots) + 1 and all(type(table) is dict for table in tables)
        found = [RawRow(token_id(emitted[slot]), table) for slot, table in zip(slots, tables, strict=True)]
    except _MALFORMED:
        whole = False
    if not whole:
        raise BackendError("The backend's reply does not hold one row of scores for each position.")
    if mask is not None and canvas is not None:
        for token, key, echo in zip(canvas.tokens, _keys(canvas.tokens), emitted, strict=False):
            if key != echo and token != mask:
                raise BackendError("The backend did not keep the canvas's fixed tokens.")
    return found


def scores(row: RawRow, candidates: Tokens) -> dict[int, float]:
    try:
        values = list(map(row.scores.__getitem__, _keys(candidates)))
    except KeyError:
        raise BackendError("The backend's reply lacks a score that was asked for.") from None
    # NaN and infinity need no check: they are not JSON, so such a reply never parsed.
    if not _NUMBERS.issuperset(map(type, values)):
        raise BackendError("The backend's reply has a score that is not a number.")
    return dict(zip(candidates, values, strict=True))


def present(row: RawRow, candidates: Iterable[int]) -> Tokens:
    return tuple([token for token in candidates if f"{_PREFIX}{token}" in row.scores])


def all_scores(row: RawRow) -> dict[int, float]:
    try:
        return scores(row, tuple(map(token_id, row.scores)))
    except ValueError:
        raise BackendError("The backend's reply does not name tokens by their ids.") from None


def emitted_tokens(choice: Body, most: int) -> Tokens:
    tokens = choice.get("token_ids")
    if not isinstance(tokens, list) or not 0 < len(tokens) <= most:
        raise BackendError("The backend's reply does not hold the tokens that it wrote.")
    if not all(type(token) is int and 0 <= token < 1 << 31 for token in tokens):
        raise BackendError("The backend wrote something that is not a token.")
    return tuple(tokens)


def written(choice: Body, write: Write) -> Tokens:
    tokens = emitted_tokens(choice, write.budget)
    for index, token in enumerate(tokens):
        if token in write.stop:
            return tokens[: index + 1]
    reason = choice.get("finish_reason")
    if reason not in ("stop", "length"):
        raise BackendError("The backend gave up in the middle of a thought.")
    # A model can have more end tokens than the one in its template.
    return tokens[:-1] + write.stop[:1] if reason == "stop" and write.stop else tokens


def token_id(key: str) -> int:
    if not key.startswith(_PREFIX):
        raise ValueError
    return int(key[len(_PREFIX) :])


def _chat_table(entry: Body) -> dict[str, Any]:
    return {item["token"]: item["logprob"] for item in (entry, *entry["top_logprobs"])}


@functools.lru_cache(maxsize=1024)
def _keys(tokens: Tokens) -> tuple[str, ...]:
    return tuple([f"{_PREFIX}{token}" for token in tokens])
