"""Has /tokenize decode and measure each recording before the model is given it.

A recording with no samples kills the engine of NeMo's SpeechLM, some damaged ones get a 500, and Gemma 4
answers about the first 30 seconds of a longer one. /tokenize runs no model, and its count shows all three.
"""

import asyncio
from typing import NamedTuple

import orjson
from cachetools import TTLCache

from gateway.config.settings import MEBIBYTE
from gateway.core.errors import BackendError, GatewayError, InvalidRequestError
from gateway.core.media_samples import silence
from gateway.core.reads import Chat, Media
from gateway.engines.base import Call
from gateway.engines.http.client import Client, Reply
from gateway.engines.vllm import wire
from gateway.engines.vllm.errors import UNDECODABLE, error_for
from gateway.engines.vllm.wire import Served

_SHORTEST_SECONDS = 0.1
# Far enough apart that padding to half a minute can't make two alike. The last is vLLM's own limit.
_TRIED_SECONDS = (32, 64, 128, 320, 600)
# More than a placeholder and its brackets take.
_PLACEHOLDER_TOKENS = 16


class _Lengths(NamedTuple):
    """As /tokenize counts a message that holds one recording."""

    fewest_tokens: int
    # Set for a model that stops listening: after how long, and the count that it never passes.
    most_seconds: int | None = None
    most_tokens: int | None = None


class RecordingChecks:
    def __init__(self, client: Client, served: Served) -> None:
        self._client = client
        self._served = served
        self._lengths: _Lengths | None = None
        self._measuring = asyncio.Lock()
        # A decision's later rounds bring the same recordings.
        self._passed: TTLCache[int, bool] = TTLCache(4096, 30.0)

    async def require_whole(self, recording: Media, call: Call) -> None:
        key = hash((call.salt, recording.data_url))
        if key in self._passed:
            return
        async with self._measuring:
            lengths = self._lengths = self._lengths or await self._measure(call)
        reply = await self._tokenize((recording,), call)
        if reply.status != 200:
            raise await self._blame(reply, call)
        count, context = self._count_in(reply), self._served.context
        if count < lengths.fewest_tokens:
            raise _refusal(f"a recording is empty, or lasts less than {_SHORTEST_SECONDS} s.")
        if lengths.most_tokens and count >= lengths.most_tokens:
            raise _refusal(
                f"this model hears only the first {lengths.most_seconds} s of a recording, and one reaches that. "
                "Send it in shorter parts."
            )
        if count >= context:
            raise _refusal(
                f"a recording is too long: it needs {count} tokens, and the model takes {context}. "
                "Send a shorter one."
            )
        self._passed[key] = True

    async def require_whole_in(self, chat: bytes, call: Call) -> None:
        """For a caller's own chat body, whose parts are known to be well formed."""
        if b'"audio_url"' not in chat and b'"input_audio"' not in chat:
            return
        for message in orjson.loads(chat)["messages"]:
            for part in content if isinstance(content := message.get("content"), list) else ():
                match part:
                    case {"audio_url": {"url": str(url)} | str(url)}:
                        await self.require_whole(Media("audio", url), call)
                    case {"input_audio": {"data": str(data)} | str(data)}:
                        await self.require_whole(Media("audio", f"data:audio/wav;base64,{data}"), call)

    async def _blame(self, reply: Reply, call: Call) -> GatewayError:
        """Decoders fail in too many words to list. So an unknown failure is the recording's if silence passes."""
        error = error_for(reply, chat=True, context=self._served.context)
        if not isinstance(error, BackendError):
            return error
        await self._count_of((silence(1),), call)
        return _refusal(UNDECODABLE)

    async def _measure(self, call: Call) -> _Lengths:
        """Lengthens a silence until its count stops growing, or the server or the context refuses it anyway."""
        seconds, count = 1, await self._count_of((silence(1),), call)
        fewest = await self._count_if_taken(_SHORTEST_SECONDS, call) or 0
        for longer in _TRIED_SECONDS:
            more = count < self._served.context and await self._count_if_taken(longer, call)
            if not more:
                break
            if more == count:
                return await self._with_end(fewest, seconds, count, call)
            seconds, count = longer, more
        return _Lengths(fewest)

    async def _with_end(self, fewest: int, seconds: int, count: int, call: Call) -> _Lengths:
        """The count is at its most by `seconds`."""
        if count - await self._count_of((), call) < _PLACEHOLDER_TOKENS:
            # This /tokenize leaves the placeholder as it is, and so tells nothing.
            return _Lengths(0)
        if seconds == 1:
            raise BackendError(
                "This model gives every recording the same number of tokens, so vLLM would cut a long one "
                "unnoticed. Restart vLLM with VLLM_MAX_AUDIO_DECODE_DURATION_S=30."
            )
        whole = 1
        while seconds - whole > 1:
            middle = (whole + seconds) // 2
            if await self._count_of((silence(middle),), call) == count:
                seconds = middle
            else:
                whole = middle
        return _Lengths(fewest, seconds, count)

    async def _count_if_taken(self, seconds: float, call: Call) -> int | None:
        reply = await self._tokenize((await asyncio.to_thread(silence, seconds),), call)
        return None if reply.status in (400, 413, 500) else self._count_in(reply)

    async def _count_of(self, media: tuple[Media, ...], call: Call) -> int:
        return self._count_in(await self._tokenize(media, call))

    async def _tokenize(self, media: tuple[Media, ...], call: Call) -> Reply:
        chat = wire.prompts_body(self._served, [Chat(media, ".")], call)
        body = {"model": chat["model"], "messages": chat["messages"]}
        return await self._client.post("/tokenize", body, call, 4 * MEBIBYTE)

    def _count_in(self, reply: Reply) -> int:
        if reply.status != 200:
            raise error_for(reply, chat=True, context=self._served.context)
        count = reply.json().get("count")
        if type(count) is not int:
            raise BackendError("The backend's /tokenize gave no count.")
        return count


def _refusal(reason: str) -> InvalidRequestError:
    return InvalidRequestError(("audio",), reason)
