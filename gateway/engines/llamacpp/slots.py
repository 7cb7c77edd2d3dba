"""Shares out llama-server's slots. A slot holds one sequence, and is the cache of its last prompt."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gateway.engines.base import Call
from gateway.engines.llamacpp.salts import Salts


class Slots:
    """Lets no more work through than the server can start, since its own queue has no priorities.

    Slots share one context by default, and all that are at work fail if it overflows. With -np each has its own.
    The server describes both alike, so only an overflow tells.
    """

    def __init__(self, count: int, context: int, salts: Salts) -> None:
        self._count = count
        self._context = context
        self._salts = salts
        self.are_shared = False
        self._busy = 0
        # In tokens times slots, so that a slot's even share is a whole number.
        self._capacity = self._free = context * count
        self._arrivals = itertools.count()
        self._waiting: list[tuple[bool, int, int, asyncio.Future[int]]] = []

    @asynccontextmanager
    async def turn(self, tokens: int, call: Call) -> AsyncIterator[None]:
        self._salts.note(call)
        share: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (call.low_priority, next(self._arrivals), tokens, share))
        try:
            self._admit()
            await share
            yield
        finally:
            if not share.cancelled():
                self._free += share.result()
                self._busy -= 1
            self._admit()

    def _admit(self) -> None:
        while self._waiting:
            *_, tokens, share = self._waiting[0]
            if not share.cancelled():
                needed = min(self._capacity, max(tokens * self._count, self._context))
                if self._salts.several:
                    needed = self._capacity
                if self._busy == self._count or (
                    needed > self._free and (self.are_shared or self._salts.several)
                ):
                    return
                self._free -= needed
                self._busy += 1
                share.set_result(needed)
            heapq.heappop(self._waiting)
