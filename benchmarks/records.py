"""What records cost, and how the sequential test behaves.

    python -m benchmarks.records cpu lookup alarm [--postgres]

cpu     A gateway with records beside one without, in alternating bursts. Reads are cached, so that the
        backend adds no noise.
lookup  GET /v1/records/{id} for random ids, among a million records.
alarm   The sequential test, on simulated audits.
"""

import argparse
import asyncio
import contextlib
import dataclasses
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from benchmarks import workload
from gateway.records import store
from gateway.records.database import Database
from gateway.records.inserter import Inserter
from gateway.records.times import new_id
from gateway.records.writer import insert
from tests.support.audit_streams import delays, false_alarms
from tests.support.labelled import TEAM, hinted_backend
from tests.support.postgres import running_postgres
from tests.support.recording import ok, team_profile
from tests.support.serving import gateway_process

QUESTIONS = {"team": TEAM} | {name: one for name, one in workload.questions(3).items() if name != "q0"}
# One in four is flagged, and so is queued too.
BODIES = [
    {"state": f"hint=billing/{strength} {workload.state(number, 110)}", "questions": QUESTIONS}
    for number, strength in enumerate((1, 9, 9, 9))
]
ROUNDS, BURST, LOOKUPS = 5, 400, 1000


async def burst(url: str, callers: int, recorded: bool) -> None:
    turns = iter(range(BURST))

    async def caller() -> None:
        for turn in turns:
            async with session.post(f"{url}/v1/systemone", json=BODIES[turn % len(BODIES)]) as response:
                assert response.status == 200 and (b"x_decision_id" in await response.read()) == recorded

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(caller() for _ in range(callers)))


def cpu_ms(client, callers: int, recorded: bool) -> float:
    process = psutil.Process(client.process.pid)
    before = sum(process.cpu_times()[:2])
    asyncio.run(burst(client.url, callers, recorded))
    return (sum(process.cpu_times()[:2]) - before) / BURST * 1000


def measure_cpu(flags: list, location: str) -> None:
    with gateway_process(*flags) as plain, gateway_process(*flags, "--records", location) as recording:
        for callers in (1, 8, 32):
            # The first round warms up.
            _, *rounds = [
                (cpu_ms(plain, callers, False), cpu_ms(recording, callers, True)) for _ in range(ROUNDS + 1)
            ]
            without, added = (
                statistics.median(column) for column in zip(*[(a, b - a) for a, b in rounds], strict=True)
            )
            print(f"{callers:2} at once: {without:.2f} ms of CPU a request, and records add {added:.2f} ms")


def measure_lookup(flags: list, location: str, count: int) -> None:
    with gateway_process(*flags, "--records", location) as client:
        real = [ok(client.post("/v1/systemone", json=body))["x_decision_id"] for body in BODIES]
    ids = []
    with (
        contextlib.closing(Database(location)) as database,
        contextlib.closing(Inserter(database)) as inserter,
    ):
        with database.reading() as connection:
            originals = [store.find(connection, one, None) for one in real]
        while len(ids) < count:
            copies = [dataclasses.replace(one, id=new_id()) for one in originals * 2500]
            insert(inserter, copies)
            ids += [one.id for one in copies]
    with gateway_process(*flags, "--records", location) as client:

        def milliseconds(method: str, path: str, **body) -> float:
            started = time.perf_counter()
            ok(client.request(method, path, **body))
            return (time.perf_counter() - started) * 1000

        times = sorted(milliseconds("GET", f"/v1/records/{one}") for one in random.sample(ids, LOOKUPS))
        print(
            f"{len(ids):,} records: a look-up takes {times[LOOKUPS // 2]:.1f} ms, {times[-LOOKUPS // 100]:.1f} at p99"
        )
        leases = statistics.median(milliseconds("POST", "/v1/review/next", json={}) for _ in range(21))
        print(f"the next of {len(ids) // len(BODIES):,} items in the queue takes {leases:.1f} ms")
    if Path(location).is_file():
        print(f"a record takes {Path(location).stat().st_size / len(ids):,.0f} bytes")


def simulate(trials: int) -> None:
    for bound in (0.01, 0.05, 0.2):
        print(
            f"bound {bound:.0%}: {false_alarms(bound, trials)} false alarms in {trials} runs of 10,000 audits"
        )
        for factor in (3, 2, 1.5):
            found = sorted(delays(bound, factor * bound, trials))
            print(
                f"  a rise to {factor * bound:.1%}: median {found[trials // 2]}, p90 {found[-trials // 10]} audits"
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=["cpu", "lookup", "alarm"])
    parser.add_argument(
        "--postgres", action="store_true", help="start a PostgreSQL, and use it in place of SQLite"
    )
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--trials", type=int, default=1000)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        backend = stack.enter_context(hinted_backend())
        postgres = args.postgres and stack.enter_context(running_postgres())
        (profile := folder / "team.profile").write_text(json.dumps(team_profile(backend)))
        flags = [
            "--upstream",
            backend.url,
            "--profile",
            profile,
            "--result-cache",
            1000,
            "--log-level",
            "warning",
        ]
        for part in args.parts:
            location = postgres.new_database() if postgres else str(folder / f"{part}.db")
            if part == "cpu":
                measure_cpu(flags, location)
            elif part == "lookup":
                measure_lookup(flags, location, args.count)
            else:
                simulate(args.trials)


if __name__ == "__main__":
    main()
