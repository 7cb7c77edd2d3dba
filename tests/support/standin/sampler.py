"""One prompt to the tokens and logprob rows that the engine would emit."""

import functools
import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

from tests.support.standin.options import Options
from tests.support.standin.rules import Body, Refusal, require
from tests.support.standin.scores import row_scorer
from tests.support.standin.template import Template
from tests.support.standin.vocabulary import MASK

_LOGIT_SHIFT = 17.5
_ELSEWHERE_SHIFT = -14.0
_FLOOR = -9999.0


class Output(NamedTuple):
    tokens: list[int]
    rows: list[dict[int, float]]
    finish_reason: str


class Sampler:
    def __init__(self, options: Options, template: Template) -> None:
        self._options = options
        self._template = template
        self._elsewhere = template.encode("~")[0]

    def run(self, prompt: tuple[int, ...], body: Body, top_k: int | None) -> Output:
        options = self._options
        require(
            len(prompt) <= options.context,
            f"This model's maximum context length is {options.context} tokens. "
            f"However, your prompt contains {len(prompt)} input tokens.",
            "input_tokens",
        )
        require(len(prompt) < options.context, "max_tokens must be at least 1, got 0.", "max_tokens")
        # vLLM cuts this to fit, and says nothing.
        limit = min(
            body.get("max_completion_tokens") or body.get("max_tokens") or 16, options.context - len(prompt)
        )
        ids = None if options.mode == "old" else body.get("logprob_token_ids")
        if ids and (
            options.mode == "nemotron-stock" or (options.mode == "speculative" and not options.ids_work)
        ):
            raise Refusal("list index out of range", status=500)

        extra = body.get("vllm_xargs") or {}
        seed = extra.get("diffusion_seed_canvas") if options.mode in ("nemotron", "gemma") else None
        stops = set(body.get("stop_token_ids") or ())
        if not body.get("ignore_eos") and not (options.mode == "gemma" and extra.get("diffusion_read_only")):
            stops.add(self._template.end_of_turn)

        canvas = tuple(seed) if seed else None
        if canvas:
            given = [None if options.mode == "gemma" or token == MASK else token for token in canvas]
        elif limit == 1:
            given = [None]
        else:
            closer = (body.get("stop_token_ids") or [self._template.end_of_turn])[0]
            given = [*self._template.encode(options.thought), closer]
        tokens, rows = [], []
        for position, fixed in enumerate(given[:limit]):
            at = self._scorer(prompt, canvas, position, extra)
            token, row = self._row(at, fixed, ids, top_k, body)
            tokens.append(token)
            rows.append(row)
            if token in stops:
                return Output(tokens, rows, "stop")
        return Output(tokens, rows, "length")

    def _scorer(
        self, prompt: tuple[int, ...], canvas: tuple[int, ...] | None, position: int, extra: Body
    ) -> Callable[[int], float]:
        options = self._options
        if options.scorer:
            at = functools.partial(options.scorer, prompt, canvas, position)
        elif options.mode == "gemma" and canvas and not _is_one_read(canvas, extra):
            # Real servers answer these too, with numbers that mean something else.
            at = row_scorer(prompt, (), position)
        else:
            at = row_scorer(prompt, canvas, position)
        masked = options.mode == "nemotron"
        # Seeded Nemotron does not consult --logprobs-mode.
        shift = _LOGIT_SHIFT if options.logits and not masked else 0.0
        if options.mass_elsewhere:
            return lambda token: shift + (-0.01 if token == self._elsewhere else at(token) + _ELSEWHERE_SHIFT)
        if masked:
            return lambda token: _FLOOR if token == MASK else at(token)
        return (lambda token: at(token) + shift) if shift else at

    def _row(
        self,
        at: Callable[[int], float],
        token: int | None,
        ids: list[int] | None,
        top_k: int | None,
        body: Body,
    ) -> tuple[int, dict[int, float]]:
        options, allowed = self._options, body.get("allowed_token_ids")
        everything = range(self._template.size)
        listed = ids or (
            heapq.nlargest(top_k, (options.processed and allowed) or everything, at) if top_k else ()
        )
        row = {candidate: at(candidate) for candidate in listed}
        constrained = options.mode == "gemma" and (body.get("vllm_xargs") or {}).get("diffusion_constrained")
        if token is None:
            if allowed:
                token = max(allowed, key=at)
            elif options.mass_elsewhere and not constrained:
                token = self._elsewhere
            else:
                # Picking among the candidates spares a pass over the vocabulary.
                token = max(row, key=row.__getitem__) if row else max(everything, key=at)
        row = {token: at(token), **row}
        among = ids if constrained else allowed if options.processed and not options.logits else None
        if among:
            total = math.log(math.fsum(math.exp(at(candidate)) for candidate in set(among)))
            row = {key: value - total if key in among else _FLOOR for key, value in row.items()}
        return token, row


def _is_one_read(canvas: tuple[int, ...], extra: Body) -> bool:
    steps = extra.get("diffusion_max_steps")
    held = steps == 1 or (steps and (extra.get("diffusion_pinned") or len(canvas) == 1))
    return bool(extra.get("diffusion_read_only") and held)
