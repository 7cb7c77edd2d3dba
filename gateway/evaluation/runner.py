"""Gets each example's reply, from a server or from the cache of its earlier replies."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gateway.client.retrying import AccessDeniedError, RejectedError, RetryingClient, ServerFailedError
from gateway.concurrency import bounded_gather
from gateway.core.errors import GatewayError
from gateway.evaluation.examples import Example
from gateway.runtime.read_cache.engine import tallied
from gateway.runtime.read_cache.store import Store, digest

# This many failures before any answer mean that the run itself is at fault.
_HOPELESS = 10


class RunStoppedError(GatewayError):
    """Going on would give no figures, or figures for no one model."""


@dataclass(frozen=True, slots=True)
class Answered:
    model: str
    answers: dict[str, dict[str, Any]]
    tokens: float | None
    # None when any of it came from a cache.
    seconds: float | None


@dataclass(frozen=True, slots=True)
class Failed:
    message: str


Result = Answered | Failed


class EvaluationRunner:
    """`store` keeps whole replies, and `address` tells apart servers that give the same name."""

    def __init__(self, client: RetryingClient, store: Store | None = None, address: str = "") -> None:
        self._client = client
        self._store = store
        self._address = address
        self.identity: dict[str, Any] | None = None
        # By the name that was asked for, which may be an alias that has moved since the last run.
        self._models: dict[str, str] = {}
        self._answered = False
        self._failures = 0

    async def ask_all(
        self,
        examples: Sequence[Example],
        fields: Mapping[str, Any],
        concurrency: int,
        advance: Callable[[], None] = lambda: None,
    ) -> list[Result]:
        """`fields` replace the rows' own."""

        async def ask(example: Example) -> Result:
            result = await self._ask(example, {**example.request, **fields})
            advance()
            return result

        self.identity = await self._identify()
        # Without an identity, only a reply says which model answers.
        alone = 1 if self._store and self.identity is None else 0
        results = await bounded_gather(ask, examples[:alone], 1) + await bounded_gather(
            ask, examples[alone:], concurrency
        )
        if not self._answered:
            first = results[0]
            assert isinstance(first, Failed)
            raise RunStoppedError(f"no row was answered. Line {examples[0].line}: {first.message}")
        if self.identity is not None and await self._identify() != self.identity:
            if self._store:
                self._store.delete([self._key({**example.request, **fields}) for example in examples])
            raise RunStoppedError(
                "the server's model, prompts or profile changed during the run. Run it again."
            )
        return results

    async def _identify(self) -> dict[str, Any] | None:
        try:
            return await self._client.identity()
        except AccessDeniedError:
            # Some servers keep their listing for other keys. A wrong key fails on the first row.
            return None

    async def _ask(self, example: Example, body: dict[str, Any]) -> Result:
        asked = str(body.get("model"))
        known = self.identity is not None or asked in self._models
        if self._store and known and (entry := self._store.get(self._key(body))):
            self._answered = True
            return Answered(entry["model"], entry["answers"], entry["tokens"], None)
        try:
            with tallied() as tally:
                reply = await self._client.ask(body)
        except (RejectedError, ServerFailedError) as error:
            self._failures += 1
            if self._failures >= _HOPELESS and not self._answered:
                raise RunStoppedError(
                    f"the first rows all failed. Line {example.line}: {error.message}"
                ) from None
            return Failed(error.message)
        self._answered = True
        if (first := self._models.setdefault(asked, reply.model)) != reply.model:
            raise RunStoppedError(
                f"the model changed from {first} to {reply.model} during the run. Run it again."
            )
        tokens = _input_tokens(reply.body)
        if self._store:
            entry = {"model": reply.model, "answers": reply.answers, "tokens": tokens}
            self._store.put({self._key(body): entry})
        return Answered(reply.model, reply.answers, tokens, None if tally.hits else reply.seconds)

    def _key(self, body: Mapping[str, Any]) -> bytes:
        return digest(
            ["reply", self._address, self.identity or self._models.get(str(body.get("model"))), body]
        )


def _input_tokens(body: Mapping[str, Any]) -> float | None:
    match body:
        case {"usage": {"input_tokens": int(count) | float(count)}} if math.isfinite(count):
            return count
    return None
