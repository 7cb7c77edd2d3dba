"""Sends identical reads once: those in flight together, and those that are remembered."""

import asyncio
import hashlib
import marshal
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from cachetools import LRUCache

from gateway.core.reads import Chat, Read, Reading, Step
from gateway.engines.base import Call

Send = Callable[[Sequence[Step]], Awaitable[list[Reading]]]

# Counted in scores, which is what takes the room.
_REUSABLE_SCORES = 200_000
_ENTRY_SCORES = 12


@dataclass(eq=False, slots=True)
class _Flight:
    """Reads that were sent together, and so succeed, fail and take their time together."""

    task: "asyncio.Future[list[Reading]]"
    keys: list[bytes]
    low_priority: bool
    waiters: int = 0


class SingleFlight:
    """Belongs to one probed backend, so nothing here outlives a change of model.

    A caller joins a flight only if it has the same priority and wants every read in it. Otherwise it would
    fail or wait for another's question, and keep that question at the backend after its asker had left.
    """

    def __init__(self, remembered_reads: int) -> None:
        # By priority, and then by the first read's key.
        self._flying: dict[bool, dict[bytes, _Flight]] = {False: {}, True: {}}
        self._reusable: LRUCache[bytes, Reading] = LRUCache(_REUSABLE_SCORES, _size)
        self._results: LRUCache[bytes, Reading] | None = (
            LRUCache(remembered_reads) if remembered_reads else None
        )

    async def run(self, steps: Sequence[Step], call: Call, send: Send) -> list[Reading]:
        keys = [_key(step, call.salt) for step in steps]
        found: dict[bytes, Reading] = {}
        missing: dict[bytes, Step] = {}
        for key, step in zip(keys, steps, strict=True):
            cache = self._cache_for(step)
            if cache is not None and (reading := cache.get(key)) is not None:
                found[key] = reading
            else:
                missing[key] = step
        flights = self._flights_for(missing, call.low_priority, send)
        for flight in flights:
            flight.waiters += 1
        try:
            for flight in flights:
                found.update(zip(flight.keys, await asyncio.shield(flight.task), strict=True))
        finally:
            for flight in flights:
                flight.waiters -= 1
                # The work stops when the last caller who wants it has left.
                if not flight.waiters and flight.task.cancel():
                    self._land(flight)
        return [found[key] for key in keys]

    def _flights_for(self, steps: dict[bytes, Step], low_priority: bool, send: Send) -> list[_Flight]:
        flying, flights = self._flying[low_priority], []
        for flight in [flying[key] for key in steps if key in flying]:
            if all(key in steps for key in flight.keys):
                flights.append(flight)
                for key in flight.keys:
                    del steps[key]
        # Reusable reads go by themselves, so that requests about other states can join them.
        reusable = {key: step for key, step in steps.items() if _is_reusable(step)}
        for key in reusable:
            del steps[key]
        for group in (steps, reusable):
            if group:
                flight = _Flight(asyncio.ensure_future(self._fly(group, send)), list(group), low_priority)
                flight.task.add_done_callback(partial(self._land, flight))
                flying[flight.keys[0]] = flight
                flights.append(flight)
        return flights

    async def _fly(self, steps: dict[bytes, Step], send: Send) -> list[Reading]:
        readings = await send(list(steps.values()))
        for (key, step), reading in zip(steps.items(), readings, strict=True):
            if (cache := self._cache_for(step)) is not None:
                cache[key] = reading
        return readings

    def _land(self, flight: _Flight, _: object = None) -> None:
        flying = self._flying[flight.low_priority]
        if flying.get(flight.keys[0]) is flight:
            del flying[flight.keys[0]]
        if flight.task.done() and not flight.task.cancelled():
            flight.task.exception()  # Its waiters may all have left.

    def _cache_for(self, step: Step) -> "LRUCache[bytes, Reading] | None":
        return self._reusable if _is_reusable(step) else self._results


def _is_reusable(step: Step) -> bool:
    return isinstance(step, Read) and step.reusable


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
