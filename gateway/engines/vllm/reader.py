"""Runs steps on a server that has been probed."""

import time
from collections.abc import Awaitable, Callable, Hashable, Sequence
from functools import partial

from cachetools import TTLCache

from gateway.config.settings import MEBIBYTE
from gateway.core.errors import BackendError, PromptTooLongError
from gateway.core.reads import Chat, Read, Reading, Row, Step, Tokens, Write, prompt_size
from gateway.core.scoring import FLOOR
from gateway.engines.base import Call
from gateway.engines.http.client import Client
from gateway.engines.vllm import replies, wire
from gateway.engines.vllm.errors import error_for
from gateway.engines.vllm.packing import MOST_PROMPTS, Job, PackedCall, pack, shared_prefixes
from gateway.engines.vllm.recordings import RecordingChecks
from gateway.engines.vllm.waves import in_waves
from gateway.engines.vllm.wire import Body, Served

_MOST_CALLS = 128
# Every call holds its own copy of the state or the media, so large ones go fewer at a time.
_MOST_TOKENS_IN_FLIGHT = 1_000_000
_BYTES_A_SCORE = 512
# Rounding can lift a logprob of zero a little above it.
_HIGHEST_LOGPROB = 1e-3


class VllmReader:
    def __init__(
        self,
        client: Client,
        served: Served,
        recognise: Callable[[Hashable, str], None],
        *,
        lists: bool = True,
    ) -> None:
        self._client = client
        self._served = served
        self._recognise = recognise
        self._most_prompts = MOST_PROMPTS if lists else 1
        # A decision's later rounds find its prefix still cached.
        self._warmed: TTLCache[int, bool] = TTLCache(4096, 30.0)
        self.recordings = RecordingChecks(client, served)

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        chats = (step.prompt for step in steps if isinstance(step.prompt, Chat))
        for recording in dict.fromkeys(one for chat in chats for one in chat.media if one.kind == "audio"):
            await self.recordings.require_whole(recording, call)
        jobs = [self._job(step) for step in steps if isinstance(step, Read)]
        if len(jobs) == len(steps):
            await self._read(jobs, call)
            return list(map(self._reading, jobs))

        thoughts: dict[int, Reading] = {}

        async def take(index: int | None) -> None:
            if index is None:
                await self._read(jobs, call)
            elif isinstance(step := steps[index], Write):
                thoughts[index] = await self._write(step, call)

        writes = [index for index, step in enumerate(steps) if isinstance(step, Write)]
        width = _width(max(prompt_size(steps[index].prompt) for index in writes))
        await in_waves(take, [None, *writes] if jobs else [*writes], width)
        readings = map(self._reading, jobs)
        return [thoughts.get(index) or next(readings) for index in range(len(steps))]

    def _job(self, read: Read) -> Job:
        size = prompt_size(read.prompt)
        if not isinstance(read.prompt, Chat):
            self._require_room(size, read)
        return Job(read, size, [], [])

    def _require_room(self, size: int, step: Step) -> None:
        # vLLM would cut a canvas to fit, and say nothing.
        needed = size + (len(step.canvas.tokens) if isinstance(step, Read) and step.canvas else 1)
        if needed > self._served.context:
            raise PromptTooLongError(needed, self._served.context)

    async def _read(self, jobs: list[Job], call: Call) -> None:
        served = self._served
        if served.warm_block and len(jobs) > 1:
            await self._warm(jobs, served.warm_block, call)
        wants = [(job, job.read.candidates) for job in jobs]
        if served.top_k is None:
            batches = pack(wants, served.cap, self._most_prompts, constrained=served.constrained)
            await self._each(self._by_ids, batches, call)
            return
        await self._each(self._by_top_k, pack(wants, None, self._most_prompts), call)
        lacking = [
            (token, job) for job in jobs for token in set(job.read.candidates) if token not in job.scores[0]
        ]
        lacking.sort(key=lambda pair: pair[0])
        await self._each(
            self._by_forcing, pack([(job, (token,)) for token, job in lacking], 1, self._most_prompts), call
        )

    async def _each(
        self, send: Callable[[Call, PackedCall], Awaitable[None]], batches: list[PackedCall], call: Call
    ) -> None:
        if len(batches) > 1 and self._served.warm_block and isinstance(batches[0].jobs[0].read.prompt, Chat):
            # A chat's prefix can't be sent by itself, so its first read leads the way.
            await send(call, batches.pop(0))
        width = _width(max([batch.tokens for batch in batches], default=0))
        await in_waves(partial(send, call), batches, width, PackedCall.prompts, PackedCall.split)

    async def _by_ids(self, call: Call, batch: PackedCall) -> None:
        body = self._body(batch, call)
        body["logprob_token_ids"] = sorted(batch.candidates)
        found = await self._rows(batch, body, call, len(batch.candidates))
        for job, wanted, rows in zip(batch.jobs, batch.wanted, found, strict=True):
            self._keep(job, rows, [replies.scores(row, wanted) for row in rows])

    async def _by_top_k(self, call: Call, batch: PackedCall) -> None:
        top_k = self._served.top_k or 0
        found = await self._rows(batch, self._body(batch, call, top_k), call, top_k)
        for job, [row] in zip(batch.jobs, found, strict=True):
            if not replies.present(row, [row.top]):
                raise BackendError("The backend's reply lacks the top scores.")
            self._keep(job, [row], [replies.scores(row, replies.present(row, job.read.candidates))])

    async def _by_forcing(self, call: Call, batch: PackedCall) -> None:
        """The sampled token's score always comes back, and it is taken before sampling is restricted."""
        body = self._body(batch, call)
        body["allowed_token_ids"] = forced = batch.wanted[0]
        for job, [row] in zip(batch.jobs, await self._rows(batch, body, call, 1), strict=True):
            job.scores[0].update(replies.scores(row, forced))

    def _keep(self, job: Job, rows: list[replies.RawRow], scores: list[dict[int, float]]) -> None:
        if not job.scores:
            job.scores, job.tops = scores, [row.top for row in rows]
            return
        for known, more in zip(job.scores, scores, strict=True):
            anchor = job.read.candidates[0]
            shift = known[anchor] - more[anchor] if self._served.constrained and anchor in more else 0.0
            known.update({token: score + shift for token, score in more.items()})

    def _reading(self, job: Job) -> Reading:
        normalised = self._served.normalised
        rows = []
        for scores, top in zip(job.scores, job.tops, strict=True):
            best = max(scores.values())
            if best <= FLOOR:
                raise BackendError("The backend gave every candidate a probability of zero.")
            if best > _HIGHEST_LOGPROB:
                normalised = False
            # A constrained model can pick nothing but a candidate, so its pick says nothing.
            rows.append(Row(scores, None if self._served.constrained else top))
        return Reading(job.size, tuple(rows), normalised)

    async def _warm(self, jobs: list[Job], block: int, call: Call) -> None:
        """Hybrid models share a prefix only if it was cached before the reads arrive."""

        async def warm(found: tuple[Tokens, Job]) -> None:
            prefix, job = found
            key = hash((call.salt, call.session, prefix))
            if key not in self._warmed:
                body = wire.read_body(self._served, [(prefix,)], job.read.canvas, call)
                if self._served.constrained:
                    body["logprob_token_ids"] = job.read.candidates[:1]
                await self._ask(body, call, wire.row_count(job.read.canvas))
                self._warmed[key] = True

        await in_waves(warm, list(shared_prefixes(jobs, block)), _width(self._served.context))

    async def _write(self, write: Write, call: Call) -> Reading:
        size = None if isinstance(write.prompt, Chat) else prompt_size(write.prompt)
        if size is not None:
            self._require_room(size, write)
        started = time.perf_counter()
        reply = await self._ask(wire.write_body(self._served, write, call), call, write.budget)
        [choice] = replies.choices(reply, 1)
        written = replies.written(choice, write)
        opener = self._served.thought_opener
        if written[: len(opener)] == opener:
            written = written[len(opener) :]
        return Reading(_counted(reply, size), written=written, seconds=time.perf_counter() - started)

    def _body(self, batch: PackedCall, call: Call, top_k: int = 0) -> Body:
        prompts = [job.read.prompt for job in batch.jobs]
        return wire.read_body(self._served, prompts, batch.jobs[0].read.canvas, call, top_k)

    async def _rows(
        self, batch: PackedCall, body: Body, call: Call, width: int
    ) -> list[list[replies.RawRow]]:
        first = batch.jobs[0]
        reply = await self._ask(body, call, len(batch.jobs) * body["max_tokens"] * (width + 4))
        choices = replies.choices(reply, len(batch.jobs))
        if isinstance(first.read.prompt, Chat):
            first.size = _counted(reply, None)
            self._require_room(first.size, first.read)
            if first.read.prompt.prefill:
                replies.require_prompt_end(reply, first.read.prompt.prefill_tokens)
        else:
            _counted(reply, batch.tokens)
        return [replies.rows(choice, first.read.canvas, self._served.mask) for choice in choices]

    async def _ask(self, body: Body, call: Call, scores: int) -> Body:
        path = wire.route(body)
        if "return_token_ids" in body:
            # The reply repeats the prompt's ids, which take far fewer bytes each than a score does.
            scores += self._served.context // 16
        reply = await self._client.post(path, body, call, MEBIBYTE + scores * _BYTES_A_SCORE)
        if reply.status != 200:
            raise error_for(reply, chat=path == wire.CHAT, context=self._served.context)
        answer = reply.json()
        if not answer:
            raise BackendError("The backend's reply is not a JSON object, or holds NaN or infinity.")
        if mark := replies.mark(answer):
            self._recognise(mark, call.session)
        return answer


def _counted(reply: Body, sent: int | None) -> int:
    count = replies.prompt_tokens(reply)
    if sent is not None and count != sent:
        raise BackendError(f"The backend read {count} prompt tokens where {sent} were sent.")
    return count


def _width(tokens_a_call: int) -> int:
    return max(1, min(_MOST_CALLS, _MOST_TOKENS_IN_FLIGHT // max(1, tokens_a_call)))
