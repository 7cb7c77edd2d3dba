"""The bodies that vLLM is sent."""

import functools
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gateway.core.model_info import Backend
from gateway.core.reads import Canvas, Chat, Tokens, TokenSegments, Write
from gateway.engines.base import Call

Body = dict[str, Any]

COMPLETIONS = "/v1/completions"
CHAT = "/v1/chat/completions"

_SALT = re.compile(r"[^@/\\\0]{1,128}")
# Whatever is left out comes from the checkpoint's generation config.
_GREEDY = {"temperature": 0, "repetition_penalty": 1}
_SAMPLING: dict[str, Body] = {
    # Most releases refuse any other temperature, and top_p and top_k act before logprobs are taken.
    "gemma": {"temperature": 1, "top_p": 1, "top_k": 0},
    "nemotron": {"temperature": 0},
}


@dataclass(frozen=True, slots=True)
class Served:
    """How this server must be spoken to."""

    name: str
    backend: Backend
    context: int
    # The most candidates in a call.
    cap: int = 128
    # Set where logprob_token_ids can't be used: how many of the top scores to ask for.
    top_k: int | None = None
    normalised: bool = True
    constrained: bool = False
    # Each read names its canvas's width.
    narrow: bool = False
    # Set where fixed canvas tokens come back as they went: the one token that doesn't.
    mask: int | None = None
    # Set where a shared prefix is sent ahead: the cache's block size.
    warm_block: int | None = None
    thought_closer: int | None = None
    # What the model itself writes to open a thought, where the template doesn't.
    thought_opener: Tokens = ()
    # The chat route takes chat_template_kwargs.
    template_arguments: bool = True


def prompts_body(served: Served, prompts: Sequence[TokenSegments | Chat], call: Call) -> Body:
    """Several ropes, or one chat."""
    body: Body = {"model": served.name, **_SAMPLING.get(served.backend, _GREEDY)}
    first = prompts[0]
    if isinstance(first, Chat):
        body["messages"] = [{"role": "user", "content": _content(first)}]
        if first.prefill:
            body["messages"].append({"role": "assistant", "content": first.prefill})
            # The prompt's ids come back, to show that the reply was continued where we left it.
            body.update(continue_final_message=True, add_generation_prompt=False, return_token_ids=True)
        if served.template_arguments:
            body["chat_template_kwargs"] = {"enable_thinking": False}
    else:
        lists = [_join(segments) for segments in prompts if not isinstance(segments, Chat)]
        # Some routers refuse a list of lists, even of one.
        body["prompt"] = lists if len(lists) > 1 else lists[0]
    if call.salt:
        body["cache_salt"] = cache_salt(call.salt)
    if call.low_priority:
        body["priority"] = 1
    return body


def read_body(
    served: Served, prompts: Sequence[TokenSegments | Chat], canvas: Canvas | None, call: Call, top_k: int = 0
) -> Body:
    body = prompts_body(served, prompts, call)
    body["return_tokens_as_token_ids"] = True
    if "messages" in body:
        body.update(logprobs=True, top_logprobs=top_k)
    else:
        body["logprobs"] = top_k
    body["max_tokens"] = row_count(canvas)
    if canvas is not None:
        # An end of turn, seeded or predicted, would cut off the rows after it.
        body["ignore_eos"] = True
        body["vllm_xargs"] = _canvas_arguments(served, canvas)
    return body


def write_body(served: Served, write: Write, call: Call) -> Body:
    prompt = write.prompt
    body = prompts_body(served, [prompt], call)
    body.update(max_tokens=write.budget, stop_token_ids=write.stop, return_token_ids=True)
    if "chat_template_kwargs" in body and served.thought_closer is not None:
        # Only the template can open a thought on this route.
        body["chat_template_kwargs"] = {"enable_thinking": True}
    return body


def route(body: Body) -> str:
    return CHAT if "messages" in body else COMPLETIONS


def row_count(canvas: Canvas | None) -> int:
    return 1 if canvas is None else max(canvas.slots) + 1


def _canvas_arguments(served: Served, canvas: Canvas) -> Body:
    # Even one step is stated, or asynchronous scheduling runs a second forward for nothing.
    arguments: Body = {
        "diffusion_read_only": True,
        "diffusion_seed_canvas": canvas.tokens,
        "diffusion_max_steps": canvas.steps,
    }
    width = len(canvas.tokens)
    if served.narrow:
        arguments["diffusion_canvas_length"] = width
    if canvas.steps > 1 and (pinned := sorted(set(range(width)).difference(canvas.slots))):
        arguments["diffusion_pinned"] = pinned
    if served.constrained:
        arguments["diffusion_constrained"] = True
    return arguments


def _content(chat: Chat) -> list[Body]:
    # Media go first, where the questions about them share a cached prefix.
    parts: list[Body] = [
        {"type": f"{item.kind}_url", f"{item.kind}_url": {"url": item.data_url}} for item in chat.media
    ]
    return [*parts, {"type": "text", "text": chat.text}]


def _join(segments: TokenSegments) -> list[int]:
    tokens: list[int] = []
    for piece in segments:
        tokens += piece
    return tokens


@functools.lru_cache(maxsize=1024)
def cache_salt(salt: str) -> str:
    return salt if _SALT.fullmatch(salt) else hashlib.sha256(salt.encode()).hexdigest()
