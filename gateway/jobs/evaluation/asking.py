"""Gets each example's reply, from a server or from the cache of its earlier replies."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from gateway.config.aliases import DEFAULT_MODEL, is_alias
from gateway.jobs.evaluation.examples import Example
from gateway.jobs.identity_checks import IdentityChecks
from gateway.jobs.media_columns import request_fields
from gateway.jobs.retrying import RejectedError, RetryingClient, RunStoppedError, ServerFailedError
from gateway.jobs.runner import run_all
from gateway.models.read_cache.engine import tallied
from gateway.models.read_cache.replies import Answers, ReplyCache

# This many failures before any answer mean that the run itself is at fault.
_HOPELESS = 10


@dataclass(frozen=True, slots=True)
class Reply:
    model: str
    answers: dict[str, dict[str, Any]]
    tokens: float | None
    # None when any of it came from a cache.
    seconds: float | None


@dataclass(frozen=True, slots=True)
class Failed:
    message: str


Result = Reply | Failed


class ExampleAsker:
    def __init__(self, client: RetryingClient, cache: ReplyCache | None = None) -> None:
        self._client = client
        self._cache = cache
        self._identity_checks = IdentityChecks(client)
        self.identities = self._identity_checks.identities
        # The fields that the server says had no effect.
        self.ignored: dict[str, None] = {}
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

        requests = [{**example.request, **fields} for example in examples]

        async def ask(index: int) -> Result:
            result = await self._ask(examples[index], requests[index])
            if self._identity_checks.due():
                await self._confirm_identities()
            advance()
            return result

        for name in dict.fromkeys(map(asked_model, requests)):
            await self._identity_checks.identify(name)
        # Without an identity, only a reply says which model answers.
        alone = 1 if self._cache and None in self.identities.values() else 0
        results = await run_all(range(alone), ask, lambda: 1)
        results += await run_all(range(alone, len(examples)), ask, lambda: concurrency)
        if not self._answered:
            first = results[0]
            assert isinstance(first, Failed)
            raise RunStoppedError(f"no row was answered. At {examples[0].place}: {first.message}")
        await self._confirm_identities()
        return results

    async def _confirm_identities(self) -> None:
        with self._cache.confirming() if self._cache else nullcontext():
            await self._identity_checks.confirm()

    async def _ask(self, example: Example, body: dict[str, Any]) -> Result:
        if example.files:
            # Before the cache is looked at, which must go by the files' contents.
            body = body | await asyncio.to_thread(request_fields, example.files)
        asked = asked_model(body)
        known = self.identities[asked] or self._identity_checks.models.get(asked)

        async def ask_again() -> Answers:
            return (await self._client.ask(body)).answers

        try:
            if self._cache and known and (entry := await self._cache.get(known, body, ask_again)):
                self._answered = True
                self.ignored.update(dict.fromkeys(entry.get("ignored", ())))
                return Reply(entry["model"], entry["answers"], entry["tokens"], None)
            with tallied() as tally:
                reply = await self._client.ask(body)
        except (RejectedError, ServerFailedError) as error:
            self._failures += 1
            if self._failures >= _HOPELESS and not self._answered:
                raise RunStoppedError(
                    f"the first rows all failed. At {example.place}: {error.message}"
                ) from None
            return Failed(error.message)
        self._answered = True
        self._identity_checks.answered(asked, reply.model)
        self.ignored.update(dict.fromkeys(reply.ignored))
        tokens = _input_tokens(reply.body)
        if self._cache:
            entry = {
                "model": reply.model,
                "answers": reply.answers,
                "tokens": tokens,
                "ignored": reply.ignored,
            }
            self._cache.put(self.identities[asked] or reply.model, body, entry)
        return Reply(reply.model, reply.answers, tokens, None if tally.hits else reply.seconds)


def asked_model(body: Mapping[str, Any]) -> str:
    name = body.get("model")
    return name if isinstance(name, str) and name and not is_alias(name) else DEFAULT_MODEL


def _input_tokens(body: Mapping[str, Any]) -> float | None:
    match body:
        case {"usage": {"input_tokens": int(count) | float(count)}} if math.isfinite(count):
            return count
    return None
