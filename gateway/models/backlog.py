"""Keeps an overloaded backend useful: the oldest requests go first, and those that would be late are refused."""

import asyncio
import math
from collections.abc import Callable
from itertools import islice
from statistics import median
from time import monotonic
from types import TracebackType

from gateway.core.errors import OverloadedError
from gateway.models.throughput import Throughput

# All are shares of the time that a request has. A new one gets in if the queue would be gone by then.
# A short one, which soon passes, has more room.
_ROOM, _ROOM_IF_SHORT = 0.75, 0.9
# One that is in is dropped if it would take longer than this of what it has left.
_ROOM_TO_STAY, _ROOM_FOR_A_ROUND = 0.85, 0.6
# Past a queue this long, the backend gets only so much at a time. Its own queue would put a request's later
# rounds behind all the newcomers, and its steps would grow as long as the deadline.
_LONG_QUEUE, _WINDOW = 0.4, 0.15
# Of the mean work of those that wait.
_SHORT = 0.25
# Fewer requests than this say nothing about a queue.
_FEWEST = 3


class Backlog:
    """Work is in any unit that grows with a request's cost, such as characters."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self.clock = clock
        self._throughput = Throughput()
        # Both have the oldest first.
        self._tickets: dict[Ticket, None] = {}
        self._held: dict[Ticket, asyncio.Future[None]] = {}
        # By whether it is of low priority.
        self._work = {False: 0, True: 0}

    def enter(self, ticket: "Ticket") -> "asyncio.Future[None] | None":
        """Returns its turn, if it must wait for one."""
        turn = None
        if (rate := self._throughput.rate) and self._tickets:
            everything = self._work[False] + self._work[True]
            # Low priority yields, so it delays nobody else.
            ahead = everything if ticket.low_priority else self._work[False]
            is_short = ticket.work <= _SHORT * everything / len(self._tickets)
            excess = (ahead + ticket.work) / rate - (_ROOM_IF_SHORT if is_short else _ROOM) * ticket.seconds
            if ahead and excess > 0:
                raise _overloaded(excess)
            if not is_short and ahead / rate > _LONG_QUEUE * ticket.seconds:
                turn = self._held[ticket] = asyncio.get_running_loop().create_future()
        self._tickets[ticket] = None
        self._work[ticket.low_priority] += ticket.work
        self._let_in()
        return turn

    def leave(self, ticket: "Ticket") -> None:
        del self._tickets[ticket]
        self._held.pop(ticket, None)
        self._work[ticket.low_priority] -= ticket.work
        if not self._tickets:
            self._throughput.end_queue()
        self._let_in()

    def note_progress(self, ticket: "Ticket", work: float) -> None:
        now = self.clock()
        if pause := self._throughput.note(now, work, now - ticket.started, ticket.seconds):
            asyncio.get_running_loop().call_later(pause, self._review)

    def _review(self) -> None:
        # The middle one, since a single stuck request is no queue.
        if len(self._tickets) < _FEWEST:
            self._throughput.end_queue()
        else:
            middle = next(islice(self._tickets, len(self._tickets) // 2, None))
            self._throughput.measure(self.clock(), middle.arrived, middle.seconds)
        if rate := self._throughput.rate:
            self._drop_the_late(rate)
        self._let_in()

    def _drop_the_late(self, rate: float) -> None:
        ahead, now = 0.0, self.clock()
        # These wait for a later round, behind all that the backend was given before there was a window.
        begun = [one.deadline - now for one in self._tickets if not one.work_left and not one.low_priority]
        spare = _ROOM_FOR_A_ROUND * median(begun) if len(begun) >= _FEWEST else math.inf
        for ticket in sorted(self._tickets, key=_yields):
            room = _ROOM_TO_STAY * (ticket.deadline - now)
            if ticket not in self._held:
                room = min(room, max(spare, 2 * _WINDOW * ticket.seconds))
            excess = (ahead + ticket.work_left) / rate - room
            if excess > 0 and not ticket.is_under_way:
                ticket.drop(_overloaded(excess))
            else:
                ahead += ticket.work_left

    def _let_in(self) -> None:
        if not self._held:
            return
        now, room = self.clock(), math.inf
        if rate := self._throughput.rate:
            # A backend that is slow without being full must not be starved.
            window = max(_WINDOW * next(iter(self._held)).seconds, 2 * self._throughput.least_latency)
            # One that is stuck gives up its room after a while.
            inside = (
                one for one in self._tickets if one not in self._held and now - one.started < 3 * window
            )
            room = rate * window - sum(one.work for one in inside)
        for ticket in sorted(self._held, key=_yields):
            if room <= 0:
                break
            room -= ticket.work
            ticket.started = now
            if not (turn := self._held.pop(ticket)).done():
                turn.set_result(None)


class Ticket:
    """A request's place in the backlog, for the length of an `async with` block."""

    def __init__(
        self, backlog: Backlog, work: int, deadline: float, low_priority: bool, is_batch: bool = False
    ) -> None:
        self.work = work
        self.work_left = float(work)
        self.arrived = self.started = backlog.clock()
        self.deadline = deadline
        self.seconds = deadline - self.arrived
        self.low_priority = low_priority
        self._is_batch = is_batch
        self._backlog = backlog
        self._refusal: OverloadedError | None = None

    @property
    def is_under_way(self) -> bool:
        """It is then left to finish. Batches all begin at once, so for them that takes half of the work."""
        return self.work_left < (self.work / 2 if self._is_batch else self.work)

    async def __aenter__(self) -> "Ticket":
        turn = self._backlog.enter(self)
        # It has no time set: it is the way to cancel the block, and to tell that from other cancellations.
        self._scope = await asyncio.timeout(None).__aenter__()
        if turn is not None:
            try:
                await turn
            except BaseException as error:
                await self.__aexit__(type(error), error, None)
                raise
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
            self._backlog.note_progress(self, done)

    def drop(self, refusal: OverloadedError) -> None:
        if self._refusal is None:
            self._refusal = refusal
            self._scope.reschedule(asyncio.get_running_loop().time())


def _yields(ticket: Ticket) -> bool:
    """Sorting by it keeps the oldest first, within live requests and within the others."""
    return ticket.low_priority


def _overloaded(seconds_too_late: float) -> OverloadedError:
    return OverloadedError(
        "The gateway is overloaded: this request could not be answered before its deadline. Try again shortly.",
        max(1.0, seconds_too_late),
    )
