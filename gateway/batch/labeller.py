"""One row's answers, or whose fault it is that there are none."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from gateway.batch.formats import Failure
from gateway.batch.job import Job, difference
from gateway.client.retrying import AccessDeniedError, RejectedError, Reply, RetryingClient, ServerFailedError
from gateway.core.errors import GatewayError
from gateway.files import FileError, Row


class RunStoppedError(GatewayError):
    """No row can be answered as the run began, so none is recorded as failed."""


class Labeller:
    def __init__(
        self, client: RetryingClient, model: str, questions: Mapping[str, Any], state: Sequence[str]
    ) -> None:
        self._client = client
        self._request = {"model": model, "questions": questions}
        self._state = state
        self._server: Job = {}
        self._trial_lock = asyncio.Lock()
        self._trials = 0

    async def start(self) -> Job:
        """Tries the questions once, and returns who answered."""
        model = (await self._trial()).model
        try:
            identity = await self._client.identity()
        except AccessDeniedError:
            # The key has just worked, so this server keeps its listing for others.
            identity = None
        self._server = {"model": model, "identity": identity}
        return self._server

    async def check_server(self) -> None:
        """A restart may have brought another profile or prompt under the same model's name."""
        if self._server["identity"] is not None:
            self._expect({"identity": await self._client.identity()})

    async def label(self, row: Row) -> Reply | Failure:
        try:
            reply = await self._client.ask({"state": row.state(self._state), **self._request})
        except FileError as error:
            return Failure("input", error.reason)
        except RejectedError as refusal:
            await self._rule_out_the_questions()
            return Failure("refused", refusal.message)
        except ServerFailedError as fault:
            await self._rule_out_the_questions()
            return Failure("server", fault.message)
        self._expect({"model": reply.model})
        return reply

    async def _rule_out_the_questions(self) -> None:
        trials = self._trials
        async with self._trial_lock:
            # Rows that fail together share a trial.
            if self._trials == trials:
                self._expect({"model": (await self._trial()).model})

    async def _trial(self) -> Reply:
        try:
            reply = await self._client.ask({"state": "Test", **self._request})
        except RejectedError as refusal:
            raise RunStoppedError(f"the server refuses these questions whatever the row: {refusal}") from None
        except ServerFailedError as fault:
            raise RunStoppedError(f"the server fails on these questions whatever the row: {fault}") from None
        self._trials += 1
        return reply

    def _expect(self, seen: Job) -> None:
        if changed := difference(self._server, seen):
            raise RunStoppedError(f"{changed} during the run. Restore it and run the same command to resume.")
