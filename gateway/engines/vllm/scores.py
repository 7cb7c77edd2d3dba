"""Finds a way to get exact scores for given tokens from this server."""

import math
import re
from dataclasses import replace

from gateway.core.errors import ConfigurationError
from gateway.core.reads import Canvas, Chat, Read, Tokens
from gateway.engines.http.client import Reply
from gateway.engines.http.probes import accepted
from gateway.engines.vllm import replies, wire
from gateway.engines.vllm.errors import IDS_FAILED
from gateway.engines.vllm.probe_client import ProbeClient
from gateway.engines.vllm.wire import Served

_LIMIT = re.compile(r"greater than max allowed: (\d+)")
# One more than any release allows, so that the refusal names the cap.
_MANY_IDS = 257
# Longer lists cost more in every reply than they save in follow-up calls.
_MOST_TOP_K = 128
# bfloat16 moves a logprob by up to 0.2 between calls. Renormalising moves this one by 3 or more.
_SAME_SCORE = 0.5


class ScoreProbe:
    def __init__(self, probe_client: ProbeClient, served: Served, read: Read, vocabulary: int) -> None:
        self._probe_client = probe_client
        self._served = served
        self._read = read
        self._vocabulary = vocabulary

    async def with_ids(self) -> Served | None:
        """None if the server ignores logprob_token_ids, or fails on it."""
        reply = await self._send(logprob_token_ids=self._read.candidates)
        if reply.status == 500 and reply.error() == IDS_FAILED:
            return None
        row = self._row(reply, "a read with logprob_token_ids")
        # The sampled token is always there, and may happen to be a candidate.
        if len(replies.present(row, self._read.candidates)) <= 1:
            return None
        replies.scores(row, self._read.candidates)
        many = tuple(range(min(_MANY_IDS, self._vocabulary)))
        reply = await self._send(logprob_token_ids=many)
        if (cap := _limit(reply)) is None:
            cap = len(replies.scores(self._row(reply, "a read of many tokens"), many))
        return replace(self._served, cap=cap, normalised=self._normalised(row))

    async def with_top_k(self) -> Served:
        reply = await self._send(_MOST_TOP_K)
        top_k = _limit(reply)
        if top_k is not None:
            reply = await self._send(top_k)
        row = self._row(reply, "a read of the top scores")
        top = replies.all_scores(row)
        token = min(top, key=top.__getitem__, default=row.top)
        forced = self._row(await self._send(allowed_token_ids=[token]), "a read with allowed_token_ids")
        score = replies.scores(forced, (token,))[token]
        if abs(score - replies.scores(row, (token,))[token]) > _SAME_SCORE or score == 0:
            raise ConfigurationError(
                "The backend can't give exact scores: logprob_token_ids can't be used, and allowed_token_ids "
                "changes the scores. Restart vLLM without --logprobs-mode, or use 0.34.0 or later."
            )
        top_k = _MOST_TOP_K if top_k is None else top_k
        return replace(self._served, top_k=top_k, normalised=self._normalised(row))

    async def with_chat(self, message: str) -> Served:
        """With a Mistral tokenizer, the chat route refuses any arguments for the template."""
        for served in (self._served, replace(self._served, template_arguments=False)):
            body = wire.read_body(served, [Chat((), message)], self._read.canvas, self._probe_client.call)
            if served.constrained:
                body["logprob_token_ids"] = self._read.candidates
            reply = await self._probe_client.post(wire.CHAT, body)
            if reply.status != 400:
                break
        accepted(reply, "a read on the chat route, which media take")
        return served

    async def takes(self, canvas: Canvas) -> bool:
        body = wire.read_body(self._served, [self._read.prompt], canvas, self._probe_client.call)
        reply = await self._probe_client.complete(body | {"logprob_token_ids": self._read.candidates})
        if reply.status != 400:
            accepted(reply, "a narrow canvas")
        return reply.status == 200

    async def _send(self, top_k: int = 0, **fields: Tokens | list[int]) -> Reply:
        body = wire.read_body(
            self._served, [self._read.prompt], self._read.canvas, self._probe_client.call, top_k
        )
        return await self._probe_client.complete(body | fields)

    def _row(self, reply: Reply, what: str) -> replies.RawRow:
        [choice] = replies.choices(accepted(reply, what), 1)
        return replies.rows(choice, self._read.canvas, self._served.mask)[0]

    def _normalised(self, row: replies.RawRow) -> bool:
        """The best logprob is at most 0, and no worse than an even guess. Logits rarely fall in between."""
        best = max(replies.all_scores(row).values())
        return not self._served.constrained and -math.log(self._vocabulary) - 1 <= best <= 1e-3


def _limit(reply: Reply) -> int | None:
    found = _LIMIT.search(reply.error()) if reply.status == 400 else None
    return int(found[1]) if found else None
