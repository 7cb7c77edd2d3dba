"""Many callers against one gateway, while its stand-in backend is killed, stalled and made to send garbage.

    python -m benchmarks.soak --requests 100000 --callers 256

Every request has answers that only it could have got, and is retried until it has them.
Exits with 1 if any reply is wrong, crossed or late, or if work is left over.
"""

import argparse
import asyncio
import itertools
import re
import signal
import subprocess
import sys
import time
from collections import Counter

import aiohttp
import orjson
import psutil

from tests.e2e.deploy.numbered import is_right, numbered_backend, request_for
from tests.support.serving import free_port, gateway_process

FAULTS = (
    "kill", "garbage", "stall", "nan", "kill", "truncate", "freeze", "missing_candidate",
    "kill", "few_choices", "drop", "floor", "kill", "500", "stall", "loading",
)  # fmt: skip
RETRIED = (429, 502, 503, 504)
FAULT_SECONDS = 2.0
# A reply that is this much later than the deadline counts as hanging.
GRACE_SECONDS = 20.0
GIVE_UP_SECONDS = 180.0


class Backend:
    """The stand-in in a process of its own, so that it can really be killed."""

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.cpu_seconds = 0.0

    def start(self) -> None:
        command = [sys.executable, "-m", "benchmarks.soak", "--be-backend", str(self.port)]
        self.process = psutil.Popen(command, stdout=subprocess.PIPE)
        with self.process.stdout as output:
            assert output.readline(), "the backend did not start"

    def kill(self) -> None:
        if self.process.poll() is None:
            self.cpu_seconds += sum(self.process.cpu_times()[:2])
            self.process.kill()
            self.process.wait()


class Soak:
    def __init__(self, session, gateway, backend: Backend, args) -> None:
        self.session, self.backend, self.args = session, backend, args
        self.url = f"{gateway.url}/v1/systemone"
        self.process = psutil.Process(gateway.process.pid)
        self.serials = iter(range(1, args.requests + 1))
        self.probe_serials = itertools.count(args.requests + 1)
        self.attempts = Counter()
        self.problems = Counter()
        self.finished = 0
        self.slowest = 0.0
        self.recoveries: dict[str, list[float]] = {}
        self.memory: list[tuple[int, int, int]] = []

    async def attempt(self, serial: int) -> tuple[int, float]:
        """The status, or 0 for no reply, and how long the gateway says to wait."""
        started, name = time.monotonic(), f"soak-{serial}"
        try:
            async with self.session.post(
                self.url, data=orjson.dumps(request_for(serial)), headers={"X-Request-Id": name}
            ) as response:
                reply = orjson.loads(await response.read())
        except (TimeoutError, aiohttp.ClientError) as error:
            self.problems["hanging" if isinstance(error, TimeoutError) else "broken connection"] += 1
            return 0, 1.0
        self.slowest = max(self.slowest, time.monotonic() - started)
        if response.headers["X-Request-Id"] != name:
            self.problems["crossed"] += 1
        if response.status == 200 and not is_right(serial, reply):
            self.problems["wrong"] += 1
        if response.status not in (200, *RETRIED):
            self.problems[f"status {response.status}"] += 1
        return response.status, float(response.headers.get("Retry-After", 1))

    async def call(self) -> None:
        for serial in self.serials:
            give_up = time.monotonic() + GIVE_UP_SECONDS
            while True:
                status, wait = await self.attempt(serial)
                self.attempts[status] += 1
                if status not in RETRIED:
                    break
                if time.monotonic() > give_up:
                    raise SystemExit(f"Request {serial} was refused for {GIVE_UP_SECONDS:g} s on end.")
                await asyncio.sleep(wait)
            self.finished += 1
            if self.finished % max(1, self.args.requests // 10) == 0:
                self.memory.append((self.finished, self.process.memory_info().rss, self.process.num_fds()))

    async def disturb(self) -> None:
        for number, fault in enumerate(FAULTS[: self.args.faults], 1):
            while self.finished < self.args.requests * number / (self.args.faults + 1):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            await self.inflict(fault)
            returned = time.monotonic()
            while (await self.attempt(next(self.probe_serials)))[0] != 200:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            self.recoveries.setdefault(fault, []).append(time.monotonic() - returned)
            print(f"{self.finished}: {fault}", file=sys.stderr)

    async def inflict(self, fault: str) -> None:
        """Returns once the backend is well again."""
        seconds = FAULT_SECONDS + (self.args.deadline if fault in ("stall", "freeze") else 0)
        if fault == "kill":
            self.backend.kill()
            await asyncio.sleep(seconds)
            await asyncio.to_thread(self.backend.start)
        elif fault == "freeze":
            self.backend.process.suspend()
            await asyncio.sleep(seconds)
            self.backend.process.resume()
        else:
            await self.control(fault=fault)
            await asyncio.sleep(seconds)
            await self.control(fault=None)

    async def control(self, **changes) -> dict:
        close = {"Connection": "close"}
        async with self.session.post(f"{self.backend.url}/standin", json=changes, headers=close) as response:
            return await response.json()


async def run(gateway, backend: Backend, args) -> Soak:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(args.deadline + GRACE_SECONDS)
    ) as session:
        soak = Soak(session, gateway, backend, args)
        await asyncio.gather(soak.disturb(), *(soak.call() for _ in range(args.callers)))
        soak.problems["left at the backend"] = (await soak.control())["in_flight"]
    pending = re.findall(r"^\w*pending\w* (\S+)$", gateway.get("/metrics").text, re.MULTILINE)
    assert pending, "the gateway's gauges have been renamed"
    soak.problems["left pending"] = int(sum(map(float, pending)))
    soak.problems["exceptions logged"] = gateway.output().count('"exception"')
    return soak


def report(soak: Soak, seconds: float) -> None:
    print(f"{soak.finished} requests from {soak.args.callers} callers in {seconds:.0f} s")
    print(f"attempts by status: {dict(sorted(soak.attempts.items()))}")
    print(f"problems: {dict(+soak.problems) or 'none'}")
    print(f"slowest reply: {soak.slowest:.1f} s, with a deadline of {soak.args.deadline:g} s")
    print(
        f"CPU seconds: gateway {sum(soak.process.cpu_times()[:2]):.0f}, "
        f"backend {soak.backend.cpu_seconds:.0f}, callers {time.process_time():.0f}"
    )
    for fault, waits in soak.recoveries.items():
        print(f"first right answer after {fault}: {', '.join(f'{wait:.2f}' for wait in waits)} s")
    for finished, resident, files in soak.memory:
        print(f"after {finished}: {resident / 1e6:.1f} MB, {files} open files")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--callers", type=int, default=256)
    parser.add_argument("--faults", type=int, default=len(FAULTS), choices=range(len(FAULTS) + 1))
    parser.add_argument("--deadline", type=float, default=10.0, help="the gateway's --timeout")
    parser.add_argument("--be-backend", type=int, metavar="PORT", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.be_backend:
        with numbered_backend(port=args.be_backend, record=False):
            print("listening", flush=True)
            signal.pause()

    backend = Backend()
    backend.start()
    try:
        with gateway_process("--upstream", backend.url, "--timeout", args.deadline) as gateway:
            started = time.monotonic()
            soak = asyncio.run(run(gateway, backend, args))
            backend.kill()
            report(soak, time.monotonic() - started)
    finally:
        backend.kill()
    return 1 if +soak.problems else 0


if __name__ == "__main__":
    sys.exit(main())
