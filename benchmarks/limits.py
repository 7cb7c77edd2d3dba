"""What the largest and most awkward requests cost a gateway with default limits and a real tokenizer.

    python -m benchmarks.limits [PART_OF_A_CASES_NAME ...]

Each case gets a new gateway process, so its peak memory is its own. /health is polled meanwhile, to see how
long other callers would be kept waiting. Linux only.
"""

import argparse
import contextlib
import subprocess
import sys
import threading
import time
from pathlib import Path

from benchmarks.shapes import GROWING, HOSTILE, Sent, ordinary
from gateway.engines.tokenizer import find_file
from tests.support.serving import client_of, gateway_process

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 32_768
POLL_SECONDS = 0.01


@contextlib.contextmanager
def backend():
    folder = find_file(TOKENIZER, "tokenizer.json").parent
    command = [
        sys.executable,
        "-m",
        "tests.support.standin",
        "--tokenizer",
        folder,
        "--context",
        str(CONTEXT),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


class Meter:
    def __init__(self, pid: int) -> None:
        self._folder = Path(f"/proc/{pid}")

    def megabytes(self, name: str) -> float:
        [line] = [
            line for line in (self._folder / "status").read_text().splitlines() if line.startswith(name)
        ]
        return int(line.split()[1]) * 1024 / 1e6

    def forget_peak(self) -> None:
        (self._folder / "clear_refs").write_text("5")

    def cpu_seconds(self) -> float:
        return sum(int(path.read_text().split()[0]) for path in self._folder.glob("task/*/schedstat")) / 1e9


@contextlib.contextmanager
def polling(url: str, meter: Meter):
    """Yields a list of the wall time of each /health call, and the gateway's CPU time during it."""
    waits, finished = [], threading.Event()

    def poll():
        while not finished.wait(POLL_SECONDS):
            started, cpu = time.perf_counter(), meter.cpu_seconds()
            client.get("/health").raise_for_status()
            waits.append((time.perf_counter() - started, meter.cpu_seconds() - cpu))

    with client_of(url) as client:
        client.get("/health")
        thread = threading.Thread(target=poll)
        thread.start()
        try:
            yield waits
        finally:
            finished.set()
            thread.join()


def send(gateway, sent: Sent):
    body = sent.body
    # In pieces, because httpx would copy what is left of a large body at every write.
    pieces = (body[start : start + 2**16] for start in range(0, len(body), 2**16))
    length = {} if sent.chunked else {"Content-Length": str(len(body))}
    return gateway.post(
        sent.path, content=pieces if len(body) > 2**16 else body, headers=sent.headers | length
    )


@contextlib.contextmanager
def warm_gateway(upstream: str):
    with gateway_process("--upstream", upstream, "--media", "image") as gateway:
        for _ in range(3):
            send(gateway, ordinary()).raise_for_status()
        yield gateway, Meter(gateway.process.pid)


def measure_hostile(upstream: str, name: str, sent: Sent) -> None:
    with warm_gateway(upstream) as (gateway, meter), polling(gateway.url, meter) as waits:
        meter.forget_peak()
        started, cpu = time.perf_counter(), meter.cpu_seconds()
        response = send(gateway, sent)
        seconds, cpu = time.perf_counter() - started, meter.cpu_seconds() - cpu
        time.sleep(0.2)
        stall, stall_cpu = (max(column) * 1000 for column in zip(*waits or [(0, 0)], strict=True))
        print(
            f"| {name} | {len(sent.body) / 1e6:.2f} | {response.status_code} | {seconds:.2f} | {cpu:.2f} "
            f"| {meter.megabytes('VmHWM'):.0f} | {stall:.0f} | {stall_cpu:.0f} |",
            flush=True,
        )
        if response.is_error:
            print(f"    {response.json()['error']['message'][:150]}", file=sys.stderr)


def measure_growth(upstream: str, name: str, usual: int, make) -> None:
    cells = []
    with warm_gateway(upstream) as (gateway, meter):
        resting = meter.megabytes("VmRSS")
        for size in (usual, 10 * usual):
            meter.forget_peak()
            costs = []
            # Each is worded differently, so that no cache helps.
            for variant in range(size, size + 5):
                sent, cpu = make(size, variant), meter.cpu_seconds()
                send(gateway, sent).raise_for_status()
                costs.append(meter.cpu_seconds() - cpu)
            cells.append(
                f"{size:,} | {sorted(costs)[2] * 1000:.1f} | {meter.megabytes('VmHWM') - resting:.1f}"
            )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=[""])
    parts = parser.parse_args().parts
    with backend() as upstream:
        print("| Request | MB sent | Status | Wall s | CPU s | Peak MB | Worst /health, ms | CPU ms in it |")
        print("|---" * 8 + "|")
        for name, make in HOSTILE.items():
            if any(part in name for part in parts):
                measure_hostile(upstream, name, make())
        print("\n| What grows | Size | CPU ms | Added MB | Size | CPU ms | Added MB |")
        print("|---" * 7 + "|")
        for name, (usual, make) in GROWING.items():
            if any(part in name for part in parts):
                measure_growth(upstream, name, usual, make)


if __name__ == "__main__":
    main()
