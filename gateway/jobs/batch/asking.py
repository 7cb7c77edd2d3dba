"""One row's answers, or whose fault it is that there are none."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from gateway.adaptive_concurrency import AdaptiveConcurrency
from gateway.core.errors import shorten
from gateway.data import FileError, Row
from gateway.jobs.batch.columns import Failure
from gateway.jobs.batch.job import Job
from gateway.jobs.identity_checks import IdentityChecks
from gateway.jobs.media_columns import MediaColumns, MediaFileError, request_fields
from gateway.jobs.replies import CheckedReply, ignored_warning
from gateway.jobs.retrying import (
    RejectedError,
    RetryingClient,
    RetryPolicy,
    RunStoppedError,
    Server,
    ServerFailedError,
)

DEFAULT_CONCURRENCY = 64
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
    ) -> None:
        self.concurrency = AdaptiveConcurrency(concurrency)
        self._client = RetryingClient(server, retry_policy=retry_policy, on_wait=self._wait)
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
