"""Refuses requests that can't meet their deadline, so that the backend's time goes to those that can.

A backend that batches is far faster when it is full than when it has one request. So its rate is measured only
while requests are waiting for it, and until then everything is let in.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import islice, pairwise
from time import monotonic
from types import TracebackType

from gateway.core.errors import OverloadedError

# All are shares of the time that a request has. Once half of the requests have waited this long, there is a queue.
_QUEUED = 0.1
# A new request gets in if the queue would be gone by then. A short one, which soon passes, has more room.
_ROOM, _ROOM_IF_SHORT = 0.75, 0.9
# One that is in is dropped if it would take longer than this of what it has left.
_ROOM_TO_STAY = 0.85
# Progress is noted, and the queue looked at, at most this often.
_TICK = 0.01
_SHORT = 0.25
_FEWEST_TICKS = 4


class Backlog:
    """Work is in any unit that grows with a request's cost, such as characters."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self.clock = clock
        # The oldest first.
        self._tickets: dict[Ticket, None] = {}
        # By whether it is of low priority.
        self._work = {False: 0, True: 0}
        # When each tick began, and the work that was done in it.
        self._ticks: deque[list[float]] = deque(maxlen=round(1 / _TICK))
        # Work a second. None while there is no queue.
        self._rate: float | None = None

    def enter(self, ticket: "Ticket") -> None:
        if self._rate is not None and self._tickets:
            everything = self._work[False] + self._work[True]
            # Low priority yields, so it delays nobody else.
            ahead = everything if ticket.low_priority else self._work[False]
            is_short = ticket.work <= _SHORT * everything / len(self._tickets)
            excess = (ahead + ticket.work) / self._rate - (
                _ROOM_IF_SHORT if is_short else _ROOM
            ) * ticket.seconds
            if ahead and excess > 0:
                raise _overloaded(excess)
        self._tickets[ticket] = None
        self._work[ticket.low_priority] += ticket.work

    def leave(self, ticket: "Ticket") -> None:
        del self._tickets[ticket]
        self._work[ticket.low_priority] -= ticket.work
        if not self._tickets:
            self._rate = None

    def note_progress(self, work: float, seconds: float) -> None:
        """`seconds` is the time that the request had in all."""
        now = self.clock()
        if self._ticks and now - self._ticks[-1][0] < _TICK * seconds:
            self._ticks[-1][1] += work
            return
        self._ticks.append([now, work])
        self._rate = self._measure(now)
        if self._rate is not None:
            self._drop_the_late(now, self._rate)

    def _measure(self, now: float) -> float | None:
        # The middle one, since a single stuck request is no queue.
        middle = next(islice(self._tickets, len(self._tickets) // 2, None))
        if len(self._tickets) < 3 or now - middle.arrived < _QUEUED * middle.seconds:
            return None
        ticks = [tick for tick in self._ticks if tick[0] >= middle.arrived]
        if len(ticks) < _FEWEST_TICKS:
            # Slow requests make few ticks. Earlier ones will do if the queue was there already.
            ticks = list(self._ticks)[-_FEWEST_TICKS:] if self._rate else []
        # Without the longest pause, so that a stall is not taken for the backend's pace.
        spans = sorted((later - start, work) for (start, work), (later, _) in pairwise(ticks))[:-1]
        return sum(work for _, work in spans) / sum(span for span, _ in spans) if spans else None

    def _drop_the_late(self, now: float, rate: float) -> None:
        ahead = 0.0
        # The sort keeps the oldest first, within live requests and within the others.
        for ticket in sorted(self._tickets, key=lambda ticket: ticket.low_priority):
            excess = (ahead + ticket.work_left) / rate - _ROOM_TO_STAY * (ticket.deadline - now)
            # One that has begun is left to finish.
            if excess > 0 and ticket.work_left == ticket.work:
                ticket.drop(_overloaded(excess))
            else:
                ahead += ticket.work_left


class Ticket:
    """A request's place in the backlog, for the length of an `async with` block."""

    def __init__(self, backlog: Backlog, work: int, deadline: float, low_priority: bool) -> None:
        self.work = work
        self.work_left = float(work)
        self.arrived = backlog.clock()
        self.deadline = deadline
        self.seconds = deadline - self.arrived
        self.low_priority = low_priority
        self._backlog = backlog
        self._refusal: OverloadedError | None = None

    async def __aenter__(self) -> "Ticket":
        self._backlog.enter(self)
        # It has no time set: it is the way to cancel the block, and to tell that from other cancellations.
        self._scope = await asyncio.timeout(None).__aenter__()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._backlog.leave(self)
        try:
            await self._scope.__aexit__(kind, error, trace)
        except TimeoutError as timeout:
            raise self._refusal or timeout from None

    def advance(self, share: float) -> None:
        """The first round of reads counts as all of the work, since later ones find their prompts cached."""
        if done := min(self.work_left, share * self.work):
            self.work_left -= done
            self._backlog.note_progress(done, self.seconds)

    def drop(self, refusal: OverloadedError) -> None:
        if self._refusal is None:
            self._refusal = refusal
            self._scope.reschedule(asyncio.get_running_loop().time())


def _overloaded(seconds_too_late: float) -> OverloadedError:
    return OverloadedError(
        "The gateway is overloaded: this request could not be answered before its deadline. Try again shortly.",
        max(1.0, seconds_too_late),
    )
