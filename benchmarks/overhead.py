"""The gateway's own cost, beside a peer's, in front of a backend that does no model work.

    python -m benchmarks.overhead --peer 'python structured_server.py --host 127.0.0.1 --port {port}
        --upstream {upstream} --tokenizer {tokenizer}'

The servers take turns in short bursts, so that a busy machine slows them all alike.
"""

import argparse
import asyncio
import contextlib
import itertools
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import httpx
import orjson
import psutil
from huggingface_hub import snapshot_download

from benchmarks import workload
from tests.support.serving import free_port, wait_until

STATE_TOKENS = 110
GEMMA_VOCABULARY = 262_144
OURS = "{python} -m gateway serve --port {port} --upstream {upstream} --tokenizer {tokenizer}"
NUMBERS = itertools.count()


@dataclass
class Server:
    name: str
    url: str
    process: psutil.Popen
    start_seconds: float
    start_cpu: float

    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextlib.contextmanager
def started(name: str, command: str, ready: str, **values: str):
    port = free_port()
    words = [word.format(port=port, python=sys.executable, **values) for word in shlex.split(command)]
    url = f"http://127.0.0.1:{port}"

    def answers() -> bool:
        assert process.poll() is None, f"{name} did not start: {shlex.join(words)}"
        time.sleep(0.02)
        with contextlib.suppress(httpx.TransportError):
            return client.get(url + ready).is_success
        return False

    with httpx.Client(trust_env=False) as client:
        began = time.perf_counter()
        process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            wait_until(answers, 300)
            yield Server(name, url, process, time.perf_counter() - began, sum(process.cpu_times()[:2]))
        finally:
            # A server that never started must not hide the message that says so.
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()


async def load(server: Server, questions: int, callers: int, requests: int) -> tuple[list[float], int]:
    """The latencies, and how many requests failed."""
    asked = workload.questions(questions)
    bodies = [
        orjson.dumps({"state": workload.state(next(NUMBERS), STATE_TOKENS), "questions": asked, "samples": 1})
        for _ in range(requests)
    ]
    latencies, failures = [], []

    async def caller() -> None:
        while bodies:
            body, began = bodies.pop(), time.perf_counter()
            try:
                async with session.post(f"{server.url}/v1/systemone", data=body) as response:
                    good = len(orjson.loads(await response.read()).get("answers", ())) == questions
            except (aiohttp.ClientError, TimeoutError):
                good = False
            (latencies if good else failures).append(time.perf_counter() - began)

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(15),
        headers={"content-type": "application/json"},
    ) as session:
        await asyncio.gather(*(caller() for _ in range(callers)))
    return latencies, len(failures)


async def compare(servers: list[Server], args: argparse.Namespace) -> None:
    peer = servers[0]
    for questions in (3, 12):
        spent = {server.name: 0.0 for server in servers}
        for turn in range(args.turns + 1):
            for server in servers:
                before = server.cpu()
                _, failed = await load(server, questions, 4, args.burst)
                assert not failed, f"{server.name} failed {failed} requests"
                # The first turn warms up.
                spent[server.name] += (server.cpu() - before) * bool(turn)
        for name, seconds in spent.items():
            each, ratio = seconds * 1000 / (args.turns * args.burst), seconds / spent[peer.name]
            print(f"{questions:2} questions  {name:<16} {each:5.2f} ms CPU  {ratio:.2f} of the peer's")
    for server in servers:
        print(
            f"{server.name:<16} {server.process.memory_info().rss / 1e6:4.0f} MB  "
            f"ready in {server.start_seconds:.2f} s ({server.start_cpu:.2f} s CPU)"
        )
    for server in servers[:2] if args.crowd else ():
        latencies, failed = await load(server, 3, 256, args.crowd)
        median, slowest = statistics.median(latencies), statistics.quantiles(latencies, n=100)[-1]
        print(
            f"256 callers  {server.name:<16} {failed} failed  p50 {median * 1000:.0f} ms  "
            f"p99 {slowest * 1000:.0f} ms  ratio {slowest / median:.2f}  "
            f"{server.process.memory_info().rss / 1e6:.0f} MB"
        )


def as_large_as_gemmas(tokenizer: str, folder: str) -> str:
    """For the peer's backend: the peer draws its noise from Gemma's vocabulary, whatever its tokenizer."""
    definition = orjson.loads(Path(tokenizer, "tokenizer.json").read_bytes())
    words = definition["model"]["vocab"]
    words.update({f"<unused{index}>": index for index in range(len(words), GEMMA_VOCABULARY)})
    Path(folder, "tokenizer.json").write_bytes(orjson.dumps(definition))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer", required=True, help="its start command, with {port}, {upstream} and {tokenizer}"
    )
    parser.add_argument("--ours", default=OURS, help="this gateway's, to measure another install of it")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--burst", type=int, default=200, help="requests a turn")
    parser.add_argument("--crowd", type=int, default=5000, help="requests from 256 callers")
    args = parser.parse_args()
    tokenizer = snapshot_download(workload.TOKENIZER, allow_patterns=["*.json", "*.txt"])
    standin = "{python} -m tests.support.standin --port {port} --mode {mode} --tokenizer {tokenizer}"
    with contextlib.ExitStack() as running:
        padded = as_large_as_gemmas(tokenizer, running.enter_context(tempfile.TemporaryDirectory()))
        backends = {
            mode: running.enter_context(started(mode, standin, "/health", mode=mode, tokenizer=folder)).url
            for mode, folder in (("gemma", padded), ("ar", tokenizer), ("nemotron", tokenizer))
        }
        servers = [
            running.enter_context(started(name, command, ready, upstream=backends[mode], tokenizer=tokenizer))
            for name, command, ready, mode in [
                ("peer", args.peer, "/health", "gemma"),
                ("ar", args.ours + " --family generic", "/ready", "ar"),
                ("ar, smollm2", args.ours + " --family smollm2", "/ready", "ar"),
                ("nemotron", args.ours, "/ready", "nemotron"),
                ("nemotron, joint", args.ours + " --joint", "/ready", "nemotron"),
            ]
        ]
        asyncio.run(compare(servers, args))


if __name__ == "__main__":
    main()
