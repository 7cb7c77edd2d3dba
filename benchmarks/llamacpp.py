"""llama.cpp beside the embedded engine: memory, time and answers changed.

    python -m benchmarks.llamacpp embedded ROWS.jsonl embedded.json [--model NAME] [--rows N]
    python -m benchmarks.llamacpp llamacpp ROWS.jsonl llamacpp.json --gguf FILE [--rows N]
    python -m benchmarks.llamacpp compare embedded.json llamacpp.json

Each row is a request of Choices, with `labels`. Each side runs on one thread, and times are the CPU time of
all its processes. Memory is the sum of their peaks, as Linux reports it.
"""

import argparse
import json
import re
from itertools import islice
from pathlib import Path
from statistics import mean

import psutil

from gateway.config.settings import DEFAULT_EMBEDDED_MODEL
from tests.e2e.live.real_llamacpp import real_llamacpp
from tests.support.serving import gateway_process

PATIENCE = 3600
# Those of docs/backends.md.
SERVER_FLAGS = ("-c", 4096, "--cache-ram", 1024)


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def measure(args, gateway, *others):
    processes = [psutil.Process(process.pid) for process in (gateway.process, *others)]
    answers, seconds = [], []
    for row in map(json.loads, islice(args.file.read_text().splitlines(), args.rows)):
        labels = row.pop("labels")
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        reply = gateway.post("/v1/systemone", json=row, timeout=PATIENCE).raise_for_status().json()
        seconds.append(sum(sum(process.cpu_times()[:2]) for process in processes) - before)
        answers += [reply["answers"][key] | {"label": label} for key, label in labels.items()]
    peaks = list(map(peak_bytes, processes))
    args.output.write_text(json.dumps({"answers": answers, "seconds": seconds, "peak_bytes": peaks}))


def embedded(args):
    flags = ("--model", args.model, "--device", "cpu", "--timeout", PATIENCE)
    with gateway_process(*flags, env={"OMP_NUM_THREADS": "1"}) as gateway:
        measure(args, gateway)


def llamacpp(args):
    with (
        real_llamacpp(args.gguf, *SERVER_FLAGS) as server,
        gateway_process("--upstream", server.url, "--timeout", PATIENCE) as gateway,
    ):
        measure(args, gateway, server)


def compare(args):
    runs = [json.loads(path.read_text()) for path in args.runs]
    for path, run in zip(args.runs, runs, strict=True):
        first, *rest = run["seconds"]
        right = sum(answer["choice"] == answer["label"] for answer in run["answers"])
        peaks = " + ".join(f"{peak / 1e9:.2f}" for peak in run["peak_bytes"])
        print(
            f"{path.stem}: {peaks} GB; the first row {first:.1f} s, then {mean(rest):.2f} s a row; "
            f"{right} of {len(run['answers'])} right"
        )
    pairs = list(zip(*(run["answers"] for run in runs), strict=True))
    moves = [
        max(abs(share - other["probabilities"][name]) for name, share in one["probabilities"].items())
        for one, other in pairs
    ]
    print(
        f"{sum(one['choice'] != other['choice'] for one, other in pairs)} answers changed; "
        f"probabilities moved by {mean(moves):.3f} on average and {max(moves):.3f} at most"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    subparsers = parser.add_subparsers(required=True)
    commands = {run: subparsers.add_parser(run.__name__) for run in (embedded, llamacpp, compare)}
    for run, command in commands.items():
        command.set_defaults(run=run)
    for side in (commands[embedded], commands[llamacpp]):
        side.add_argument("file", type=Path)
        side.add_argument("output", type=Path)
        side.add_argument("--rows", type=int, default=60)
    commands[embedded].add_argument("--model", default=DEFAULT_EMBEDDED_MODEL)
    commands[llamacpp].add_argument("--gguf", type=Path, required=True)
    commands[compare].add_argument("runs", type=Path, nargs=2)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
