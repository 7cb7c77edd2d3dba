"""Overload, on an event loop whose clock jumps ahead, so that nothing here depends on the machine's speed."""

import asyncio
import contextlib
import itertools
import random
import selectors
from collections import Counter

import pytest

from gateway.core.errors import OverloadedError
from gateway.models.backlog import Backlog, Ticket
from tests.support.requests import decide, post, refusal

TIMEOUT = 40.0


class SimulatedLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.now, loop = 0.0, self

        class Jumping(selectors.DefaultSelector):
            def select(self, timeout=None):
                loop.now += timeout
                return []

        super().__init__(Jumping())

    def time(self):
        return self.now


class Batching:
    """As vLLM on a CPU: a step takes in up to so many seconds of work, and all of it is answered at the end."""

    def __init__(self, step):
        self._step, self._waiting, self._stepping = step, [], None

    async def work(self, seconds):
        self._waiting.append((seconds, done := asyncio.get_running_loop().create_future()))
        if self._stepping is None or self._stepping.done():
            self._stepping = asyncio.create_task(self._run())
        await done

    async def _run(self):
        while waiting := [one for one in self._waiting if not one[1].done()]:
            totals = itertools.accumulate(seconds for seconds, _ in waiting)
            count = max(1, sum(total <= self._step for total in totals))
            batch, self._waiting = waiting[:count], waiting[count:]
            await asyncio.sleep(sum(seconds for seconds, _ in batch))
            for _, done in batch:
                if not done.done():
                    done.set_result(None)


def simulate(arrivals, *, places=1, step=None, rounds=(1.0,), stall=None):
    """Each arrival is a time, seconds of work, and whether it is of low priority. Gives statuses and waits."""

    async def run():
        clock = asyncio.get_running_loop().time
        backlog, backend = Backlog(clock), asyncio.Semaphore(places)
        batching = Batching(step)

        async def work(seconds):
            async with backend:
                await asyncio.sleep(seconds)
                if stall and stall[0] <= clock() < stall[1]:
                    await asyncio.sleep(stall[1] - clock())

        async def request(at, seconds, low=False):
            await asyncio.sleep(at)
            with contextlib.suppress(TimeoutError):
                try:
                    async with (
                        asyncio.timeout(TIMEOUT),
                        Ticket(backlog, round(1000 * seconds), clock() + TIMEOUT, low) as ticket,
                    ):
                        # First come, first served, so each round goes to the back of the queue.
                        for share in rounds:
                            await (batching.work if step else work)(share * seconds)
                            ticket.advance(1)
                    return 200, clock() - at
                except OverloadedError:
                    return 429, clock() - at
            return 504, TIMEOUT

        return await asyncio.gather(*(request(*arrival) for arrival in arrivals))

    with asyncio.Runner(loop_factory=SimulatedLoop) as runner:
        return runner.run(run())


def poisson(rate, until, seconds, seed=0):
    chance, at = random.Random(seed), 0.0
    while (at := at + chance.expovariate(rate)) < until:
        yield at, seconds * chance.uniform(0.5, 1.5)


def statuses(results):
    return Counter(status for status, _ in results)


@pytest.mark.parametrize(("rounds", "least"), [((1.0,), 16), ((0.9, 0.05, 0.05), 14)])
def test_a_burst_is_cut_to_what_can_be_answered(rounds, least):
    """There is time for 20. Later rounds need room behind what the backend was given at the start."""
    results = simulate([(0, 2.0)] * 30, rounds=rounds)
    found = statuses(results)
    assert found[200] >= least and not found[504]
    assert [status for status, _ in results] == sorted(status for status, _ in results)


@pytest.mark.parametrize(("places", "seconds"), [(1, 2.0), (1, 0.2), (16, 2.0)])
@pytest.mark.parametrize("rounds", [(1.0,), (0.8, 0.1, 0.1)])
def test_at_three_times_capacity_most_of_capacity_is_answered(places, seconds, rounds):
    arrivals = list(poisson(3 * places / seconds, 200, seconds))
    results = simulate(arrivals, places=places, rounds=rounds)
    useful = sum(work for (_, work), (status, _) in zip(arrivals, results, strict=True) if status == 200)
    assert useful >= 0.9 * places * 200
    assert statuses(results)[504] <= 0.05 * len(results)
    waits = [wait for status, wait in results if status == 429]
    assert waits.count(0) >= 0.9 * len(waits)


@pytest.mark.parametrize("step", [3, 10])
@pytest.mark.parametrize("rounds", [(1.0,), (0.9, 0.1)])
def test_a_backend_that_answers_in_long_steps_is_kept_useful(step, rounds):
    arrivals = list(poisson(3, 400, 1.0))
    results = simulate(arrivals, step=step, rounds=rounds)
    assert (
        sum(work for (_, work), (status, _) in zip(arrivals, results, strict=True) if status == 200)
        >= 0.9 * 400
    )


@pytest.mark.parametrize("seed", range(3))
def test_below_capacity_nobody_is_refused(seed):
    assert statuses(simulate(poisson(0.7, 600, 1.0, seed))).keys() == {200}


def test_a_burst_after_light_traffic_is_not_judged_by_that_traffics_rate():
    light = [(at, 1.0) for at in range(0, 100, 5)]
    assert statuses(simulate([*light, *[(101, 1.0)] * 600], places=64)).keys() == {200}


def test_a_stall_is_not_taken_for_overload():
    assert statuses(simulate(poisson(5, 100, 0.05), stall=(30, 55))).keys() == {200}


def test_one_stuck_request_refuses_nobody():
    arrivals = [(0, 500.0), *[(at, 0.1) for at in range(1, 30, 3)], *[(31, 0.1)] * 50]
    assert statuses(simulate(arrivals, places=2)[1:]) == {200: 60}


def test_short_requests_still_get_in_among_long_ones():
    long, short = list(poisson(1.5, 200, 2.0)), [(at, 0.02) for at in range(60, 200, 2)]
    assert statuses(simulate([*long, *short])[len(long) :])[200] >= 0.95 * len(short)


def test_low_priority_is_refused_first():
    low, live = [(*one, True) for one in poisson(3, 200, 1.0)], [(at, 1.0) for at in range(60, 200, 10)]
    results = simulate([*low, *live])
    assert statuses(results[len(low) :]).keys() == {200}
    assert statuses(results)[429] > len(low) / 2


def test_a_dropped_request_gets_429_and_leaves_the_backend(backend, gateway, monkeypatch):
    backlog, noted = gateway.served.admission.backlog, []
    monkeypatch.setattr(backlog, "note_progress", lambda ticket, work: noted.append(work))
    decide(gateway)
    assert sum(noted) > 0

    def drop_soon(ticket, enter=backlog.enter):
        enter(ticket)
        asyncio.get_running_loop().call_later(0.05, ticket.drop, OverloadedError("Too late.", 7))

    monkeypatch.setattr(backlog, "enter", drop_soon)
    backend.fault = "stall"
    response = post(gateway, state="Another")
    assert (refusal(response, 429), response.headers["retry-after"]) == ("Too late.", "7")
    assert gateway.served.admission.reads.used == 0
