"""Many callers against one gateway, while its stand-in backend is killed, stalled and made to send garbage.

    python -m benchmarks.soak --requests 100000 --callers 256

Every request has answers that only it could have got, and is retried until it has them. Other callers share
its reads and then fail or leave, never finish their bodies, or never read their replies.
Exits with 1 if any reply is wrong, crossed or late, if a request fails while nothing is wrong, if the backend
is given more reads than the limit, or if work is left over.
"""

import argparse
import asyncio
import contextlib
import itertools
import re
import resource
import sys
import time
from collections import Counter

import aiohttp
import psutil

from benchmarks.soak_backend import READ_SECONDS, Backend
from benchmarks.soak_callers import GRACE_SECONDS, NO_REPLY, Callers
from gateway.open_files import raise_open_files_limit
from tests.support.serving import gateway_process

FAULTS = (
    "kill", "leavers", "no_files", "garbage", "stall", "nan", "kill", "truncate", "freeze", "missing_candidate",
    "leavers", "kill", "few_choices", "drop", "no_files", "floor", "kill", "500", "stall", "loading",
)  # fmt: skip
# The statuses that a fault may cause. All the others are the backend's.
EXCUSED = {"leavers": (429, 504), "no_files": (429, NO_REPLY)}
BACKEND_FAILED = (429, 502, 503, 504)
FAULT_SECONDS = 2.0
# A health check that began during a fault may report it this long after.
SETTLING_SECONDS = 2.0
PROGRESS_SECONDS = 60.0


class Soak:
    def __init__(self, session: aiohttp.ClientSession, gateway, backend: Backend, args) -> None:
        self.session, self.gateway, self.backend, self.args = session, gateway, backend, args
        self.process = psutil.Process(gateway.process.pid)
        self.callers = Callers(session, gateway, args.deadline)
        self.tally = self.callers.tally
        self.serials = iter(range(1, args.requests + 1))
        self.probe_serials = itertools.count(args.requests + 1)
        self.started = time.monotonic()
        self.finished = self.answered = self.most_reads = 0
        self.recoveries: dict[str, list[float]] = {}
        self.memory: list[tuple[int, int, int]] = []

    async def run(self) -> None:
        progress = asyncio.create_task(self.show_progress())
        await asyncio.gather(self.disturb(), *(self.call(n % 32 == 1) for n in range(self.args.callers)))
        await self.callers.finish()
        progress.cancel()
        # Work whose caller has just left takes a moment to be dropped.
        give_up = time.monotonic() + GRACE_SECONDS
        while +(left := await self.left_over()) and time.monotonic() < give_up:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        self.tally.problems += left
        self.tally.problems["reads over the limit"] = self.most_reads - self.args.max_backend_reads

    async def call(self, low_priority: bool) -> None:
        for serial in self.serials:
            answered = await self.callers.ask(serial, low_priority)
            self.answered += answered
            self.finished += 1
            if self.finished % max(1, self.args.requests // 10) == 0:
                self.memory.append((self.finished, self.process.memory_info().rss, self.process.num_fds()))

    async def disturb(self) -> None:
        for number, fault in enumerate(FAULTS[: self.args.faults], 1):
            while self.finished < self.args.requests * number / (self.args.faults + 1):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            print(f"{time.strftime('%X')} {fault} after {self.finished}", flush=True)
            excused = EXCUSED.get(fault, BACKEND_FAILED)
            self.tally.excuse(excused)
            await self.inflict(fault)
            returned = time.monotonic()
            while (await self.callers.attempt("probe", next(self.probe_serials)))[0] != 200:
                if time.monotonic() > returned + self.args.deadline + GRACE_SECONDS:
                    self.tally.problem(f"no recovery from {fault}", self.finished)
                    break
                await asyncio.sleep(0.05)
            self.recoveries.setdefault(fault, []).append(time.monotonic() - returned)
            self.tally.excuse(excused, time.monotonic() + SETTLING_SECONDS)

    async def inflict(self, fault: str) -> None:
        """Returns once all is well again."""
        seconds = FAULT_SECONDS + (self.args.deadline if fault in ("stall", "freeze") else 0)
        if fault == "kill":
            await self.control()
            self.backend.kill()
            await asyncio.sleep(seconds)
            await asyncio.to_thread(self.backend.start)
        elif fault == "freeze":
            self.backend.process.suspend()
            await asyncio.sleep(seconds)
            self.backend.process.resume()
        elif fault == "no_files":
            limits = self.process.rlimit(resource.RLIMIT_NOFILE)
            self.process.rlimit(resource.RLIMIT_NOFILE, (self.process.num_fds() // 2, limits[1]))
            # Those who leave take their connections along, so new ones are needed.
            await self.crowd_with_leavers(2 * seconds)
            self.process.rlimit(resource.RLIMIT_NOFILE, limits)
        elif fault == "leavers":
            await self.control(delay=1.0)
            await self.crowd_with_leavers(4 * seconds)
            await self.control(delay=READ_SECONDS)
        else:
            await self.control(fault=fault)
            await asyncio.sleep(seconds)
            await self.control(fault=None)

    async def crowd_with_leavers(self, seconds: float) -> None:
        usual, self.callers.leaver_every = self.callers.leaver_every, 1
        await asyncio.sleep(seconds)
        self.callers.leaver_every = usual

    async def control(self, **changes) -> int:
        """Returns how many calls the backend holds."""
        close = {"Connection": "close"}
        async with self.session.post(f"{self.backend.url}/standin", json=changes, headers=close) as response:
            state = await response.json()
        self.most_reads = max(self.most_reads, state["most_reads"])
        return state["held"]

    async def left_over(self) -> Counter:
        metrics = self.gateway.get("/metrics").text
        gauges = re.findall(r"^systemone_(?:pending_\w+|backend_reads) (\S+)$", metrics, re.MULTILINE)
        assert len(gauges) >= 3, "the gateway's gauges have been renamed"
        pending = int(sum(abs(float(value)) for value in gauges))
        return Counter({"left pending": pending, "left at the backend": await self.control()})

    async def show_progress(self) -> None:
        while True:
            await asyncio.sleep(PROGRESS_SECONDS)
            # It can't say while it is killed or frozen.
            with contextlib.suppress(aiohttp.ClientError, TimeoutError):
                await asyncio.wait_for(self.control(), 10)
            print(time.strftime("%X"), *self.totals(), sep="\n  ", flush=True)

    def totals(self) -> list[str]:
        tally, seconds = self.tally, time.monotonic() - self.started
        return [
            f"{self.answered} of {self.args.requests} requests answered in {seconds:.0f} s",
            f"problems: {dict(+tally.problems) or 'none'}",
            *(f"{caller}: {dict(sorted(counts.items()))}" for caller, counts in tally.statuses.items()),
            f"attempts while no fault could excuse a failure: {tally.undisturbed}",
            f"most reads at the backend: {self.most_reads}, with a limit of {self.args.max_backend_reads}",
            f"slowest reply to a small request: {tally.slowest:.1f} s, with a deadline of {self.args.deadline:g} s",
            f"gateway: {self.process.memory_info().rss / 1e6:.1f} MB",
        ]

    def report(self) -> None:
        events = [line for line in self.gateway.output().splitlines() if '"message":"request"' not in line]
        self.tally.problems["exceptions logged"] = sum('"exception"' in line for line in events)
        print("in all", *self.totals(), sep="\n  ")
        print(
            f"CPU seconds: gateway {sum(self.process.cpu_times()[:2]):.0f}, "
            f"backend {self.backend.cpu_seconds:.0f}, callers {time.process_time():.0f}"
        )
        for fault, waits in self.recoveries.items():
            print(f"first right answer after {fault}: {', '.join(f'{wait:.2f}' for wait in waits)} s")
        for finished, resident, files in self.memory:
            print(f"after {finished}: {resident / 1e6:.1f} MB, {files} open files")
        for event, count in Counter(re.sub(r'"time":"[^"]*",', "", line) for line in events).most_common(20):
            print(f"logged {count} times: {event}")


async def run(gateway, backend: Backend, args) -> Soak:
    # Each attempt has a deadline of its own.
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout()
    ) as session:
        soak = Soak(session, gateway, backend, args)
        await soak.run()
    return soak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--callers", type=int, default=256)
    parser.add_argument("--faults", type=int, default=len(FAULTS), choices=range(len(FAULTS) + 1))
    parser.add_argument(
        "--deadline", type=float, default=10.0, help="the gateway's timeouts; raise it on a busy machine"
    )
    args = parser.parse_args()
    # Just enough for the good callers, so that the others press against it.
    args.max_backend_reads = 2 * args.callers
    backend = Backend()
    flags = ("--upstream", backend.url, "--max-backend-reads", args.max_backend_reads)
    timeouts = ("--timeout", args.deadline, "--upload-timeout", args.deadline)
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    raise_open_files_limit()
    backend.start()
    try:
        # The gateway inherits too few files for its callers.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(64, args.callers), hard_limit))
        with gateway_process(*flags, *timeouts) as gateway:
            raise_open_files_limit()
            soak = asyncio.run(run(gateway, backend, args))
            backend.kill()
            soak.report()
    finally:
        backend.kill()
    return 1 if +soak.tally.problems else 0


if __name__ == "__main__":
    sys.exit(main())
