"""Sends identical reads once: those in flight together, and those that are remembered."""

import asyncio
import hashlib
import marshal
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache

from gateway.core.errors import InvalidRequestError, PromptTooLongError
from gateway.core.reads import Chat, Read, Reading, Step
from gateway.engines.base import Call

Run = Callable[[Sequence[Step], Call], Awaitable[list[Reading]]]

# Counted in scores, which is what takes the room.
_REUSABLE_SCORES = 200_000
_ENTRY_SCORES = 12


@dataclass(eq=False, slots=True)
class _Flight:
    task: "asyncio.Future[list[Reading]]"
    keys: list[bytes]
    waiters: int = 0


class SingleFlight:
    """Belongs to one probed backend, so nothing here outlives a change of model."""

    def __init__(self, run: Run, remembered_reads: int) -> None:
        self._run = run
        self._flying: dict[bytes, tuple[_Flight, int]] = {}
        self._reusable: LRUCache[bytes, Reading] = LRUCache(_REUSABLE_SCORES, _size)
        self._results: LRUCache[bytes, Reading] | None = (
            LRUCache(remembered_reads) if remembered_reads else None
        )

    async def run(self, steps: Sequence[Step], call: Call) -> list[Reading]:
        keys = [_key(step, call.salt) for step in steps]
        found: dict[bytes, Reading] = {}
        awaited: dict[bytes, tuple[_Flight, int]] = {}
        fresh: dict[bytes, Step] = {}
        for key, step in zip(keys, steps, strict=True):
            cache = self._cache_for(step)
            if cache is not None and (reading := cache.get(key)) is not None:
                found[key] = reading
            elif key in self._flying:
                awaited[key] = self._flying[key]
            else:
                fresh[key] = step
        borrowed = bool(awaited)
        if fresh:
            flight = _Flight(asyncio.ensure_future(self._fly(fresh, call)), list(fresh))
            flight.task.add_done_callback(lambda _: self._land(flight))
            for position, key in enumerate(fresh):
                awaited[key] = self._flying[key] = (flight, position)

        flights = dict.fromkeys(flight for flight, _ in awaited.values())
        for flight in flights:
            flight.waiters += 1
        try:
            for flight in flights:
                await asyncio.shield(flight.task)
        except (InvalidRequestError, PromptTooLongError):
            if not borrowed:
                raise
            # The fault may lie in a read that only the other caller made.
            return await self._run(steps, call)
        finally:
            for flight in flights:
                flight.waiters -= 1
                # The work stops when the last caller who wants it has left.
                if not flight.waiters and flight.task.cancel():
                    self._land(flight)
        results = {flight: flight.task.result() for flight in flights}
        found.update({key: results[flight][position] for key, (flight, position) in awaited.items()})
        return [found[key] for key in keys]

    async def _fly(self, steps: dict[bytes, Step], call: Call) -> list[Reading]:
        readings = await self._run(list(steps.values()), call)
        for (key, step), reading in zip(steps.items(), readings, strict=True):
            if (cache := self._cache_for(step)) is not None:
                cache[key] = reading
        return readings

    def _land(self, flight: _Flight) -> None:
        for key in flight.keys:
            if key in self._flying and self._flying[key][0] is flight:
                del self._flying[key]
        if flight.task.done() and not flight.task.cancelled():
            flight.task.exception()  # Its waiters may all have left.

    def _cache_for(self, step: Step) -> "LRUCache[bytes, Reading] | None":
        return self._reusable if isinstance(step, Read) and step.reusable else self._results


def _key(step: Step, salt: str) -> bytes:
    """A digest, so that a cache entry is small and holds no state."""
    prompt = step.prompt
    plain: Any = (
        (prompt.text, prompt.prefill, *map(tuple, prompt.media)) if isinstance(prompt, Chat) else prompt
    )
    asked = (step.candidates, *(step.canvas or ())) if isinstance(step, Read) else (step.budget, step.stop)
    # Version 2 writes equal values alike, whichever objects they share.
    return hashlib.sha256(marshal.dumps((salt, plain, asked), 2)).digest()


def _size(reading: Reading) -> int:
    return _ENTRY_SCORES + sum(len(row.scores) for row in reading.rows)
