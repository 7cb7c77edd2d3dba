"""How fast a learned head answers, as a ratio to another checkout of the gateway in the same run.

    git worktree add ../earlier dee56b1
    python -m benchmarks.bulk FOLDER ../earlier

Each fits Banking77 with its own defaults. The rows to label are 20 forms of each of 1,500 that neither learned. In
`alike` the forms differ only in spacing, and since no head remembers a text, each is as much work as a new row.
In `greeted` they have greetings and endings that the fitted rows lacked.
"""

import argparse
import asyncio
import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from itertools import product
from pathlib import Path

from benchmarks.learning import CERTIFY, ask, fit, rows_of
from tests.support import ROOT
from tests.support.serving import gateway_process

FORMS = {
    "alike": [(" " * before, " " * after) for before, after in product(range(4), range(5))],
    "greeted": list(
        product(["", "Hi, ", "Hello. ", "Hey, "], ["", " Thanks", " Thank you.", " Please help", " Cheers"])
    ),
}


def write_forms(path, texts, forms):
    rows = [[before + text + after] for text in texts for before, after in forms]
    random.Random(0).shuffle(rows)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["text"], *rows])
    return len(rows)


def batch_seconds(rows, profile):
    command = [sys.executable, "-m", "gateway", "batch", rows, "--backend", "none", "--profile", profile]
    started = time.perf_counter()
    subprocess.run([*command, "--out", rows.with_suffix(".jsonl")], check=True)
    return time.perf_counter() - started


def measure(rows, texts, folder):
    figures, profile = fit(rows, folder, *CERTIFY), folder / "profile"
    with gateway_process("--backend", "none", "--profile", profile) as client:
        answers = asyncio.run(ask(client.url, texts[:600], 1))
    figures["lone_median_ms"] = statistics.median(seconds for _, seconds in answers) * 1000
    for name, forms in FORMS.items():
        count = write_forms(folder / f"{name}.csv", texts, forms)
        figures[f"{name}_rows_a_second"] = count / batch_seconds(folder / f"{name}.csv", profile)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("earlier", type=Path)
    args = parser.parse_args()
    rows, unseen = rows_of(args.folder, "banking77", 1)
    found = {}
    for name, checkout in (("earlier", args.earlier), ("now", ROOT)):
        with tempfile.TemporaryDirectory() as folder, chdir(checkout):
            found[name] = measure(rows, [text for text, _ in unseen], Path(folder))
    found["ratio"] = {key: value / found["earlier"][key] for key, value in found["now"].items()}
    for name, figures in found.items():
        print(json.dumps({"checkout": name, **{key: round(value, 2) for key, value in figures.items()}}))


if __name__ == "__main__":
    main()
