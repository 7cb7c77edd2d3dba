"""What `fit` learns with no language model, and how fast its heads are served.

    python -m benchmarks.learning FOLDER [RUN ...]

FOLDER holds NAME_train.csv for each run, and for clinc150 and languages also NAME_val.csv, each with the columns text
and label. Flags that this doesn't know go to `fit`.
Everything goes through the command line and HTTP, and every figure is from rows that `fit` never saw.
"""

import argparse
import asyncio
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import aiohttp
import psutil
from sklearn.metrics import f1_score

from gateway.concurrency import bounded_gather
from gateway.learners import MULTILINGUAL_ENCODER
from tests.support.serving import gateway_process

# Of the files that have no other to measure on.
SET_ASIDE = {"banking77": 1500, "emotions7": 2000, "moderation": 2400}
OUT_OF_SCOPE = "oos"
CERTIFY = ["--max-error", "0.05"]
# Each with the flags of its fit.
RUNS = {
    "banking77": CERTIFY,
    "banking77-10": [],
    "clinc150": CERTIFY,
    "clinc150-10": [],
    "clinc150-marked": [*CERTIFY, "--out-of-scope", OUT_OF_SCOPE],
    "emotions7": [],
    "moderation": [],
    "languages": ["--encoder", MULTILINGUAL_ENCODER],
}


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


def rows_of(folder, run, seed):
    """Those to fit, and those to measure on."""
    name, _, each = run.partition("-")
    rows = read(folder / f"{name}_train.csv")
    random.Random(seed).shuffle(rows)
    if name in SET_ASIDE:
        rows, unseen = rows[SET_ASIDE[name] :], rows[: SET_ASIDE[name]]
    else:
        unseen = read(folder / f"{name}_val.csv")
    if each == "marked":
        foreign = [row for row in unseen if row[1] == OUT_OF_SCOPE]
        taught = random.Random(seed).sample(foreign, len(foreign) // 2)
        return rows + taught, [row for row in unseen if row not in taught]
    if each:
        by_label = defaultdict(list)
        for row in rows:
            by_label[row[1]].append(row)
        rows = [row for own in by_label.values() for row in own[: int(each)]]
    return rows, unseen


def fit(rows, folder, *flags):
    with (folder / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    command = [
        sys.executable,
        "-m",
        "gateway",
        "fit",
        folder / "rows.csv",
        "--backend",
        "none",
        "--state",
        "text",
    ]
    started = time.perf_counter()
    process = subprocess.Popen([*command, "--out", folder / "profile", *flags], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {"fit_seconds": time.perf_counter() - started, "fit_mb": usage.ru_maxrss / 1024}


async def ask(url, texts, callers):
    """Each answer, with its seconds."""
    async with aiohttp.ClientSession() as session:

        async def one(text):
            started = time.perf_counter()
            body = {"state": text, "questions": {"q": {"use": "label"}}}
            async with session.post(f"{url}/v1/systemone", json=body, raise_for_status=True) as response:
                return (await response.json())["answers"]["q"], time.perf_counter() - started

        return await bounded_gather(one, texts, callers)


def macro_f1(pairs):
    labels, answers = zip(*pairs, strict=True)
    return f1_score(labels, answers, labels=sorted(set(labels)), average="macro")


def measure(profile, unseen):
    texts = [text for text, _ in unseen]
    with gateway_process("--backend", "none", "--profile", profile) as client:
        alone = asyncio.run(ask(client.url, texts[:300], 1))
        started = time.perf_counter()
        answers = [answer for answer, _ in asyncio.run(ask(client.url, texts, 16))]
        rate = len(texts) / (time.perf_counter() - started)
        memory = psutil.Process(client.process.pid).memory_info().rss / 1e6
    pairs = [(answer, label) for answer, (_, label) in zip(answers, unseen, strict=True)]
    known = [
        (answer["choice"] == label, answer["x_review"]) for answer, label in pairs if label != OUT_OF_SCOPE
    ]
    automated = [right for right, review in known if not review]
    foreign = [not answer["x_review"] for answer, label in pairs if label == OUT_OF_SCOPE]
    return {
        "accuracy": statistics.fmean(right for right, _ in known),
        "macro_f1": macro_f1([(label, answer["choice"]) for answer, label in pairs if label != OUT_OF_SCOPE]),
        "automated": len(automated) / len(known),
        "automated_wrong": 1 - statistics.fmean(automated) if automated else None,
        "out_of_scope_automated": statistics.fmean(foreign) if foreign else None,
        "decisions_a_second": rate,
        "lone_median_ms": statistics.median(seconds for _, seconds in alone) * 1000,
        "serve_mb": memory,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="*", default=list(RUNS), help=", ".join(RUNS))
    parser.add_argument("--seed", type=int, default=1)
    args, flags = parser.parse_known_args()
    for run in args.runs:
        rows, unseen = rows_of(args.folder, run, args.seed)
        with tempfile.TemporaryDirectory() as name:
            figures = fit(rows, Path(name), *RUNS[run], *flags)
            figures |= measure(Path(name, "profile"), unseen)
        rounded = {key: value and round(value, 3) for key, value in figures.items()}
        print(json.dumps({"run": run, "rows": len(rows), **rounded}), flush=True)


if __name__ == "__main__":
    main()
