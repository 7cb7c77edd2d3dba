"""Runs reads and thoughts on /completion.

The server lists only the likeliest tokens' scores, and that of the token which it writes. A bias makes it
write any token, and the score that it reports is still the model's own.
"""

from collections.abc import Sequence
from time import perf_counter

from gateway.concurrency import compute
from gateway.config.settings import MEBIBYTE
from gateway.core.errors import BackendError, PromptTooLongError, UnsupportedError
from gateway.core.reads import Chat, Read, Reading, Row, Step, Tokens, Write, flatten, prompt_size
from gateway.engines.base import Call
from gateway.engines.http.client import Client, Reply
from gateway.engines.llamacpp import replies
from gateway.engines.llamacpp.discovery import Adapter, Card
from gateway.engines.llamacpp.errors import SharedContextFullError, raise_for_status
from gateway.engines.llamacpp.replies import Body, Scores
from gateway.engines.llamacpp.salts import Salts
from gateway.engines.llamacpp.slots import Slots
from gateway.engines.llamacpp.tokenizer import ServerTokenizer

# A list this long costs the server about as much as one more pass of a fast model.
TOP = 1024
_WIDENING = 16
_BIAS = 1000.0
_BYTES_A_SCORE = 1024
# Whatever a request leaves out comes from the server's command line.
_GREEDY: Body = {
    "temperature": 0,
    "samplers": ["top_k"],
    "top_k": 1,
    "mirostat": 0,
    "ignore_eos": False,
    "logit_bias": [],
    "backend_sampling": False,
    "post_sampling_probs": False,
    # Shifting cached chunks into place changes the scores.
    "n_cache_reuse": 0,
    "stream": False,
    "return_tokens": True,
    "response_fields": replies.FIELDS,
}


class LlamaReader:
    def __init__(
        self,
        client: Client,
        card: Card,
        adapters: Sequence[Adapter],
        tokenizer: ServerTokenizer,
        salts: Salts,
    ) -> None:
        self._client = client
        self._context = card.context
        self._tokenizer = tokenizer
        self._salts = salts
        self._slots = Slots(card.slots, card.context, salts)
        # Anyone who reaches the server can change their default scales.
        self._adapters = (
            {"lora": [{"id": one.id, "scale": one.scale} for one in adapters]} if adapters else {}
        )
        self._any_whole_token = next(filter(tokenizer.is_whole_text, range(tokenizer.size)))

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        if not self._slots.are_shared:
            try:
                return await self._run(steps, call)
            except SharedContextFullError:
                self._slots.are_shared = True
        return await self._run(steps, call)

    async def _run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        """One after another, with like prompts side by side: slots at work together share no cache."""
        longest = max(map(self._positions_for, steps), default=0)
        readings: dict[int, Reading] = {}
        async with self._slots.turn(longest, call):
            for index, step in sorted(enumerate(steps), key=lambda entry: entry[1].prompt):
                assert not isinstance(step.prompt, Chat)
                prompt, started = flatten(step.prompt), perf_counter()
                if isinstance(step, Read):
                    reading = Reading(len(prompt), (await self._read(prompt, step, call),))
                else:
                    reading = Reading(len(prompt), written=await self._write(prompt, step, call))
                readings[index] = reading._replace(seconds=perf_counter() - started)
        return [readings[index] for index in range(len(steps))]

    async def scores(self, prompt: list[int], forced: int, count: int, call: Call) -> Scores:
        size = self._tokenizer.size
        count = min(count, size)
        fields = {"n_predict": 1, "n_probs": count, "logit_bias": [[forced, _BIAS]]}
        reply = await self._complete(prompt, fields, call, count * _BYTES_A_SCORE)
        return await compute(
            lambda: replies.scores(_whole(reply, prompt), forced, count, size), heavy=count > TOP
        )

    def _positions_for(self, step: Step) -> int:
        if isinstance(step.prompt, Chat):
            raise UnsupportedError((), "images or audio", "llamacpp")
        if isinstance(step, Read) and step.canvas:
            raise UnsupportedError((), "canvases", "llamacpp")
        needed = prompt_size(step.prompt) + (step.budget if isinstance(step, Write) else 1)
        if needed > self._context:
            raise PromptTooLongError(needed, self._context)
        return needed

    async def _read(self, prompt: list[int], read: Read, call: Call) -> Row:
        is_whole, found, count = self._tokenizer.is_whole_text, dict[int, float](), TOP
        missing, top = list(read.candidates), None
        while missing:
            # The server reports no scores at all if it writes a part of a character, so those must be listed.
            forced = next(filter(is_whole, reversed(missing)), self._any_whole_token)
            scores = await self.scores(prompt, forced, count, call)
            found |= {token: scores.by_token[token] for token in missing if token in scores.by_token}
            missing = [token for token in missing if token not in found]
            if not all(map(is_whole, missing)):
                count *= _WIDENING
            else:
                # Once, a list as costly as the calls that it may save.
                count = TOP * len(missing) if top is None and len(missing) > 1 else 1
            top = scores.top if top is None else top
        return Row({token: found[token] for token in read.candidates}, top)

    async def _write(self, prompt: list[int], write: Write, call: Call) -> Tokens:
        # The server stops at text, and gives a control token its text only if it is to be preserved.
        stop = [self._tokenizer.decode((token,)) for token in write.stop]
        fields = {"n_predict": write.budget, "n_probs": 0, "stop": stop, "preserved_tokens": stop}
        reply = await self._complete(prompt, fields, call, write.budget * _BYTES_A_SCORE)
        return replies.written(_whole(reply, prompt), write, self._tokenizer.size)

    async def _complete(self, prompt: list[int], fields: Body, call: Call, most_bytes: int) -> Reply:
        with self._salts.reading(call) as cache:
            body = _GREEDY | self._adapters | cache | fields | {"prompt": prompt}
            reply = await self._client.post("/completion", body, call, MEBIBYTE + most_bytes)
            raise_for_status(reply)
        return reply


def _whole(reply: Reply, prompt: list[int]) -> Body:
    body = reply.json()
    if body.get("tokens_evaluated") != len(prompt) or body.get("truncated") is not False:
        raise BackendError("The backend's reply does not say that it read the whole prompt.")
    return body
