"""How much of its capacity a gateway still answers in time, when it is offered several times as much.

    python -m benchmarks.overload --timeout 20 -- --model HuggingFaceTB/SmolLM2-135M-Instruct
    python -m benchmarks.overload --timeout 20 -- --upstream http://127.0.0.1:8000
    python -m benchmarks.overload --timeout 8 --use label --state-tokens 900 -- --backend none --profile P

What follows `--` goes to `serve`. Capacity is measured with a few callers who wait for their answers, before
and after. In between come a burst of one and a half timeouts' work, and a steady flood.
"""

import argparse
import asyncio
import itertools
import random
import statistics
import time
from collections import Counter
from typing import NamedTuple

import aiohttp

from benchmarks import workload
from tests.support.serving import gateway_process

CALLERS = 4
NUMBERS = itertools.count()
# The flags may change it.
ASKED = argparse.Namespace(tokens=100, questions=workload.questions(3))


class Result(NamedTuple):
    status: int
    sent: float
    ended: float


async def ask(session: aiohttp.ClientSession, delay: float = 0.0) -> Result:
    await asyncio.sleep(delay)
    body = {"state": workload.state(next(NUMBERS), ASKED.tokens), "questions": ASKED.questions}
    sent = time.monotonic()
    async with session.post("/v1/systemone", json=body) as response:
        await response.read()
    return Result(response.status, sent, time.monotonic())


async def capacity(session: aiohttp.ClientSession, seconds: float) -> float:
    started, answered = time.monotonic(), []

    async def caller() -> None:
        while time.monotonic() < started + seconds:
            answered.append((await ask(session)).status == 200)

    await asyncio.gather(*(caller() for _ in range(CALLERS)))
    return sum(answered) / (time.monotonic() - started)


def describe(name: str, results: list[Result], rate: float, least_seconds: float) -> None:
    seconds = max(least_seconds, max(one.ended for one in results) - min(one.sent for one in results))
    statuses = Counter(one.status for one in results)
    print(f"{name}: {dict(statuses)} in {seconds:.0f} s, {statuses[200] / seconds / rate:.0%} of capacity")
    if waits := [one.ended - one.sent for one in results if one.status == 429]:
        print(f"  a 429 took {statistics.median(waits):.2f} s at the median, and {max(waits):.1f} s at most")


async def measure(url: str, args: argparse.Namespace) -> None:
    async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as session:
        await ask(session)
        before = await capacity(session, args.timeout)
        burst = await asyncio.gather(*(ask(session) for _ in range(round(1.5 * args.timeout * before))))
        seconds, chance = 3 * args.timeout, random.Random(0)
        delays = [chance.uniform(0, seconds) for _ in range(round(args.times * before * seconds))]
        flood = await asyncio.gather(*(ask(session, delay) for delay in delays))
        after = await capacity(session, args.timeout)
    print(f"capacity: {before:.2f} requests a second before, and {after:.2f} after")
    describe("burst", burst, (before + after) / 2, args.timeout)
    describe(f"{args.times:g} times capacity", flood, (before + after) / 2, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--timeout", type=float, default=20.0)
    parser.add_argument("--times", type=float, default=3.0, help="the flood, as a multiple of capacity")
    parser.add_argument("--state-tokens", type=int, default=ASKED.tokens)
    parser.add_argument("--use", metavar="ID", help="ask this question of a profile")
    parser.add_argument("flags", nargs="*")
    args = parser.parse_args()
    ASKED.tokens = args.state_tokens
    if args.use:
        ASKED.questions = {"q": {"use": args.use}}
    with gateway_process("--timeout", args.timeout, *args.flags) as gateway:
        asyncio.run(measure(gateway.url, args))


if __name__ == "__main__":
    main()
