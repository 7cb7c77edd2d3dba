"""One row's answers, or whose fault it is that there are none."""

import asyncio
from collections.abc import (
    AsyncGenerator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import aclosing
from itertools import chain
from typing import Any, Protocol, TypeVar

from gateway.adaptive_concurrency import AdaptiveConcurrency
from gateway.core.errors import shorten
from gateway.data import FileError, Row
from gateway.jobs.batch.columns import Failure
from gateway.jobs.batch.job import Job
from gateway.jobs.identity_checks import IdentityChecks
from gateway.jobs.media_columns import MediaColumns, MediaFileError, request_fields
from gateway.jobs.replies import CheckedReply, ignored_warning
from gateway.jobs.retrying import (
    BulkServer,
    RejectedError,
    RetryingClient,
    RetryPolicy,
    RunStoppedError,
    Server,
    ServerFailedError,
)
from gateway.jobs.runner import COMMIT_SECONDS, ahead, chunks, in_order
from gateway.strict_json import encode

R = TypeVar("R")

DEFAULT_CONCURRENCY = 64
# Enough for many rows of each length, and little enough to be saved every few seconds.
_CHUNK_ROWS, _CHUNK_CHARACTERS = 2048, 1 << 18
_CHUNKS_AHEAD = 2
_FAILURES_SHOWN = 10
_WARNINGS = {
    "x_low_mass": "the model wanted to write none of the options, so the answer may mean little. In JSON Lines, "
    "every such answer has x_low_mass.",
    "x_near_miss": "this is not quite the profile's question {!r}, so every answer needs review. Ask exactly that "
    "one, or leave out --questions.",
}


class Observer(Protocol):
    def restart(self, done: int) -> None: ...

    def advance(self, count: int = 1) -> None: ...

    def say(self, message: str) -> None: ...

    def waiting(self, reason: str) -> None: ...


class RowAsker:
    """`request` is all of a System One request but the state, and `state` names the columns that make that."""

    def __init__(
        self,
        server: Server,
        request: Mapping[str, Any],
        state: Sequence[str],
        observer: Observer,
        concurrency: int = DEFAULT_CONCURRENCY,
        retry_policy: RetryPolicy | None = None,
        media: MediaColumns | None = None,
        overlaps: bool = True,
    ) -> None:
        """With `overlaps`, Python works on one chunk while the encoder has another, which takes a core more."""
        self._chunks_ahead = _CHUNKS_AHEAD if overlaps else 0
        self.concurrency = AdaptiveConcurrency(concurrency)
        self._client = RetryingClient(
            server, retry_policy=retry_policy, on_wait=self._wait, on_busy=self.concurrency.leave_room
        )
        self._server = server
        self._request = request
        self._state = state
        self._media = media or MediaColumns()
        self._observer = observer
        self._identity_checks = IdentityChecks(self._client)
        self._model = ""
        self._trial_lock = asyncio.Lock()
        self._trials = self._failures = 0
        self._warned: set[tuple[str, str]] = set()

    async def start(self) -> Job:
        """Tries the questions once, and returns who answered."""
        reply = await self._trial()
        if reply.ignored:
            self._observer.say(ignored_warning(reply.ignored))
        self._model = model = reply.model
        self._identity_checks.answered(model, model)
        return {"model": model, "identity": await self._identity_checks.identify(model)}

    async def check_server(self) -> None:
        """A restart may have brought another profile or prompt under the same model's name."""
        await self._identity_checks.confirm()

    async def label_all(
        self,
        items: Iterable[Row | R],
        alone: Callable[[Row], Awaitable[R]],
        answered: Callable[[Row, CheckedReply], R],
        commit: Callable[[list[R]], Awaitable[None]],
        size_of: Callable[[Row | R], int] = lambda item: 0,
        commit_seconds: float = COMMIT_SECONDS,
    ) -> None:
        """Commits a result for each item, in order. One that is no Row is a result already.

        Heads answer what they can in bulk, which goes to `answered`. `alone` is to `label` each other row.
        """

        async def ask(row: Row) -> list[R]:
            return [await alone(row)]

        def work(one: Row | list[R]) -> Coroutine[Any, Any, list[R]] | list[R]:
            return ask(one) if isinstance(one, Row) else one

        async def commit_all(runs: list[list[R]]) -> None:
            await commit(list(chain.from_iterable(runs)))

        async with aclosing(self._settled(iter(items), answered, size_of)) as settled:
            await in_order(
                settled,
                work,
                commit_all,
                lambda: self.concurrency.limit,
                lambda one: size_of(one) if isinstance(one, Row) else sum(map(size_of, one)),
                commit_seconds=commit_seconds,
            )

    async def _settled(
        self,
        items: Iterator[Row | R],
        answered: Callable[[Row, CheckedReply], R],
        size_of: Callable[[Row | R], int],
    ) -> AsyncGenerator[Row | list[R]]:
        """Runs of results, and between them the rows that are still to be asked."""
        if self._media or await self._ask_in_bulk([]) is None:
            for item in items:
                yield item if isinstance(item, Row) else [item]
            return
        waiting = chunks(items, size_of, _CHUNK_ROWS, _CHUNK_CHARACTERS)
        async with aclosing(ahead(waiting, self._with_replies, self._chunks_ahead)) as asked:
            async for chunk in asked:
                results = [
                    answered(item, reply) if reply and isinstance(item, Row) else item
                    for item, reply in chunk
                ]
                self._observer.advance(sum(reply is not None for _, reply in chunk))
                run: list[R] = []
                for result in results:
                    if not isinstance(result, Row):
                        run.append(result)
                        continue
                    if run:
                        yield run
                    yield result
                    run = []
                if run:
                    yield run

    async def _with_replies(self, chunk: list[Row | R]) -> list[tuple[Row | R, CheckedReply | None]]:
        states = {}
        for position, item in enumerate(chunk):
            try:
                if isinstance(item, Row):
                    states[position] = item.state(self._state)
            except FileError:
                # It fails in its turn, with its own reason.
                continue
        bodies = await self._ask_in_bulk(list(states.values())) or ()
        replies = {
            position: CheckedReply(body["model"], body["answers"], (), body, 0.0)
            for position, body in zip(states, bodies, strict=False)
            if body
        }
        for model in {reply.model for reply in replies.values()}:
            self._identity_checks.answered(self._model, model)
        if self._identity_checks.due():
            await self.check_server()
        return [(item, replies.get(position)) for position, item in enumerate(chunk)]

    async def _ask_in_bulk(self, states: Sequence[Any]) -> list[dict[str, Any] | None] | None:
        server = self._server
        return (
            await server.decide_in_bulk(encode(self._request), states)
            if isinstance(server, BulkServer)
            else None
        )

    async def label(self, row: Row) -> CheckedReply | Failure:
        result = await self._ask(row)
        if self._identity_checks.due():
            await self.check_server()
        self._observer.advance()
        if isinstance(result, Failure):
            self._failures += 1
            if self._failures <= _FAILURES_SHOWN:
                line = f" (line {row.line})" if row.line else ""
                self._observer.say(f"Row {row.number}{line} failed: {result.message}")
        else:
            self.concurrency.answered(result.seconds)
            self._warn_of_flags(row, result.answers)
        return result

    async def _ask(self, row: Row) -> CheckedReply | Failure:
        try:
            state, files = self._media.state_and_files(row, self._state)
            attached = await asyncio.to_thread(request_fields, files) if files else {}
            reply = await self._client.ask({"state": state, **self._request, **attached})
        except MediaFileError as error:
            return Failure("media", error.reason)
        except FileError as error:
            return Failure("input", error.reason)
        except RejectedError as refusal:
            await self._rule_out_the_questions()
            return Failure("refused", refusal.message)
        except ServerFailedError as fault:
            await self._rule_out_the_questions()
            return Failure("server", fault.message)
        self._identity_checks.answered(self._model, reply.model)
        return reply

    async def _rule_out_the_questions(self) -> None:
        trials = self._trials
        async with self._trial_lock:
            # Rows that fail together share a trial.
            if self._trials == trials:
                self._identity_checks.answered(self._model, (await self._trial()).model)

    async def _trial(self) -> CheckedReply:
        try:
            reply = await self._client.ask({"state": "Test", **self._request, **self._media.samples()})
        except RejectedError as refusal:
            raise RunStoppedError(f"the server refuses these questions whatever the row: {refusal}") from None
        except ServerFailedError as fault:
            raise RunStoppedError(f"the server fails on these questions whatever the row: {fault}") from None
        self._trials += 1
        return reply

    def _warn_of_flags(self, row: Row, answers: Mapping[str, Any]) -> None:
        """Once for each question. A table has no column for them."""
        for key, answer in answers.items():
            for flag, warning in _WARNINGS.items():
                if answer.get(flag) and (key, flag) not in self._warned:
                    self._warned.add((key, flag))
                    self._observer.say(
                        f"Row {row.number}, {shorten(key)}: {warning.format(shorten(str(answer[flag])))}"
                    )

    def _wait(self, reason: str) -> None:
        self.concurrency.held_back()
        self._observer.waiting(reason)
