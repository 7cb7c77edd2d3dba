"""The pacing of batches, on an event loop whose clock jumps ahead."""

import asyncio
from collections import Counter

import pytest

from gateway.core.errors import BackendError, OverloadedError
from gateway.models.backlog import Backlog, Ticket
from gateway.models.fan_out import FanOut
from tests.models.test_backlog import SimulatedLoop

TIMEOUT = 120.0


class Backend:
    """It works on so many states at once, and queues the rest, or refuses them past `queue`."""

    def __init__(self, places, seconds, reads=1, queue=1000):
        self._places, self._seconds, self._reads, self._queue = (
            asyncio.Semaphore(places),
            seconds,
            reads,
            queue,
        )
        self.answered, self.inside, self.peak, self.longest_wait = [], 0, 0, 0.0

    async def decide(self, position):
        if self.inside >= self._queue:
            raise OverloadedError("Full.")
        self.inside += 1
        self.peak, arrived = max(self.peak, self.inside), now()
        try:
            async with self._places:
                self.longest_wait = max(self.longest_wait, now() - arrived)
                await asyncio.sleep(self._seconds)
        finally:
            self.inside -= 1
        self.answered.append(position)
        return self._reads


def now():
    return asyncio.get_running_loop().time()


def simulate(work):
    with asyncio.Runner(loop_factory=SimulatedLoop) as runner:
        return runner.run(work)


def fan_out(backend, count, timeout=TIMEOUT):
    simulate(FanOut(backend.decide, lambda: True, timeout).run(range(count)))
    assert sorted(backend.answered) == list(range(count))
    return backend


@pytest.mark.parametrize(("seconds", "reads", "peak"), [(0.02, 1, 64), (20, 1, 64), (0.02, 16, 4)])
def test_a_backend_with_room_gets_a_slice_of_reads_at_once(seconds, reads, peak):
    assert fan_out(Backend(1000, seconds, reads), 300).peak == peak


@pytest.mark.parametrize(("timeout", "seconds"), [(TIMEOUT, 3), (TIMEOUT, 0.5), (12, 0.3)])
def test_a_slow_backends_queue_stays_short_for_other_requests(timeout, seconds):
    assert fan_out(Backend(1, seconds), 100, timeout).longest_wait <= timeout / 8


def test_a_batch_does_not_fail_for_an_overload_of_its_own_making():
    assert fan_out(Backend(2, 0.1, queue=3), 100).peak == 3


def test_an_overload_that_lasts_is_the_callers_to_wait_for():
    with pytest.raises(OverloadedError):
        fan_out(Backend(1, 0.1, queue=0), 100)


def test_an_error_stops_the_rest():
    backend = Backend(1000, 1)

    async def decide(position):
        if position == 20:
            raise BackendError("Broken.")
        return await backend.decide(position)

    with pytest.raises(BackendError):
        simulate(FanOut(decide, lambda: True, TIMEOUT).run(range(1000)))
    assert backend.inside == 0 and len(backend.answered) < 20


def test_of_too_many_batches_some_are_refused_so_that_the_rest_finish():
    """There is time for six. Sharing the backend evenly, none would finish."""

    async def burst():
        backlog, backend = Backlog(asyncio.get_running_loop().time), Backend(1, 0.2)

        async def batch():
            try:
                async with asyncio.timeout(TIMEOUT), Ticket(backlog, 1000, TIMEOUT, False, True) as ticket:

                    async def decide(position):
                        reads = await backend.decide(position)
                        ticket.advance(1 / 100)
                        return reads

                    await FanOut(decide, lambda: True, TIMEOUT).run(range(100))
            except (OverloadedError, TimeoutError) as error:
                return type(error)

        return Counter(await asyncio.gather(*(batch() for _ in range(15))))

    ends = simulate(burst())
    assert ends[None] >= 4 and ends[None] + ends[OverloadedError] == 15
