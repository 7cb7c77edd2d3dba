"""Has the server tokenize a text, for a thread that waits."""

import asyncio
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from gateway.concurrency import stop_if_cancelled
from gateway.config.settings import MEBIBYTE
from gateway.core.errors import BackendError, BackendUnavailableError
from gateway.core.reads import Tokens
from gateway.engines.base import Call
from gateway.engines.errors import CallFailedError
from gateway.engines.http.client import Client
from gateway.engines.llamacpp import replies
from gateway.engines.llamacpp.errors import CHANGED, raise_for_status

# Few, since each open connection holds one of the server's few threads.
_THREADS = 2
_TOKENIZE_SECONDS = 30.0
# A character is up to four tokens, each of six digits and a comma.
_REPLY_BYTES_A_CHARACTER = 28


class TokenizeCalls:
    """Lets other threads use the event loop's connections."""

    def __init__(self, client: Client, vocabulary: int) -> None:
        # The server's own, so that its stalling holds up no other model. They end when nothing refers to them.
        self.threads = ThreadPoolExecutor(_THREADS, "llamacpp-planning")
        self._client = client
        self._vocabulary = vocabulary
        self._loop = asyncio.get_running_loop()
        self._waiting: set[Future[Tokens]] = set()
        self._closed = False

    def ask(self, text: str) -> Tokens:
        if _on_an_event_loop():
            raise RuntimeError("This tokenizer waits for a server. Call it on the model's planning threads.")
        stop_if_cancelled()
        if self._closed:
            raise BackendUnavailableError(CHANGED)
        future = asyncio.run_coroutine_threadsafe(self._tokenize(text), self._loop)
        self._waiting.add(future)
        try:
            return future.result(_TOKENIZE_SECONDS)
        except (TimeoutError, CancelledError):
            future.cancel()
            raise BackendUnavailableError("The backend did not tokenize the text in time.") from None
        finally:
            self._waiting.discard(future)

    def close(self) -> None:
        """A thread that still waited would keep the process from ending."""
        self._closed = True
        for future in self._waiting.copy():
            future.cancel()

    async def _tokenize(self, text: str) -> Tokens:
        body = {"content": text, "add_special": False, "parse_special": False}
        limit = MEBIBYTE + _REPLY_BYTES_A_CHARACTER * len(text)
        try:
            reply = await self._client.post("/tokenize", body, Call(), limit)
            raise_for_status(reply)
        except CallFailedError as error:
            # It is an outage only if a text of our own fails too.
            raise_for_status(await self._client.post("/tokenize", body | {"content": "A"}, Call()))
            raise BackendError(
                f"The backend failed on this text, though it takes others. {error.message}"
            ) from None
        return replies.tokens(reply.json(), self._vocabulary)


def _on_an_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
